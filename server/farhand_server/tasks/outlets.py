"""Where a task's work goes beside its branch: a diff, a push, a pull request, a ref."""

import functools
import re
from dataclasses import dataclass

from sqlalchemy import Connection, select

from farhand_proto import tasks_pb2 as api
from farhand_proto.approaches_pb2 import Origin
from farhand_proto.words import count
from farhand_proto.work_pb2 import FeedEntry, Task
from farhand_server.caller import Caller
from farhand_server.errors import BAD_PAGE, Invalid, Refusal
from farhand_server.store.receipts import Command
from farhand_server.store.schema import tasks
from farhand_server.store.store import Change
from farhand_server.tasks.course import Course
from farhand_server.tasks.delivery import printable
from farhand_server.tasks.opened import ENDED, OpenTask
from farhand_server.tasks.results import summary
from farhand_server.tasks.runs import Runs
from farhand_server.tasks.shelf import Shelf
from farhand_server.tasks.site import OWN
from farhand_server.tasks.sponsor import Sponsor

_HAS_A_RESULT = (Task.STATE_IN_REVIEW, Task.STATE_DONE)


@dataclass(frozen=True)
class Outlets:
    shelf: Shelf
    course: Course
    runs: Runs

    async def diff(self, request: api.TaskDiffRequest, caller: Caller) -> api.TaskDiffReply:
        opened = self.shelf.open(request.key)
        worktrees = await self.course.worktrees(opened, Sponsor(caller))
        # A later page of the work so far names the tree that the first one showed.
        tree, _, page = request.page.partition(" ")
        result = api.TaskResult(base=opened.detail.origin.commit, tree=tree)
        if request.result or opened.task.state in _HAS_A_RESULT:
            result.CopyFrom(self.shelf.result(opened, request.result))
        elif not opened.record.worktrees.get(OWN):
            raise Refusal(f"{opened.key} has no work to show yet.")
        elif not tree:
            is_there = worktrees.path().is_dir()
            result.tree = await worktrees.of().tree() if is_there else opened.detail.ref
        elif tree != opened.detail.ref and not re.fullmatch("[0-9a-f]{40,64}", tree):
            raise Invalid(BAD_PAGE)
        diff = await worktrees.repository.diff(result.base, result.tree, page)
        result.changed = diff.changed
        next_page = diff.next_page and f"{result.tree} {diff.next_page}"
        return api.TaskDiffReply(result=result, files=diff.files, next_page=next_page)

    async def publish(self, request: api.PublishRequest, command: Command) -> api.PublishReply:
        opened, caller = self.shelf.open(request.key), command.caller
        task, reply = opened.task, api.PublishReply()
        worktrees = await self.course.worktrees(opened, Sponsor(caller, request.environment))
        caller.check()
        if request.pull_request:
            result = self.shelf.result(opened, request.result)
            _check_whole(opened, result)
            origin = Origin()
            origin.CopyFrom(opened.detail.origin)
            title = printable(task.title)
            body = printable(f"{result.report}\n\n{summary(opened)}".strip())
            reply.url = await worktrees.repository.pull_request(
                origin, result.tree, f"farhand/{task.key}", title, body, draft=request.draft
            )
            reply.text = f"Opened a pull request for result {result.number}: {reply.url}"
        elif not task.commit:
            raise Refusal(
                f"{task.key} has not been committed. Approve it first, or open a pull request."
            )
        else:
            reply.text = await worktrees.repository.push(task.branch)
        entry = FeedEntry(kind=FeedEntry.KIND_DELIVERED, text=reply.text, device=caller.name)
        self.shelf.open(task.key).note(change := Change(), entry)
        return await command.commit(change, reply)

    async def clean(self, project: str, command: Command) -> api.CleanReply:
        reply, sponsor = api.CleanReply(), Sponsor(command.caller)

        async def remove(key: str) -> None:
            opened = self.shelf.open(key)
            if opened.task.state in ENDED:
                await (await self.course.worktrees(opened, sponsor)).remove()
                opened.task.worktree, reply.saved[key] = "", opened.detail.ref
                await opened.commit()

        def read(connection: Connection) -> list[str]:
            its = tasks.c.project == project, tasks.c.state.in_(ENDED)
            rows = map(Task.FromString, connection.scalars(select(tasks.c.row).where(*its)))
            return [task.key for task in rows if task.worktree]

        left = []
        for key in await self.shelf.store.read(read):
            try:
                await self.runs.then(key, functools.partial(remove, key))
            except Refusal as refusal:
                left.append(f"{self.shelf.open(key).task.worktree} stays. {refusal}")
        if left:
            raise Refusal("\n".join([f"Removed {count(len(reply.saved), 'worktree')}.", *left]))
        return await command.commit(Change(), reply)


def _check_whole(opened: OpenTask, result: api.TaskResult) -> None:
    if result.number != opened.task.result or opened.task.state not in _HAS_A_RESULT:
        raise Refusal(f"Result {result.number} of {opened.key} is no longer what it has come to.")
    if not result.changed:
        raise Refusal(f"Result {result.number} of {opened.key} changes no file.")
