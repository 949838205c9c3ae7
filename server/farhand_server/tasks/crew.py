"""Takes assignments from their first word to their reports: side by side, and those they assign."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from farhand_proto import events_pb2 as pb
from farhand_proto.approaches_pb2 import Approach, Stage
from farhand_proto.task_records_pb2 import Assignment
from farhand_proto.tasks_pb2 import SeatReceipt
from farhand_proto.wire import new_id, now
from farhand_proto.words import count
from farhand_proto.work_pb2 import Effort, FeedEntry, Task
from farhand_server.agents.prompt import prompt
from farhand_server.store.store import Change
from farhand_server.tasks import telling
from farhand_server.tasks.approaches import seat_named, stage_named
from farhand_server.tasks.booking import book, cost_of
from farhand_server.tasks.duties import duty_of, is_lone
from farhand_server.tasks.run import Halt, Run, ran_out
from farhand_server.tasks.seating import Seating
from farhand_server.tasks.showing import diff_for_a_model, judged_base
from farhand_server.tasks.site import OWN, Site
from farhand_server.tasks.speaking import may_write

_USUALLY_AT_ONCE = 2
_PROGRAMS = ("claude", "codex")


class Crew:
    def __init__(self, run: Run, seating: Seating, site: Site) -> None:
        self._run, self._opened, self._approach = run, run.opened, run.opened.approach
        self._seating = seating
        self._site = site
        self._room = asyncio.Semaphore(self._approach.at_once or _USUALLY_AT_ONCE)
        self._chairs: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._at_once = 1

    async def work(self, assignments: Sequence[Assignment], where: str = OWN) -> None:
        """Until each has ended. One that cannot go on lets the others finish first."""
        if len(assignments) == 1:
            await self._one(assignments[0], where)
            return
        # All are ready before any begins, so that they get room in the order of their seats.
        places = [await self._place(assignment, where) for assignment in assignments]
        self._at_once = min(len(assignments), self._approach.at_once or _USUALLY_AT_ONCE)
        outcomes = await asyncio.gather(
            *map(self._one, assignments, places), return_exceptions=True
        )
        self._at_once = 1
        for failure in filter(None, outcomes):
            raise failure

    async def merge(self, assignments: Sequence[Assignment], where: str = OWN) -> list[str]:
        """Bring back the work of those that had worktrees of their own. Returns the conflicts."""
        record, conflicts = self._opened.record, []
        for assignment in assignments:
            if assignment.base and not assignment.merged:
                tree = await (await self._site.open(assignment.seat)).tree()
                conflicts += await (await self._site.open(where)).merge(assignment.base, tree)
                record.conflicts[:] = sorted({*record.conflicts, *conflicts})
                assignment.merged = True
                await self._opened.commit()
        return conflicts

    async def _place(self, assignment: Assignment, where: str) -> str:
        """Beside others, a writer has a worktree of its own."""
        if not may_write(self._approach, assignment):
            return where
        own = await self._site.open(assignment.seat)
        if not assignment.base:
            await own.reset(tree := await (await self._site.open(where)).tree())
            assignment.base = tree
        return assignment.seat

    async def _one(self, assignment: Assignment, where: str) -> None:
        while not assignment.ended or assignment.parts:
            if assignment.ended:
                await self.work(assignment.parts, where)
                conflicts = await self.merge(assignment.parts, where)
                seats = ", ".join(part.seat for part in assignment.parts)
                assignment.text = prompt("task_back", seats=seats)
                if conflicts:
                    assignment.text += "\n\n" + prompt("task_conflicts", paths="\n".join(conflicts))
                assignment.ended = assignment.begun = False
                del assignment.parts[:]
                continue
            async with self._chairs[assignment.seat], self._room:
                if not assignment.conversation:
                    await self._begin(assignment, where)
                await self._finish(assignment, where)

    async def _begin(self, assignment: Assignment, where: str) -> None:
        run, opened, approach = self._run, self._opened, self._approach
        self._check_allowance(assignment)
        duty = duty_of(approach, assignment, is_automated=bool(opened.task.automation))
        path = self._site.worktrees.path(where)
        diff = await self._look(assignment, where) if duty.read_only else ""
        known, name = opened.record.conversations, f"{assignment.seat} {path.name}"
        is_afresh = stage_named(approach, assignment.stage).gate and not assignment.begun
        conversation = "" if is_afresh else known.get(name, "")
        seat = seat_named(approach, assignment.seat)
        conversation = known[name] = conversation or new_id(12)
        begin = await self._seating.ready(opened, run.sponsor, seat, path, conversation, duty)
        self._check_allowance(assignment)
        task, receipt, change = opened.task, opened.receipt(seat.name), Change()
        text = telling.assigning(opened, assignment, conversation, diff)
        left = (task.allowance.usd - task.used.usd) / self._at_once if run.is_bounded else 0
        steps = max(0, task.allowance.steps - task.used.steps) * run.is_bounded
        turns = begin(change, text, Effort(usd=left, steps=steps))
        assert turns.history.turn
        started = turns.history.turn.started
        assignment.conversation, assignment.first = conversation, turns.history.turn.number - 2
        assignment.share = left if started.allowance.usd == left else 0
        telling.carry(opened, assignment, conversation, assignment.first + 1)
        for used in (task.used, receipt.used):
            used.assignments += not assignment.begun
        assignment.begun, assignment.text = True, prompt("task_go_on")
        provider = started.model.partition("/")[0]
        receipt.agent = provider if provider in _PROGRAMS else "farhand"
        receipt.state, receipt.first = SeatReceipt.STATE_WORKING, assignment.first
        receipt.model, receipt.reasoning = started.model, started.reasoning
        entry = FeedEntry(kind=FeedEntry.KIND_ASSIGNED, seat=seat.name, text=text)
        entry.first, entry.conversation = assignment.first, conversation
        receipt.conversation = conversation
        opened.note(change, entry)
        run.seat(turns, assignment)
        await opened.commit(change)

    async def _finish(self, assignment: Assignment, where: str) -> None:
        turns = await self._run.outlast(assignment.conversation)
        ended = book(change := Change(), self._opened, assignment, turns)
        self._opened.commit_soon(change)
        if not may_write(self._approach, assignment):
            await self._check_unchanged(assignment, where)
        is_spent = ended.stop == pb.STOP_BUDGET and 0 < assignment.share <= cost_of(turns.history)
        if assignment.ended or is_spent:
            return
        if ended.stop == pb.STOP_TURN_CAP:
            self._check_allowance(assignment)
        status = Task.STATUS_PAUSED if ended.stop == pb.STOP_INTERRUPTED else Task.STATUS_FAILED
        raise Halt(status, ended.error)

    def _check_allowance(self, assignment: Assignment) -> None:
        task = self._opened.task
        allowance, used = task.allowance, task.used
        if not self._run.is_bounded:
            return
        if used.usd >= allowance.usd:
            raise ran_out(task, f"${allowance.usd:,.2f}")
        if 0 < allowance.steps <= used.steps:
            raise ran_out(task, count(allowance.steps, "step"))
        if used.assignments >= allowance.assignments + assignment.begun:
            raise ran_out(task, count(allowance.assignments, "assignment"))

    async def _look(self, assignment: Assignment, where: str) -> str:
        """Note the tree that a reader finds. Returns the changes, if it is there to judge them."""
        worktree, opened = await self._site.open(where), self._opened
        if assignment.begun or assignment.kind != Stage.KIND_REVIEW or not assignment.tree:
            assignment.tree = await worktree.tree()
        verdict = assignment.verdict
        if assignment.kind == Stage.KIND_REVIEW and not verdict.plan:
            verdict.tree = assignment.tree
        elif self._approach.scope != Approach.SCOPE_REVIEW or is_lone(self._approach):
            return ""
        base = verdict.base if verdict.tree else judged_base(opened)
        return await diff_for_a_model(self._site.worktrees.repository, base, assignment.tree)

    async def _check_unchanged(self, assignment: Assignment, where: str) -> None:
        worktrees, opened = self._site.worktrees, self._opened
        if (tree := await worktrees.of(where).tree()) == assignment.tree:
            return
        ref = worktrees.ref(f"unasked-{now()}")
        await worktrees.repository.keep(ref, tree, opened.detail.origin.commit)
        await worktrees.of(where).reset(assignment.tree)
        assignment.ended = assignment.reported = False
        assignment.verdict.ClearField("decision")
        raise Halt(
            Task.STATUS_FAILED,
            f"Files changed while {assignment.seat} could only read. They are as they were again, "
            f"and {ref} has the change.",
        )
