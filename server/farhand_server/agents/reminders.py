"""The part of a history's fold that follows its notes and its checklist."""

from collections.abc import Callable, Iterable

from farhand_proto.events_pb2 import Checklist, Event, Note, UserMessage
from farhand_server.agents.prompt import prompt
from farhand_server.memory.keeper import listed
from farhand_server.tools.memory import Recall, Remember
from farhand_server.tools.track import spelled


class Reminders:
    def __init__(self) -> None:
        # The entries that carry notes, by identity: an entry and its rewritten self share a number.
        self._carriers: dict[int, tuple[Event, list[Note]]] = {}
        # Those that the call under way has saved or found.
        self.of_call: list[Note] = []
        # Each checklist, with the event from which it held.
        self._checklists: list[tuple[int, Checklist]] = [(0, Checklist())]

    @property
    def checklist(self) -> Checklist:
        return self._checklists[-1][1]

    def track(self, event: Event) -> None:
        self._checklists.append((event.number, event.checklist))

    def rewind(self, number: int, before: int) -> None:
        former = next(each for since, each in reversed(self._checklists) if since < before)
        self._checklists.append((number, former))

    def with_checklist(self, summary: str) -> str:
        items = spelled(self.checklist)
        return f"{summary}\n\n{prompt('checklist', items=items)}" if items else summary

    def end_call(self, result: Event) -> None:
        notes, self.of_call = self.of_call, []
        # A save that an interrupt overtook is journaled after its own call has ended.
        if notes and result.tool_result.name in (Remember.name, Recall.name):
            self._carriers[id(result)] = result, notes

    def told(self, number: int, notes: list[Note]) -> list[Event]:
        """The entry that puts these before the model, if there are any."""
        if not notes:
            return []
        text = prompt("recalled", notes=listed(notes))
        entry = Event(number=number, user_message=UserMessage(text=text, from_engine=True))
        self._carriers[id(entry)] = entry, notes
        return [entry]

    def held(self, entries: Iterable[Event]) -> list[Note]:
        carriers = filter(None, map(self._carriers.get, map(id, entries if self._carriers else ())))
        return [note for _, notes in carriers for note in notes]

    def without(self, entries: Iterable[Event], gone: Callable[[Note], bool]) -> list[Event]:
        rest: list[Event] = []
        for entry in entries:
            _, notes = self._carriers.get(id(entry), (entry, []))
            kept = [note for note in notes if not gone(note)]
            if len(kept) == len(notes):
                rest.append(entry)
            elif entry.HasField("tool_result"):
                rest.append(result := Event())
                result.CopyFrom(entry)
                result.tool_result.text = Recall.telling(kept) if kept else prompt("withdrawn")
                if kept:
                    self._carriers[id(result)] = result, kept
                elif entry.tool_result.name == Remember.name:
                    _blank_call(rest, entry.tool_result.call_id)
            else:
                rest += self.told(entry.number, kept)
        return rest


def _blank_call(entries: list[Event], call_id: str) -> None:
    """Take the note out of the newest reply's call too. Older lists share the reply itself."""
    at = next(at for at in reversed(range(len(entries))) if entries[at].HasField("reply"))
    asking, entries[at] = entries[at], Event()
    entries[at].CopyFrom(asking)
    for call in entries[at].reply.calls:
        if call.id == call_id:
            call.arguments = '{"text":"[removed]"}'
