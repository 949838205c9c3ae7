"""A project's board as people see and order it."""

import asyncio
from dataclasses import dataclass, field

from sqlalchemy import Connection, func, select

from farhand_proto import tasks_pb2 as api
from farhand_proto.work_pb2 import Task
from farhand_server.conversations.journal import Journal
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.receipts import Command
from farhand_server.store.schema import tasks
from farhand_server.store.store import Change
from farhand_server.tasks.milestones import read_milestones
from farhand_server.tasks.opened import NOT_BEGUN, OpenTask, state_word
from farhand_server.tasks.queue import Queue
from farhand_server.tasks.shelf import Shelf, read_page

_MOST_IN_A_COLUMN = 200
_LEAST_GAP = 1e-6


@dataclass(frozen=True)
class Board:
    shelf: Shelf
    queue: Queue
    engine_journal: Journal
    # A move reads its neighbours from the store, so it waits until the one before is there.
    _moving: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def show(self, project: str, limit: int = 0) -> api.Board:
        board = api.Board(project=project, at_once=self.queue.at_once(project))
        board.running = project in self.queue.running
        board.position.epoch = self.engine_journal.epoch
        board.position.number = self.engine_journal.durable
        counts = select(tasks.c.state, func.count()).where(tasks.c.project == project)

        def read(connection: Connection) -> api.Board:
            connection.exec_driver_sql("BEGIN")
            found = dict(connection.execute(counts.group_by(tasks.c.state)).tuples().all())
            for state in Task.State.values()[1:]:
                column = board.columns.add(state=state, count=found.get(state, 0))
                if limit and column.count:
                    asked = api.ListTasksRequest(
                        states=[state], limit=min(limit, _MOST_IN_A_COLUMN)
                    )
                    page = read_page(connection, asked, project)
                    column.tasks.extend(page.tasks)
                    column.next_page = page.next_page
            board.milestones.extend(read_milestones(connection, project))
            return board

        return await self.shelf.store.read(read)

    async def move(self, request: api.MoveTaskRequest, command: Command) -> Task:
        if bool(request.before) + bool(request.behind) + request.top > 1:
            raise Invalid("Give one place: before a task, behind one, or the top.")
        async with self._moving:
            await self.shelf.store.commit(Change())
            opened, named = self.shelf.open(request.key), request.before or request.behind
            task, beside = opened.task, self.shelf.open(named).task if named else None
            state = request.to or (beside or task).state
            _check_move(opened, state, beside)
            command.caller.check()
            change, starts_at = Change(), task.starts_at
            if state != task.state:
                opened.changed(change, f"Moved to {state_word(state)}.", command.caller.name)
                opened.stand(Task.STATUS_UNSPECIFIED)
                task.ClearField("outcome")
            opened.move(state)
            opened.direct(command.caller.fingerprint)
            task.starts_at = starts_at * (state == Task.STATE_UP_NEXT)
            if beside or request.top:
                self._place(change, opened, beside, behind=bool(request.behind))
            opened.save(change)
            return await command.commit(change, task)

    def _place(
        self, change: Change, opened: OpenTask, beside: Task | None, *, behind: bool
    ) -> None:
        task, rank = opened.task, tasks.c.rank
        column = (
            tasks.c.project == task.project,
            tasks.c.state == task.state,
            tasks.c.key != task.key,
        )
        low = beside.rank if beside and behind else None
        if beside and not behind:
            low = self.shelf.store.rows(select(func.max(rank)).where(*column, rank < beside.rank))[
                0
            ][0]
        if low is None:
            task.rank = -task.rank
            return
        # Where ranks have come too close, the next few are spread out with it.
        moved = [opened]
        while following := self.shelf.keys(
            *column, rank > (moved[-1].task.rank if moved[1:] else low), most=1
        ):
            after = self.shelf.open(following[0])
            if (high := after.task.rank) - low > _LEAST_GAP * len(moved) ** 2:
                break
            moved.append(after)
        else:
            high = self.shelf.next_rank()
        for index, each in enumerate(moved, 1):
            each.task.rank = low + (high - low) * index / (len(moved) + 1)
        for each in moved[1:]:
            each.save(change)


def _check_move(opened: OpenTask, state: Task.State.ValueType, beside: Task | None) -> None:
    task = opened.task
    if task.state not in (*NOT_BEGUN, Task.STATE_CANCELLED):
        raise Refusal(f"{task.key} is {state_word(task.state)}, so it cannot be moved.")
    if state not in NOT_BEGUN:
        raise Invalid(
            "A task can be moved to backlog or up-next. It reaches the other columns by being "
            "started, approved or stopped."
        )
    if beside and (
        beside.key == task.key or (beside.project, beside.state) != (task.project, state)
    ):
        raise Invalid(f"{beside.key} is not another task in {state_word(state)} of this project.")
