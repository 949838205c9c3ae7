"""Starts the tasks of Up next as they become ready. Its switches are in memory alone, so an engine
comes up with every queue paused."""

import asyncio
import contextlib
import functools
from collections import Counter
from pathlib import Path

from sqlalchemy import Connection, select

from farhand_proto.approaches_pb2 import Approach
from farhand_proto.events_pb2 import Event
from farhand_proto.wire import now
from farhand_proto.work_pb2 import Task
from farhand_server.conversations.journal import Journals
from farhand_server.errors import Refusal
from farhand_server.settings.files import SettingsFiles
from farhand_server.store.schema import tasks
from farhand_server.store.store import Change
from farhand_server.tasks.opened import OpenTask
from farhand_server.tasks.runs import Runs
from farhand_server.tasks.shelf import Shelf
from farhand_server.tasks.sponsor import Sponsor

# A provider that is down would otherwise fail every task of a long queue.
_MOST_FAILURES = 3


class Queue:
    def __init__(
        self, shelf: Shelf, runs: Runs, journals: Journals, settings: SettingsFiles
    ) -> None:
        self._shelf = shelf
        self._runs = runs
        self._journals = journals
        self._settings = settings
        # The projects whose queues run, and who said so.
        self.running: dict[str, Sponsor] = {}
        # For each project, the tasks that begin by themselves even so.
        self._eager: dict[str, dict[str, tuple[OpenTask, Sponsor]]] = {}
        self._failures: Counter[str] = Counter()
        self._due: set[str] = set()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        journals.engine.listeners.append(self._hear)

    def at_once(self, project: str) -> int:
        return self._settings.load(Path(project)).settings.tasks.at_once

    def switch(self, change: Change, project: str, sponsor: Sponsor | None) -> None:
        """With no sponsor it is paused, and nothing in the project begins by itself."""
        self._failures.pop(project, None)
        if sponsor:
            self.running[project] = sponsor
        else:
            self.running.pop(project, None)
            for opened, _ in self._eager.pop(project, {}).values():
                opened.task.starts_at = 0
                opened.save(change)
        self._journals.announce(change, "board")
        change.when_stored.append(lambda: self._look_soon(project))

    def hasten(self, change: Change, opened: OpenTask, sponsor: Sponsor, seconds: float) -> None:
        project = opened.task.project
        opened.task.starts_at = now() + round(seconds * 1000)
        self._eager.setdefault(project, {})[opened.key] = opened, sponsor
        if seconds:
            loop = asyncio.get_running_loop()
            loop.call_later(seconds, self._make_due, opened, opened.task.starts_at)
        else:
            self._start_eager(change, project)

    def _make_due(self, opened: OpenTask, starts_at: int) -> None:
        """Its countdown is over, though the wall clock may have been set back meanwhile."""
        if opened.task.starts_at == starts_at > now():
            opened.task.starts_at = now()
            self._look_soon(opened.task.project)

    def shut_out(self, change: Change, fingerprints: set[str]) -> None:
        for project, sponsor in [*self.running.items()]:
            if sponsor.caller.fingerprint in fingerprints:
                self.switch(change, project, None)

    async def recover(self) -> None:
        def read(connection: Connection) -> list[str]:
            rows = connection.scalars(
                select(tasks.c.row).where(tasks.c.state == Task.STATE_UP_NEXT)
            )
            return [task.key for task in map(Task.FromString, rows) if task.starts_at]

        for opened in map(self._shelf.open, await self._shelf.store.read(read)):
            opened.task.starts_at = 0
            await opened.commit()

    def _hear(self, change: Change, event: Event) -> None:
        if event.HasField("task_news"):
            task = event.task_news.task
            failures = self._failures[task.project] + 1 if task.status == Task.STATUS_FAILED else 0
            self._failures[task.project] = failures
            if failures >= _MOST_FAILURES and task.project in self.running:
                self.switch(change, task.project, None)
        projects = (
            [event.task_changed.project]
            if event.changed != "settings"
            else [*self.running, *self._eager]
        )
        for project in projects:
            if project in self.running or project in self._eager:
                change.when_stored.append(functools.partial(self._look_soon, project))

    def _look_soon(self, project: str) -> None:
        if project not in self._due:
            self._due.add(project)
            asyncio.get_running_loop().call_soon(self._look, project)

    def _look(self, project: str) -> None:
        self._due.discard(project)
        change = Change()
        with contextlib.suppress(Refusal):  # The engine is stopping.
            if (sponsor := self.running.get(project)) and (room := self._room(project)) > 0:
                eager = self._eager.get(project, {})
                ready = tasks.c.state == Task.STATE_UP_NEXT, ~tasks.c.blocked
                keys = self._shelf.keys(tasks.c.project == project, *ready, most=room + len(eager))
                for opened in [*filter(_is_ready, map(self._shelf.open, keys))][:room]:
                    self._runs.start(change, opened, eager.get(opened.key, (opened, sponsor))[1])
            self._start_eager(change, project)
        if change.writes:
            self._shelf.store.commit(change)

    def _start_eager(self, change: Change, project: str) -> None:
        eager = self._eager.get(project, {})
        for opened, sponsor in sorted(eager.values(), key=lambda each: each[0].task.rank):
            if (
                _is_ready(opened)
                and opened.task.starts_at
                and (self._room(project) > 0 or not _takes_room(opened))
            ):
                self._runs.start(change, opened, sponsor)
            if opened.broken or not opened.task.starts_at:
                del eager[opened.key]
        if not eager:
            self._eager.pop(project, None)
        if timer := self._timers.pop(project, None):
            timer.cancel()
        if waits := [
            wait for each, _ in eager.values() if (wait := each.task.starts_at - now()) >= 0
        ]:
            loop = asyncio.get_running_loop()
            self._timers[project] = loop.call_later(
                (min(waits) + 1) / 1000, self._look_soon, project
            )

    def _room(self, project: str) -> int:
        running = (run.opened for run in self._runs.live.values())
        at_work = (each for each in running if each.task.state == Task.STATE_IN_PROGRESS)
        return self.at_once(project) - sum(
            e.task.project == project and _takes_room(e) for e in at_work
        )


def _is_ready(opened: OpenTask) -> bool:
    task = opened.task
    is_due = task.starts_at <= now() and not (task.blocked_by or opened.broken)
    return is_due and task.state == Task.STATE_UP_NEXT


def _takes_room(opened: OpenTask) -> bool:
    """An automation's run, and an errand that only reads, go on beside the queue."""
    is_errand = opened.approach.scope != Approach.SCOPE_IMPLEMENT and opened.task.conversation
    return not (opened.task.automation or is_errand)
