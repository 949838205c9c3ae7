"""What the engine needs of each program: one interface over two protocols."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from farhand_proto.events_pb2 import Native as Thread
from farhand_proto.events_pb2 import Reply, ToolResult, UsageWindow
from farhand_server.agents.native.channel import Channel
from farhand_server.providers.model import MACHINE, ModelError, Provider, Sink, ToolSchema
from farhand_server.providers.offers import Offer

_MOST_ROUNDS = 15


@dataclass(frozen=True)
class Survey:
    """What a program says of itself when it is asked nothing that uses quota."""

    version: str = ""
    # Why it cannot be used, with the fix.
    problem: str = ""
    # A subscription pays for its calls.
    subscribed: bool = False
    default: str = ""
    offers: dict[str, Offer] = field(default_factory=dict)
    # Other names that it takes for those, in lower case.
    aliases: dict[str, str] = field(default_factory=dict)
    # The name in the price book, for a model that has another there.
    priced_as: Mapping[str, str] = field(default_factory=dict)
    windows: Sequence[UsageWindow] = ()


@dataclass(frozen=True)
class Setup:
    """All that a turn is held to. It is passed on each resume, as neither program keeps it."""

    provider: Provider
    folder: Path
    system: str
    tools: Sequence[ToolSchema]
    compacts: bool = True
    # False for a question of the engine's own, which leaves no conversation behind.
    is_kept: bool = True


@dataclass(frozen=True)
class Said:
    text: str
    # The media type and the base64 of each picture.
    images: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class Ears:
    live: Sink
    # For something that the person should know, such as that a call is tried again.
    notice: Callable[[str], None]


class Lost(Exception):
    """The program cannot go on with that conversation."""


class Driver(Protocol):
    channel: Channel
    # The model's window in tokens, once the program has told it.
    window: int

    async def open(self, thread: Thread | None) -> Thread:
        """Begin a conversation, or resume one. Raises Lost."""

    async def step(self, results: Sequence[ToolResult], said: Sequence[Said], ears: Ears) -> Reply:
        """Answer the last reply's calls, and read on to the next calls or the last word."""

    async def settle(self) -> Reply:
        """The turn ends on a call. Returns the usage and the windows that no reply has had."""


def check_progress(name: str, rounds: int, reply: Reply) -> None:
    """A call that the program answers itself is no step, so no cap would end a loop of them."""
    if rounds >= _MOST_ROUNDS:
        raise ModelError(
            f"{name} on {MACHINE} was stopped after {rounds} calls in a row of tools that it does "
            "not have here, or that it refused itself. Send a message to go on.",
            usage=reply.usage,
        )


def window_name(minutes: int) -> str:
    if minutes and not minutes % (24 * 60):
        return f"{minutes // (24 * 60)}d"
    return f"{minutes // 60}h" if minutes and not minutes % 60 else f"{minutes}m"
