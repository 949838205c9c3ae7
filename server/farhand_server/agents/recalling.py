"""Before a step: puts the notes that may help before the model, and takes stale ones away."""

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from farhand_proto.events_pb2 import Event, Note, Recalled
from farhand_proto.memory_pb2 import Order
from farhand_server.agents.agent import Recorder
from farhand_server.agents.meter import BYTES_A_TOKEN
from farhand_server.agents.prompt import prompt
from farhand_server.memory.keeper import Keeper, listed
from farhand_server.memory.wording import folded
from farhand_server.settings.schema import Memory

# The most of the window that one message's notes may take, and the share of their budget that
# goes to the newest, which a message need not name: "I indent with tabs" bears on any edit.
_OF_WINDOW, _FOR_NEWEST = 0.05, 1 / 3
# No note takes fewer tokens than this.
_SMALLEST_NOTE = 15
_WHERE = {
    Order.SCOPE_CONVERSATION: "In this conversation",
    Order.SCOPE_PROJECT: "In this project",
    Order.SCOPE_EVERYWHERE: "Everywhere",
}


@dataclass
class Recaller:
    """One for each turn. It chooses as if the history held no notes, and then leaves out those that
    it does, so looking again adds nothing unless something has changed.
    """

    recorder: Recorder
    keeper: Keeper
    settings: Callable[[], Memory]
    window: int
    is_wanted: bool
    _looked: tuple[object, ...] = ()

    async def recall(self) -> None:
        history, notes = self.recorder.history, self.keeper.notes
        while self._looked != (state := self._state()):
            settings, chosen = self.settings(), []
            if settings.enabled and self.is_wanted and notes.any():
                chosen = await self._choose(settings.budget)
            if state != self._state():
                continue
            held = history.reminders.held(history.entries)
            versions = {note.version for note in held}
            valid = notes.current(versions) if versions and settings.enabled else set()
            known = {folded(note.text) for note in held if note.version in valid}
            new = [note for note in chosen if folded(note.text) not in known]
            if new or versions - valid:
                recalled = Recalled(notes=new, withdrawn=sorted(versions - valid))
                self.recorder.record(Event(recalled=recalled))
            self._looked = self._state()

    def _state(self) -> tuple[object, ...]:
        """All on which the choice depends."""
        history = self.recorder.history
        history.show(history.newest)
        return history.points.last, history.summary, self.keeper.notes.generation, self.settings()

    async def _choose(self, budget: float) -> list[Note]:
        history = self.recorder.history
        budget = min(budget, self.window * _OF_WINDOW) if self.window else budget
        recent = itertools.takewhile(
            lambda e: not 0 < e.number < history.request, history.entries[::-1]
        )
        messages = (e.user_message for e in recent if not e.user_message.from_engine)
        said = [words for each in messages for words in (each.text, each.expanded)]
        # The newest steering comes first, where the words of a long text count most.
        message = "\n".join(filter(None, said))
        best, newest = await self.keeper.relevant(message, round(budget / _SMALLEST_NOTE))
        wanted = [*best[:1], *_within(budget * _FOR_NEWEST, newest), *best[1:]]
        return _within(budget, {folded(note.text): note for note in wanted}.values())


def _within(tokens: float, notes: Iterable[Note]) -> list[Note]:
    kept = []
    for note in notes:
        if (size := len(listed([note]).encode()) / BYTES_A_TOKEN) <= tokens:
            kept.append(note)
            tokens -= size
    return kept


def with_orders(system: str, orders: list[Order]) -> str:
    """In the system prompt, no compaction or rewind can lose them."""
    lines = "\n".join(f"- {_WHERE[order.scope]}: {order.text}" for order in orders)
    return f"{system}\n\n{prompt('orders', orders=lines)}" if orders else system
