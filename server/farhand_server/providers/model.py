"""What the loop needs of a model, whatever its wire format."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol
from urllib.parse import urlsplit

from farhand_proto.events_pb2 import Delta, Event, Reply, Usage
from farhand_relay.address import is_loopback
from farhand_server.providers.offers import Offer
from farhand_server.providers.presets import CUSTOM, Preset

MACHINE = os.uname().nodename
# The programs that can be agents.
NATIVE = ("claude", "codex")

# Takes live text as it comes.
Sink = Callable[[Delta.Part.ValueType, str], None]


@dataclass(frozen=True)
class Native:
    """An installed claude or codex, and the variables that it runs with."""

    name: str
    path: str
    variables: Mapping[str, str] = field(repr=False, hash=False)


@dataclass(frozen=True)
class Provider:
    """A server and the way to it. One that `Catalog.choose` made also has a model and its facts."""

    name: str
    base_url: str
    key: str = field(default="", repr=False)
    model: str = ""
    proxy: str | None = field(default=None, repr=False)
    api: str = "chat"
    preset: Preset = field(default=CUSTOM, repr=False)
    effort: str = "auto"
    offer: Offer = field(default_factory=Offer)
    routing: str = "simple"
    stall_seconds: float = 120
    # The variable that gave its key, if it is not a stored one.
    key_source: str = ""
    # The program that stands in for a server, and whether a subscription pays for its calls.
    native: Native | None = None
    subscribed: bool = False

    @property
    def window(self) -> int:
        """In tokens; 0 if unknown."""
        return self.offer.window

    @property
    def price_known(self) -> bool:
        return bool(self.offer.price) or self.preset.reports_cost

    @property
    def paid(self) -> bool:
        return not self.is_free and (self.price_known or not self.on_loopback)

    @property
    def is_free(self) -> bool:
        return self.preset.local or self.subscribed

    @property
    def connect_command(self) -> str:
        words = ["farhand", "connect", self.name]
        if self.base_url != self.preset.base_url or self.name != self.preset.name:
            words += ["--base-url", self.base_url]
            words += ["--api", self.api] * (self.api != "chat")
        return shlex.join(words)

    @property
    def on_loopback(self) -> bool:
        return is_loopback(urlsplit(self.base_url).hostname or "")

    @property
    def origin(self) -> str:
        """Whose reasoning this is. Nobody else is sent it."""
        return f"{self.api} {self.base_url} {self.model}"


class ToolSchema(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def parameters(self) -> dict[str, Any]: ...


class Model(Protocol):
    @property
    def provider(self) -> Provider: ...

    @property
    def warning(self) -> str:
        """A sentence with the fix, if the server silently cut the last reply's prompt."""

    @property
    def sent(self) -> bytes:
        """The body of the last request."""

    async def reply(self, entries: Sequence[Event], live: Sink) -> Reply:
        """One step. Cheapest when `entries` is the last call's and more. Raises ModelError."""

    async def take_in(self, entries: Sequence[Event]) -> None:
        """Make the other two cheap for a history that is long and new to it."""

    def size(self, entries: Sequence[Event]) -> int:
        """The bytes of the request that `entries` would make, with 6,000 for each image."""


class ModelError(Exception):
    """A `passing` one may go away by itself, after `wait` seconds if the provider said so.

    `overflow` says that the request was too long, and `usage` is what the failed call still cost.
    """

    def __init__(
        self,
        sentence: str,
        *,
        passing: bool = False,
        wait: float | None = None,
        status: int = 0,
        overflow: bool = False,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(sentence)
        self.passing = passing
        self.wait = wait
        self.status = status
        self.overflow = overflow
        self.usage = usage
