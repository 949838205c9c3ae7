"""What an agent is handed for a turn: the way to write to its conversation."""

from typing import Protocol

from farhand_proto.events_pb2 import Event, Question
from farhand_server.agents.history import History
from farhand_server.providers.model import Sink


class Recorder(Protocol):
    @property
    def history(self) -> History:
        """All that has been recorded, durable or about to be."""

    def record(self, event: Event) -> None:
        """Journal an event. Watchers hear of it once it is durable."""

    async def durable(self) -> None:
        """Wait until all that was recorded is on disk. Call it before a side effect."""

    def stream(self) -> Sink:
        """Begin live text, which lasts until the next reply, result or notice is recorded."""

    def ask(self, question: Question) -> None:
        """Record a question. The agent then returns, and is run again once it is answered."""
