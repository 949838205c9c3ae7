"""Commits an approved result, and nothing else, to the branch that it was approved for."""

import asyncio
import dataclasses
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from farhand_proto.work_pb2 import Task, Verdict
from farhand_server.agents.prompt import prompt
from farhand_server.store.store import Change
from farhand_server.tasks.checking import Checking, failure_for_a_model
from farhand_server.tasks.opened import OpenTask, named
from farhand_server.tasks.reviewing import Reviewing, Subject, findings_for_a_model
from farhand_server.tasks.run import Halt, Run
from farhand_server.tasks.site import Site
from farhand_server.tasks.stages import back_to_work
from farhand_server.threads import wait_out
from farhand_server.workspaces.repository import Conflict, Landing, Wait

# Raises Refusal to hold a commit back.
Guard = Callable[[OpenTask, Landing], Awaitable[None]]

_MOST_TRIES = 5
_IN_THE_MESSAGE = 4000
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@dataclass(frozen=True)
class Delivery:
    run: Run
    site: Site
    checking: Checking
    reviewing: Reviewing
    guards: Sequence[Guard]

    async def deliver(self) -> Landing | None:
        """None if the work has gone back to its worker. Raises Halt."""
        opened, repository = self.run.opened, self.site.worktrees.repository
        record = opened.record
        for _ in range(_MOST_TRIES):
            if not record.HasField("landing"):
                if not (planned := await self._plan()):
                    return None
                for name, value in dataclasses.asdict(planned).items():
                    kept: Any = (
                        record.landing.switches if isinstance(value, bool) else record.landing.words
                    )
                    kept[name] = value
                await opened.commit()
            stored: dict[str, Any] = {**record.landing.words, **record.landing.switches}
            landing = Landing(**stored)
            await wait_out(landed := asyncio.create_task(repository.land(landing)))
            if not landed.exception() and landed.result() is None:
                return landing
            record.ClearField("landing")
            if isinstance(obstacle := landed.result(), Wait):
                raise Halt(Task.STATUS_HELD, obstacle.reason)
        raise Halt(Task.STATUS_HELD, "The branch kept moving. Approve again once it is still.")

    async def _plan(self) -> Landing | None:
        opened = self.run.opened
        detail, result, approval = opened.detail, opened.detail.result, opened.detail.approval
        assert (approval.result, approval.hash) == (result.number, result.hash)
        assert result.base == detail.origin.commit
        self.run.say(f"Delivering to {named(approval.branch)}")
        repository = self.site.worktrees.repository
        await self._check_branch(approval.branch)
        planned = await repository.plan(
            detail.origin, result.tree, approval.branch, message(opened)
        )
        if isinstance(planned, Wait):
            raise Halt(Task.STATUS_HELD, planned.reason)
        if isinstance(planned, Conflict):
            await self._send_back(f"conflicts with it in {', '.join(planned.paths[:5])}")
            return None
        if not planned.commit:
            return planned
        where = f"on-{planned.tip[:10]}"
        if planned.moved and opened.approach.checks:
            await (await self.site.open(where, planned.tip)).reset(planned.proof)
            if not (last := (await self.checking.run(where, planned.proof))[-1]).passed:
                await self._send_back("fails a check with it", failure_for_a_model(last))
                return None
        if against := await self._hold_gates(planned, where):
            await self._send_back("is rejected with it", findings_for_a_model(against))
            return None
        for guard in self.guards:
            await guard(opened, planned)
        self.run.say(f"Delivering to {named(approval.branch)}")
        return planned

    async def _check_branch(self, branch: str) -> None:
        """One that was renamed, or merged and deleted, is not brought back unasked."""
        record, repository = self.run.opened.record, self.site.worktrees.repository
        origin = record.detail.origin
        was_there = branch and origin.head and branch == origin.branch
        if was_there and not (record.remakes_branch or await repository.tip_of(branch)):
            record.remakes_branch = True
            raise Halt(
                Task.STATUS_HELD,
                f"The branch {branch} is gone. Name another with --branch, or approve again to "
                "make it anew.",
            )

    async def _hold_gates(self, planned: Landing, where: str) -> list[Verdict]:
        opened, subject = self.run.opened, Subject(tree=planned.tree, base=planned.tip)
        for stage in opened.approach.stages:
            if stage.gate and not self.reviewing.is_approved(stage, subject):
                del opened.record.round[:]
                self.run.say("Reviewing what would land")
                await (await self.site.open(where, planned.tip)).reset(planned.tree)
                against = await self.reviewing.hold(stage, subject, where)
                if any(each.decision for each in against):
                    return against
                if not self.reviewing.is_approved(stage, subject):
                    raise Halt(Task.STATUS_HELD, "A reviewer gave no verdict on what would land.")
        return []

    async def _send_back(self, what: str, feedback: str = "") -> None:
        opened = self.run.opened
        record, branch = opened.record, named(opened.detail.approval.branch)
        said = f"The work on {branch} as it is now {what}, so this goes back to its worker."
        back_to_work(
            opened, "\n\n".join(filter(None, [prompt("task_moved", branch=branch), feedback]))
        )
        record.catching_up, opened.task.branch = True, opened.detail.approval.branch
        opened.changed(change := Change(), said)
        await opened.commit(change)


async def catch_up(site: Site) -> None:
    """Put the work on its branch's tip, after a delivery has sent it back."""
    opened = site.worktrees.opened
    record, detail = opened.record, opened.detail
    if not record.catching_up:
        return
    worktree = await site.open()
    origin, conflicts = await worktree.update(detail.origin, opened.task.branch)
    detail.origin.CopyFrom(origin)
    record.conflicts[:], record.catching_up = conflicts, False
    if conflicts:
        record.feedback += "\n\n" + prompt("task_conflicts", paths="\n".join(conflicts))
    await opened.commit()


def message(opened: OpenTask) -> str:
    parts = opened.task.title, opened.detail.result.report[:_IN_THE_MESSAGE], f"Task: {opened.key}"
    return printable("\n\n".join(filter(None, parts)))


def printable(text: str) -> str:
    """Git prints a commit's message to a terminal as it is."""
    return _CONTROL.sub("", text)
