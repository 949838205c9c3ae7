"""What the engine knows of a connection, in terms that need no SDK."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from farhand_proto.wire import MIB

_MOST_BYTES = 32 * MIB
_MOST_MESSAGES = 10_000


class Fault(Exception):
    """A server failed. The words can follow its name."""


class Lost(Fault):
    """The connection is of no more use."""


class Unheard(Lost):
    """The server did not act on the request, and may do so on a new connection."""


@dataclass(frozen=True)
class Listed:
    """A tool, as its server describes it."""

    name: str
    description: str
    schema: dict[str, Any]
    # It is Farhand's own way to that server's resources.
    reads_resources: bool = False


class Line:
    """Holds a server to an allowance between requests, and keeps the first reason to give up."""

    def __init__(self, hang_up: Callable[[], object]) -> None:
        self._hang_up = hang_up
        self._bytes = self._messages = 0
        self.fault = ""
        # A transport's own account of its last refusal, which the SDK does not pass on.
        self.refusal = ""
        # The server answered the opening request with an error.
        self.was_turned_away = False

    def renew(self) -> None:
        self._bytes = self._messages = 0
        self.refusal = ""

    def admits(self, size: int, messages: int) -> bool:
        self._bytes += size
        self._messages += messages
        if self._bytes > _MOST_BYTES:
            self.fail(f"sent over {_MOST_BYTES // MIB} MB at once, and was stopped.")
        elif self._messages > _MOST_MESSAGES:
            self.fail(f"sent over {_MOST_MESSAGES:,} messages at once, and was stopped.")
        return not self.fault

    def fail(self, fault: str) -> None:
        if not self.fault:
            self.fault = fault
            self._hang_up()
