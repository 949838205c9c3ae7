"""Each automation's entries: its queued events, the causes that it has taken, and their tasks."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, func, insert, select, update

from farhand_proto.automations_pb2 import Automation, AutomationRecord, AutomationRun
from farhand_proto.wire import now
from farhand_proto.work_pb2 import Task
from farhand_server.automations.quoting import Cause
from farhand_server.store.schema import automation_runs as runs
from farhand_server.store.schema import tasks
from farhand_server.store.store import Change, Store

_OPEN = (Task.STATE_IN_PROGRESS, Task.STATE_IN_REVIEW)
_FINISHED = (Task.STATE_IN_REVIEW, Task.STATE_DONE)
# One that has failed, run out or been interrupted is at rest, and may never go on.
_UNDER_WAY = (Task.STATUS_RUNNING, Task.STATUS_ASKING, Task.STATUS_PAUSED)
_IS_QUEUED = runs.c.state == AutomationRun.STATE_QUEUED
_ADD = insert(runs)


class History:
    def __init__(self, store: Store) -> None:
        self._store = store

    def queue(self, change: Change, record: AutomationRecord, cause: Cause) -> None:
        record.automation.queued += 1
        self._add(change, record, AutomationRun.STATE_QUEUED, cause, payload=cause.quote)

    def started(self, change: Change, record: AutomationRecord, cause: Cause, key: str) -> None:
        self._add(change, record, AutomationRun.STATE_STARTED, cause, task=key)

    def refused(self, change: Change, record: AutomationRecord, problem: str) -> None:
        self._add(change, record, AutomationRun.STATE_REFUSED, Cause(None, problem))

    def first_queued(self, name: str) -> tuple[int, Cause] | None:
        query = select(runs).where(runs.c.automation == name, _IS_QUEUED).order_by(runs.c.number)
        row = self._store.row(query.limit(1))
        return (row.number, Cause(row.cause, row.text, row.payload)) if row else None

    def dequeue(self, change: Change, record: AutomationRecord, number: int, key: str) -> None:
        record.automation.queued -= 1
        entry = update(runs).where(
            runs.c.automation == record.automation.id, runs.c.number == number
        )
        change.add(entry.values(state=AutomationRun.STATE_STARTED, task=key, payload=None))

    def drop_queued(self, change: Change, name: str) -> None:
        """They never ran, so their senders may deliver them again."""
        queued = update(runs).where(runs.c.automation == name, _IS_QUEUED)
        change.add(queued.values(state=AutomationRun.STATE_DROPPED, payload=None, cause=None))

    def forget(self, change: Change, name: str) -> None:
        change.add(delete(runs).where(runs.c.automation == name))

    def has_taken(self, name: str, cause: Cause) -> bool:
        query = select(runs.c.number).where(runs.c.automation == name, runs.c.cause == cause.id)
        return bool(cause.id and self._store.row(query))

    async def taken(self, name: str) -> set[str]:
        query = select(runs.c.cause).where(runs.c.automation == name, runs.c.cause.is_not(None))
        return await self._store.read(lambda connection: set(connection.scalars(query)))

    def open_runs(self, name: str) -> tuple[int, list[str]]:
        """How many are neither done nor cancelled, and the keys of those that are under way."""
        query = select(tasks.c.key, tasks.c.status).where(
            tasks.c.automation == name, tasks.c.state.in_(_OPEN)
        )
        rows = self._store.rows(query)
        return len(rows), [row.key for row in rows if row.status in _UNDER_WAY]

    def interrupted(self) -> list[str]:
        query = select(tasks.c.key).where(
            tasks.c.state == Task.STATE_IN_PROGRESS,
            tasks.c.status == Task.STATUS_INTERRUPTED,
            tasks.c.automation != "",
        )
        return [row.key for row in self._store.rows(query)]

    async def count(self, rows: Sequence[Automation]) -> None:
        """Fill in what their tasks tell."""
        by_id = {row.id: row for row in rows}
        group = (tasks.c.automation, tasks.c.state, tasks.c.status)
        query = select(*group, func.count(), func.max(tasks.c.key))
        query = query.where(tasks.c.automation.in_(by_id)).group_by(*group)
        counts = await self._store.read(lambda connection: connection.execute(query).all())
        for name, state, status, many, key in counts:
            row = by_id[name]
            row.started += many
            row.finished += many * (state in _FINISHED)
            row.open += many * (state in _OPEN)
            row.current = key if state in _OPEN and status in _UNDER_WAY else row.current

    async def newest(self, name: str, limit: int, before: int) -> list[AutomationRun]:
        query = select(runs.c.number, runs.c.state, runs.c.time, runs.c.text, tasks.c.row)
        query = query.outerjoin(tasks, tasks.c.key == runs.c.task).where(runs.c.automation == name)
        query = query.where(runs.c.number < before) if before else query

        def read(connection: Connection) -> list[AutomationRun]:
            found = connection.execute(query.order_by(runs.c.number.desc()).limit(limit))
            return [
                AutomationRun(
                    number=number,
                    state=state,
                    time=time,
                    text=text,
                    task=Task.FromString(task) if task else None,
                )
                for number, state, time, text, task in found
            ]

        return await self._store.read(read)

    def _add(
        self, change: Change, record: AutomationRecord, state: int, cause: Cause, **more: str
    ) -> None:
        record.entries += 1
        entry = {"automation": record.automation.id, "number": record.entries, "state": state}
        change.add(_ADD, {**entry, "time": now(), "text": cause.text, "cause": cause.id, **more})
