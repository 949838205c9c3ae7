"""Starts one run: finds its cause, checks everything, and takes the cause as it makes the task."""

import asyncio
import contextlib
import weakref
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from farhand_proto.automations_pb2 import AutomationRecord
from farhand_proto.roles_pb2 import ROLE_OWNER
from farhand_proto.work_pb2 import Task
from farhand_server.automations.backlogs import Backlogs
from farhand_server.automations.book import Book, Overtaken
from farhand_server.automations.quoting import Cause
from farhand_server.automations.recipes import Outdated, Recipes, hash_of
from farhand_server.caller import Caller
from farhand_server.errors import Refusal
from farhand_server.store.store import Change
from farhand_server.tasks.intake import Draft
from farhand_server.tasks.sponsor import Sponsor

MOST_OPEN = 10
# So that many that are due at one time leave the engine free to answer people.
_AT_ONCE = 4

# Marks the cause as taken by the task, in the record and in the change, and commits that.
Take = Callable[[Change, AutomationRecord, Task], Awaitable[object]]


class Full(Refusal):
    """Only a person can make room."""


@dataclass
class Starting:
    book: Book
    recipes: Recipes
    backlogs: Backlogs
    _preparing: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))
    _listing: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_AT_ONCE))
    # Held until a run is stored, so that the next one finds it there.
    _locks: weakref.WeakValueDictionary[str, asyncio.Lock] = field(
        default_factory=weakref.WeakValueDictionary
    )

    def check_room(self, name: str) -> None:
        many, under_way = self.book.history.open_runs(name)
        if under_way:
            raise Overtaken(f"Its run {under_way[0]} is under way, and runs never overlap.")
        if many >= MOST_OPEN:
            raise Full(f"{many} of its runs wait for you. It goes on once you approve or stop one.")

    def check_resuming(self, task: Task) -> None:
        """Before a person sets an earlier run going again."""
        if task.automation:
            others = set(self.book.history.open_runs(task.automation)[1]) - {task.key}
            if others:
                raise Refusal(
                    f"{min(others)} is under way, and runs of one automation never overlap. "
                    "Wait for it, or stop it."
                )

    async def take_up(self, identify: Callable[[str], Caller]) -> None:
        """As the engine starts: a run that was taken, and that no seat had begun, begins now."""
        intake = self.recipes.intake
        for opened in map(intake.shelf.open, self.book.history.interrupted()):
            task = opened.task
            if any(seat.conversation for seat in opened.detail.seats):
                continue
            with contextlib.suppress(Refusal):
                self.check_resuming(task)
                caller = (
                    identify(task.fingerprint)
                    if task.fingerprint
                    else Caller(task.device, ROLE_OWNER)
                )
                intake.runs.start(change := Change(), opened, Sponsor(caller))
                await self.book.store.commit(change)

    async def next_item(
        self, record: AutomationRecord, sponsor: Sponsor, *, consent: bool
    ) -> tuple[Cause | None, int]:
        async with self._listing:
            means = await self.recipes.intake.seating.variables(sponsor)
            taken = await self.book.history.taken(record.automation.id)
            return await self.backlogs.next(record, means.variables, taken, consent=consent)

    async def draft(self, before: AutomationRecord, cause: Cause, sponsor: Sponsor) -> Draft:
        async with self._preparing:
            try:
                return await self.recipes.draft(before, cause, sponsor)
            except Outdated as outdated:
                raise await self._outdated(before, outdated) from None

    async def start(
        self, before: AutomationRecord, cause: Cause, sponsor: Sponsor, take: Take
    ) -> Task:
        name = before.automation.id
        draft = await self.draft(before, cause, sponsor)
        async with self._locks.setdefault(name, asyncio.Lock()):
            change, record = Change(), self.book.unchanged(before)
            self.check_room(name)
            is_item = record.automation.trigger.HasField("backlog")
            if is_item and self.book.history.has_taken(name, cause):
                raise Overtaken("Another run has just taken that item. Try again.")
            task = self.recipes.intake.add(change, draft, sponsor)
            record.automation.problem = ""
            await take(change, record, task)
        return task

    async def _outdated(self, before: AutomationRecord, outdated: Outdated) -> Refusal:
        change, record = Change(), self.book.unchanged(before)
        record.recipe.CopyFrom(outdated.recipe)
        record.automation.hash = hash_of(record)
        problem = f'{outdated} Run "farhand automation review {record.automation.id}".'
        self.book.halt(change, record, unreviewed=True)
        self.book.complain(change, record, problem)
        self.book.save(change, record)
        await self.book.store.commit(change)
        return Overtaken(problem)
