"""Runs a task's checks and set-up. Each is a turn, judged and sandboxed like any command."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path

from farhand_proto.events_pb2 import STOP_DONE, STOP_INTERRUPTED
from farhand_proto.work_pb2 import Check, Duty, Effort, FeedEntry, Task
from farhand_server.store.store import Change
from farhand_server.tasks.run import Halt, Run
from farhand_server.tasks.seating import Seating

_HEAD, _TAIL = 2000, 8000
_NOT_RUN = ("denied", "refused", "bad call")


@dataclass(frozen=True)
class Commands:
    run: Run
    seating: Seating
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def execute(self, command: str, worktree: Path, tree: str = "") -> Check:
        """Without the tree that it checks, it is a set-up command."""
        async with self._one_at_a_time:
            return await self._execute(command, worktree, tree)

    async def _execute(self, command: str, worktree: Path, tree: str) -> Check:
        run, opened = self.run, self.run.opened
        known, name = opened.record.conversations, f"@checks {worktree.name}"
        duty = Duty(check=True, network=not tree)
        begin = await self.seating.ready(
            opened, run.sponsor, None, worktree, known.get(name, ""), duty
        )
        turns = begin(change := Change(), command, Effort())
        first, opened.detail.checker = turns.history.newest, turns.row.id
        known[name] = turns.row.id
        run.seat(turns, None)
        run.say(f"{'Checking' if tree else 'Setting up'}: {' '.join(command[:200].split())}")
        await opened.commit(change)
        history = (await run.outlast(turns.row.id)).history
        ended, result = history.ended.turn_ended, history.errand_result
        if ended.stop != STOP_DONE:
            status = Task.STATUS_PAUSED if ended.stop == STOP_INTERRUPTED else Task.STATUS_FAILED
            raise Halt(status, ended.error)
        if result.summary in _NOT_RUN:
            raise Halt(Task.STATUS_FAILED, f"This was {result.summary}, and did not run: {command}")
        check = Check(command=command, passed=not result.failed, summary=result.summary, tree=tree)
        check.output, check.seconds = _ends(result.text), ended.seconds
        said = (
            f"{'Check' if tree else 'Set-up'} {'passed' if check.passed else 'failed'}: {command}"
        )
        entry = FeedEntry(kind=FeedEntry.KIND_CHECK, text=said, check=check)
        entry.conversation, entry.first, entry.last = turns.row.id, first, history.newest
        opened.note(change := Change(), entry)
        opened.commit_soon(change)
        return check


def _ends(output: str) -> str:
    if (over := len(output) - _HEAD - _TAIL) <= 0:
        return output
    return f"{output[:_HEAD]}\n[{over:,} characters left out]\n{output[-_TAIL:]}"
