"""The notes as the store holds them: saving, changing, forgetting and listing."""

import asyncio
import hashlib
from collections.abc import Callable, Collection, Sequence
from typing import Any

from sqlalchemy import Row, bindparam, delete, func, insert, select, text

from farhand_proto.events_pb2 import Note
from farhand_proto.wire import now
from farhand_server.errors import Invalid, NotFound
from farhand_server.memory.wording import checked, folded
from farhand_server.store.passages import spaced
from farhand_server.store.receipts import blank_replies
from farhand_server.store.schema import notes as table
from farhand_server.store.store import Change, Store

_LARGEST_ID = 2**63 - 1
_ANY = select(table.c.version).limit(1)
_BY_ID = select(table).where(table.c.id == bindparam("id"))
_LAST_VERSION = text("SELECT seq FROM sqlite_sequence WHERE name = 'notes'")


class Notes:
    """Hold `writing` from a call that is given a change until that change is stored."""

    def __init__(self, store: Store, announce: Callable[[Change, str], object]) -> None:
        self.store = store
        self.writing = asyncio.Lock()
        # Rises with each stored change.
        self.generation = 0
        self._announce = announce

    def any(self) -> bool:
        return self.store.row(_ANY) is not None

    def get(self, note: int) -> Note:
        if row := note <= _LARGEST_ID and self.store.row(_BY_ID, {"id": note}):
            return note_of(row)
        raise NotFound(f'There is no note {note}. "farhand memory" lists them.')

    def current(self, versions: Collection[int]) -> set[int]:
        """Those that have been neither forgotten nor edited."""
        query = select(table.c.version).where(table.c.version.in_(versions))
        return {row.version for row in self.store.rows(query)}

    def add(self, change: Change, note: Note) -> tuple[Note, bool]:
        """The note as it is kept, and whether it was there already."""
        note.text = checked(note.text, "A note")
        if twin := self._twin(note):
            if note.by_agent or not (twin.by_agent or _widens(note, twin)):
                return twin, True
            note.id = twin.id
            if note.project:  # To adopt a note takes it from no other project.
                note.scope, note.project = twin.scope, twin.project
        return self._write(change, note), False

    def replace(self, change: Change, note: Note) -> Note:
        note.text = checked(note.text, "A note")
        if (twin := self._twin(note)) and not _widens(note, twin):
            raise Invalid(f"Note {twin.id} says that already. Forget this one instead.")
        return self._write(change, note)

    def forget(self, change: Change, ids: Sequence[int]) -> list[Note]:
        gone = [self.get(each) for each in dict.fromkeys(ids)]
        change.add(delete(table).where(table.c.id.in_(ids)))
        for note in gone:
            blank_replies(change, about(note))
        change.scrubs = "note_words"
        self._changed(change)
        return gone

    async def page(self, project: str | None, words: str, before: int, most: int) -> list[Note]:
        """Newest first. With a project, or "" outside any, only those that reach it."""
        query = select(table).order_by(table.c.version.desc()).limit(most)
        for word in set(folded(words).split()):
            query = query.where(func.instr(table.c.folded, spaced(word)) > 0)
        if project is not None:  # Not by its index, which would have them all sorted.
            query = query.where(table.c.project.concat("").in_(["", project]))
        if before:
            query = query.where(table.c.version < min(before, _LARGEST_ID))
        return await self.store.read(lambda connection: [*map(note_of, connection.execute(query))])

    def _twin(self, note: Note) -> Note | None:
        """Another with the same words that reaches wherever this does, or is the project's own."""
        query = select(table).where(table.c.folded == _key(note), table.c.id != note.id)
        if note.project or note.by_agent:
            query = query.where(table.c.project.in_(["", note.project]))
        row = self.store.row(query.order_by(table.c.project).limit(1))
        return row and note_of(row)

    def _write(self, change: Change, note: Note) -> Note:
        last = self.store.row(_LAST_VERSION)
        note.version, note.updated = (last.seq if last else 0) + 1, now()
        note.id = note.id or note.version
        change.add(delete(table).where(table.c.id == note.id))
        if not (note.project or note.by_agent):  # It takes the place of each project's copy.
            change.add(delete(table).where(table.c.folded == _key(note)))
        change.add(insert(table), row_of(note))
        self._changed(change)
        return note

    def _changed(self, change: Change) -> None:
        change.when_stored.append(lambda: setattr(self, "generation", self.generation + 1))
        self._announce(change, "memory")


def about(note: Note) -> str:
    """What the receipts that hold its words are filed under."""
    return f"note {note.id}"


def _widens(note: Note, twin: Note) -> bool:
    return bool(twin.project and not note.project and not note.by_agent)


def shelf(project: str) -> str:
    """A project as one word of the index."""
    return f"s{hashlib.sha256(project.encode()).hexdigest()[:24]}0"


def row_of(note: Note) -> dict[str, Any]:
    fields = {name: getattr(note, name) for name in Note.DESCRIPTOR.fields_by_name}
    return fields | {"folded": _key(note), "shelf": shelf(note.project)}


def note_of(row: Row[Any]) -> Note:
    return Note(**{name: getattr(row, name) for name in Note.DESCRIPTOR.fields_by_name})


def _key(note: Note) -> str:
    return spaced(folded(note.text))
