"""Tasks as the store holds them: finding, listing and numbering them."""

import math
import re
import weakref
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select, tuple_

from farhand_proto.task_records_pb2 import TaskRecord
from farhand_proto.tasks_pb2 import ListTasksReply, ListTasksRequest, TaskDetail, TaskResult
from farhand_proto.work_pb2 import Task
from farhand_server.conversations.recorder import Records
from farhand_server.errors import BAD_PAGE, Invalid, NotFound
from farhand_server.store.schema import boards, prerequisites, task_results, tasks
from farhand_server.store.store import Change
from farhand_server.tasks.opened import OpenTask

_MOST_ROWS = 1000
_ORDER = tasks.c.state, tasks.c.rank, tasks.c.key
_RECORD = select(tasks.c.record).where(tasks.c.key == bindparam("key"))
_DEPENDENTS = select(prerequisites.c.task).where(prerequisites.c.after == bindparam("key"))
_SAVE_BOARD = insert(boards).prefix_with("OR REPLACE")


class Shelf:
    def __init__(self, records: Records) -> None:
        self._records = records
        self.store = records.store
        self._open: weakref.WeakValueDictionary[str, OpenTask] = weakref.WeakValueDictionary()
        # Each project's prefix, and its last number.
        self._boards = {r.project: (r.prefix, r.last) for r in self.store.rows(select(boards))}
        self._rank: float | None = None

    def open(self, typed: str) -> OpenTask:
        key = typed.strip().upper()
        opened = self._open.get(key)
        if opened is None or opened.broken:
            if (row := self.store.row(_RECORD, {"key": key})) is None:
                raise NotFound(f'There is no task {key[:40]}. See "farhand task list".')
            opened = self._keep(TaskRecord.FromString(row.record))
        return opened

    def new(self, change: Change, record: TaskRecord) -> OpenTask:
        project = record.detail.task.project
        prefix, last = self._boards.get(project) or (self._new_prefix(project), 0)
        self._boards[project] = prefix, last + 1
        change.add(_SAVE_BOARD, {"project": project, "prefix": prefix, "last": last + 1})
        record.detail.task.key = f"{prefix}-{last + 1}"
        return self._keep(record)

    def detail(self, key: str) -> TaskDetail:
        opened = self.open(key)
        detail = TaskDetail(position=opened.journal.position())
        detail.MergeFrom(opened.detail)
        return detail

    def result(self, opened: OpenTask, number: int) -> TaskResult:
        """0 for the newest."""
        if not (newest := opened.task.result):
            raise NotFound(f"{opened.key} has no result yet.")
        if number in (0, newest):
            return opened.detail.result
        its = (task_results.c.task == opened.key, task_results.c.number == number)
        if row := self.store.row(select(task_results.c.body).where(*its)):
            return TaskResult.FromString(row.body)
        raise NotFound(f"{opened.key} has no result {number}. Its newest is {newest}.")

    def keys(self, *where: ColumnElement[bool], most: int | None = None) -> list[str]:
        """In the board's order, as far as the store has it."""
        query = select(tasks.c.key).where(*where).order_by(*_ORDER).limit(most)
        return [row.key for row in self.store.rows(query)]

    def require(self, change: Change, opened: OpenTask, after: Sequence[OpenTask]) -> None:
        """Set a task's prerequisites."""
        task = opened.task
        if task.after:
            change.add(delete(prerequisites).where(prerequisites.c.task == task.key))
        task.after[:] = [each.key for each in after]
        task.blocked_by[:] = [each.key for each in after if each.task.state != Task.STATE_DONE]
        for key in task.after:
            change.add(insert(prerequisites), {"task": task.key, "after": key})

    def unblock(self, change: Change, done: str) -> None:
        stored = (row.task for row in self.store.rows(_DEPENDENTS, {"key": done}))
        unstored = (key for key, each in [*self._open.items()] if done in each.task.blocked_by)
        for dependent in map(self.open, sorted({*stored, *unstored})):
            if done in dependent.task.blocked_by:
                dependent.task.blocked_by.remove(done)
                dependent.save(change)

    def next_rank(self) -> float:
        """Further from 0 than any other."""
        if self._rank is None:
            ends = (
                select(end(tasks.c.rank)).where(tasks.c.state == state)
                for state in Task.State.values()
                for end in (func.min, func.max)
            )
            self._rank = max(abs(self.store.rows(query)[0][0] or 0) for query in ends)
        self._rank += 1
        return self._rank

    async def page(self, request: ListTasksRequest, project: str = "") -> ListTasksReply:
        """Without a project: of all."""
        return await self.store.read(lambda connection: read_page(connection, request, project))

    def _keep(self, record: TaskRecord) -> OpenTask:
        opened = OpenTask(self._records, record, self.next_rank)
        self._open[opened.key] = opened
        return opened

    def _new_prefix(self, project: str) -> str:
        words = re.findall("[A-Z][A-Z0-9]*", Path(project).name.upper()) or ["TASK"]
        stem = words[0][:8] if len(words) == 1 else "".join(word[0] for word in words[:5])
        taken = {prefix for prefix, _ in self._boards.values()}
        choices = (stem + str(number) * (number > 1) for number in range(1, len(taken) + 2))
        return next(choice for choice in choices if choice not in taken)


def read_page(connection: Connection, request: ListTasksRequest, project: str) -> ListTasksReply:
    limit = min(request.limit or _MOST_ROWS, _MOST_ROWS)
    query = select(tasks.c.row).order_by(*_ORDER).limit(limit + 1)
    if request.states:
        query = query.where(tasks.c.state.in_(set(request.states) & {*Task.State.values()}))
    wanted = {"project": project, "conversation": request.conversation}
    wanted |= {"automation": request.automation, "milestone": request.milestone}
    query = query.where(*(tasks.c[name] == value for name, value in wanted.items() if value))
    if request.page:
        query = query.where(tuple_(*_ORDER) > _after(request.page))
    rows = connection.scalars(query).all()
    reply = ListTasksReply(tasks=map(Task.FromString, rows[:limit]))
    if len(rows) > limit:
        last = reply.tasks[-1]
        reply.next_page = f"{last.state}:{last.rank!r}:{last.key}"
    return reply


def _after(page: str) -> tuple[int, float, str]:
    found = re.fullmatch(r"([0-9]):(-?[0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?):(.*)", page)
    if not (found and math.isfinite(rank := float(found[2]))):
        raise Invalid(BAD_PAGE)
    return int(found[1]), rank, found[3]
