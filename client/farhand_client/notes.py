"""Notes, standing orders and checklists, as every screen and command spells them."""

from typing import TYPE_CHECKING

from farhand_client.plain import one_line
from farhand_client.words import ago, enum_word
from farhand_proto.events_pb2 import Checklist, Note

if TYPE_CHECKING:
    from farhand_proto.memory_pb2 import Order

NOTE_SCOPES = {
    "project": "recalled in this project only",
    "person": "about you; recalled in every project",
    "machine": "about this machine; recalled in every project",
}
ORDER_SCOPES = ("project", "conversation", "everywhere")
_ABOUT = {"project": "for this project", "person": "about you", "machine": "about this machine"}
_BINDS = {"project": "in this project", "conversation": "in this conversation"}
_BOXES = {Checklist.MARK_DOING: "[>]", Checklist.MARK_DONE: "[x]"}


def scope_of(kept: "Note | Order") -> str:
    return enum_word(kept.Scope, kept.scope)


def note_scope(word: str | None) -> Note.Scope.ValueType:
    return Note.Scope.Value(f"SCOPE_{(word or 'unspecified').upper()}")


def order_scope(word: str | None) -> "Order.Scope.ValueType":
    from farhand_proto.memory_pb2 import Order

    return Order.Scope.Value(f"SCOPE_{(word or 'unspecified').upper()}")


def saved(note: Note, *, known: bool = False) -> str:
    about = _ABOUT.get(scope_of(note), "")
    head = (
        f"Note {note.id} says that already" if known else f"Remembered {about}, as note {note.id}"
    )
    return f"{head}: {one_line(note.text)}"


def origin(note: Note) -> str:
    who = f"Saved by the agent in conversation {note.source}" if note.by_agent else ""
    return one_line(f"{who or f'Written on {note.source}'}, {ago(note.updated)}")


def binds(order: "Order") -> str:
    return _BINDS.get(scope_of(order), "everywhere")


def listed(notes: "list[Note]") -> str:
    return "\n".join(f"{note.id} ({scope_of(note)}): {one_line(note.text)}" for note in notes)


def boxes(checklist: Checklist) -> str:
    return "\n".join(f"{_BOXES.get(i.mark, '[ ]')} {one_line(i.text)}" for i in checklist.items)


def progress(checklist: Checklist) -> str:
    done = sum(item.mark == Checklist.MARK_DONE for item in checklist.items)
    return f"{done} of {len(checklist.items)} done"
