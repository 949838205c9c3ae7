"""One conversation's share of what the engine keeps: what its tools and its requests may reach."""

import asyncio
import functools
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import select

from farhand_proto.events_pb2 import Conversation, Event, Note, QuestionClosed
from farhand_proto.memory_pb2 import Order
from farhand_proto.wire import as_text
from farhand_server.errors import Invalid, NotFound
from farhand_server.memory.notes import Notes
from farhand_server.memory.orders import Orders
from farhand_server.memory.ranking import relevant
from farhand_server.permissions.gitfiles import main_checkout
from farhand_server.store import passages
from farhand_server.store.schema import conversations
from farhand_server.store.store import Change

T = TypeVar("T")

_WORDS = {
    Note.SCOPE_PERSON: "about the user",
    Note.SCOPE_PROJECT: "about this project",
    Note.SCOPE_MACHINE: "about this machine",
}


@dataclass
class Keeper:
    notes: Notes
    orders: Orders
    row: Conversation
    record: Callable[[Event], None]
    # What the person answered about the call that is running.
    answer: Callable[[], QuestionClosed | None]
    _binding: tuple[int, list[Order]] = field(default=(-1, []), init=False)

    @functools.cached_property
    def project(self) -> str:
        return project_of(self.row)

    def binding(self) -> list[Order]:
        """Cheap enough for every step."""
        if self._binding[0] != self.orders.generation:
            self._binding = self.orders.generation, self.orders.binding(self.project, self.row.id)
        return self._binding[1]

    async def remember(
        self, text: str, scope: Note.Scope.ValueType, replaces: int
    ) -> tuple[Note, bool]:
        """The note, and whether it was there already. If not, the journal tells of it."""

        async def write() -> tuple[Note, bool]:
            note, known = Note(text=text, by_agent=True, source=self.row.id), False
            change = Change()
            if replaces:
                former = self._own(replaces)
                note.id = former.id
                self.notes.replace(change, placed(note, scope or former.scope, self.project))
            else:
                note, known = self.notes.add(change, placed(note, scope, self.project))
            if not known:
                stored = self.notes.store.commit(change)
                self.record(Event(remembered=note))
                await stored
            return note, known

        return await self._alone(write)

    async def stand(self, text: str, scope: Order.Scope.ValueType) -> Order:
        """It is the order of the device that has agreed to it."""
        answer = self.answer()
        assert answer

        async def write() -> Order:
            order = aimed(Order(text=text, device=answer.device), scope, self.project, self.row.id)
            order, _ = self.orders.add(change := Change(), order, answer.fingerprint)
            await self.notes.store.commit(change)
            return order

        return await self._alone(write)

    async def relevant(self, message: str, most: int) -> tuple[list[Note], list[Note]]:
        return await relevant(self.notes.store, self.project, message, most)

    async def earlier(self, words: str, most: int, length: int) -> list[tuple[passages.Found, str]]:
        """Hits in the project's other conversations, each with what was said next."""
        store = self.notes.store
        own = store.row(select(conversations.c.project).where(conversations.c.id == self.row.id))
        project = own.project if own else ""
        found = await passages.search(store, words, most + 1, project=project, length=length)
        found = [hit for hit in found if hit.conversation != self.row.id][:most]
        return [*zip(found, await passages.following(store, found, length), strict=True)]

    def _own(self, note: int) -> Note:
        try:
            found = self.notes.get(note)
        except NotFound:
            found = None
        if found is None or found.project not in ("", self.project):
            raise NotFound(f"There is no note {note} here.")
        if not found.by_agent:
            raise Invalid(f"The user wrote note {note}, so only they can change it. Tell them.")
        return found

    async def _alone(self, write: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """An interrupt may stop the wait for the lock, but not a write that has begun."""
        await self.notes.writing.acquire()
        task = asyncio.create_task(write())
        task.add_done_callback(lambda _: self.notes.writing.release())
        return await asyncio.shield(task)


def project_of(row: Conversation) -> str:
    return project_at(None if row.scratch else Path(row.workspace))


def project_at(root: Path | None) -> str:
    """What its notes and orders are filed under. A repository's worktrees share theirs."""
    return as_text(str(main_checkout(root))) if root else ""


def placed(note: Note, scope: Note.Scope.ValueType, project: str) -> Note:
    note.scope = scope or (Note.SCOPE_PROJECT if project else Note.SCOPE_PERSON)
    if note.scope not in _WORDS:
        raise Invalid("A note's scope is person, project or machine.")
    if note.scope == Note.SCOPE_PROJECT and not project:
        raise Invalid("This is not a project. Give the note the scope person or machine.")
    note.project = project if note.scope == Note.SCOPE_PROJECT else ""
    return note


def aimed(order: Order, scope: Order.Scope.ValueType, project: str, conversation: str) -> Order:
    order.scope = scope or (Order.SCOPE_PROJECT if project else Order.SCOPE_CONVERSATION)
    subjects = {Order.SCOPE_CONVERSATION: conversation, Order.SCOPE_PROJECT: project}
    order.subject = subjects.get(order.scope, "")
    if order.subject or order.scope == Order.SCOPE_EVERYWHERE:
        return order
    if scope == Order.SCOPE_CONVERSATION:
        raise Invalid("Name the conversation that the order is for.")
    raise Invalid("This is not a project. Give the order the scope conversation or everywhere.")


def listed(notes: list[Note]) -> str:
    """As a model is shown them."""
    return "\n".join(
        f"- Note {note.id}, {_WORDS[note.scope]}, "
        f"{'saved by an agent' if note.by_agent else 'written by the user'}: {note.text}"
        for note in notes
    )
