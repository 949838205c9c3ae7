"""What a road is: a way to get a unix socket that leads to an engine."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

# A heartbeat goes out this often, and a link that carries nothing for this long is dead.
HEARTBEAT_SECONDS = 2
SILENCE_SECONDS = 8


class Tls(NamedTuple):
    """PEM texts for mutual TLS."""

    machine_certificate: bytes
    certificate: bytes
    key: bytes
    server_name: str


class Endpoint(NamedTuple):
    """One dialled connection, ready for gRPC."""

    socket: str
    close: Callable[[], None]
    tls: Tls | None = None
    # NAME=VALUE, from the far end, to lie over its login shell's environment.
    variables: tuple[bytes, ...] = ()
    # Set by a carrier, which ends a silent connection itself, and says here whether it has.
    fell_silent: Callable[[], bool] | None = None


class Road(Protocol):
    @property
    def kind(self) -> str:
        """Which of the three it is: local, ssh or relay."""

    @property
    def machine(self) -> str:
        """What the screen and error messages call the engine's machine."""

    @property
    def key(self) -> str:
        """Tells this engine from all others that the client knows, for filing what waits for it."""

    def dial(self, *, first: bool) -> Endpoint:
        """Connect. Only the first dial may use the terminal.

        Raises Unreachable where trying again may help, and another Failure where it cannot.
        """
