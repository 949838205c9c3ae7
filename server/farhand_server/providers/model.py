"""What the loop needs of a model, whatever its wire format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from farhand_proto.events_pb2 import Delta, Event, Reply

# Takes live text as it comes.
Sink = Callable[[Delta.Part.ValueType, str], None]


@dataclass(frozen=True)
class Provider:
    name: str
    base_url: str
    key: str = field(repr=False)
    # Its default model, if it has one.
    model: str = ""
    proxy: str | None = field(default=None, repr=False)


class ToolSchema(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def parameters(self) -> dict[str, Any]: ...


class Model(Protocol):
    async def reply(self, entries: Sequence[Event], live: Sink) -> Reply:
        """One step. `entries` is the last call's, with more at its end. Raises ModelError."""


class ModelError(Exception):
    """A `passing` one may go away by itself, after `wait` seconds if the provider said so."""

    def __init__(
        self, sentence: str, *, passing: bool = False, wait: float | None = None, status: int = 0
    ) -> None:
        super().__init__(sentence)
        self.passing = passing
        self.wait = wait
        self.status = status
