"""The one runner: takes a task through its approach's stages, from wherever its record stands."""

from dataclasses import dataclass

from farhand_proto.approaches_pb2 import Approach, Stage
from farhand_proto.events_pb2 import Question
from farhand_proto.work_pb2 import Task
from farhand_server.agents.prompt import prompt
from farhand_server.tasks.approaches import (
    WORKING,
    back_from,
    is_about_the_plan,
    writers,
    writing_stage,
)
from farhand_server.tasks.checking import Checking, failure_for_a_model
from farhand_server.tasks.crew import Crew
from farhand_server.tasks.duties import is_lone
from farhand_server.tasks.opened import OpenTask
from farhand_server.tasks.reviewing import Reviewing, Subject, findings_for_a_model
from farhand_server.tasks.run import Ask, Run
from farhand_server.tasks.showing import judged_base
from farhand_server.tasks.site import Site
from farhand_server.tasks.telling import digest

_SHOWN = 12_000
_AUTHORS = (*WORKING, Stage.KIND_PLAN)


@dataclass(frozen=True)
class Stages:
    run: Run
    site: Site
    crew: Crew
    checking: Checking
    reviewing: Reviewing

    async def go_through(self) -> str:
        """Returns the tree that has passed them all. Raises Halt or Ask."""
        opened = self.run.opened
        await self.checking.tidy()
        while True:
            index, stages = opened.detail.stage, opened.approach.stages
            if await self._has_markers():
                continue
            if index >= len(stages):
                if tree := await self._close():
                    return tree
            elif (stage := stages[index]).kind == Stage.KIND_CHECK:
                await self._check(index)
            elif stage.kind == Stage.KIND_CHECKPOINT:
                await self._checkpoint(index)
            elif stage.kind == Stage.KIND_REVIEW:
                await self._review(index)
            else:
                await self._work(stage)

    async def _work(self, stage: Stage) -> None:
        opened = self.run.opened
        record, approach = opened.record, opened.approach
        if not record.round:
            seats = stage.seats[:1] if stage.kind == Stage.KIND_SUPERVISE else stage.seats
            if record.feedback and stage.kind == Stage.KIND_WORK:  # Two would mend it in two ways.
                seats = writers(approach, stage)[:1] or seats
            plans = prompt("task_write_plan") * (stage.kind == Stage.KIND_PLAN)
            text = record.feedback or f"{plans}\n\n{stage.instruction}".strip()
            for seat in seats:
                record.round.add(seat=seat, text=text, stage=stage.name, kind=stage.kind)
            record.feedback = ""
        self.run.say("Working" if len(approach.seats) == 1 else f"Stage {stage.name}")
        await self.crew.work(record.round)
        silent = next((each for each in record.round if not each.reported), None)
        if silent and not is_lone(approach):
            text = (
                f"In {opened.key}, {silent.seat} ended its turn without a report. Hand off anyway?"
            )
            text += f"\n\nIt last said:\n{silent.report[:_SHOWN]}" * bool(silent.report)
            choices = ["accept", "retry"]
            raise Ask(Question(kind="handoff", text=text, choices=choices, worded=["retry"]))
        conflicts = await self.crew.merge(record.round)
        reports = [f"{each.seat}:\n{each.report}" for each in record.round]
        record.report = record.round[0].report if len(reports) == 1 else "\n\n".join(reports)
        if stage.kind == Stage.KIND_PLAN:
            opened.detail.plan, opened.detail.plan_hash = record.report, digest(record.report)
        go_on(opened)
        if conflicts:
            back_to_work(opened, prompt("task_conflicts", paths="\n".join(conflicts)))

    async def _check(self, index: int) -> None:
        opened = self.run.opened
        _, failed = await self.checking.settle()
        if failed and (back := back_from(opened.approach, index)) is not None:
            go_back(opened, back, failure_for_a_model(failed))
        else:
            go_on(opened)

    async def _checkpoint(self, index: int) -> None:
        opened = self.run.opened
        stage, subject = opened.approach.stages[index], await self._subject(index)
        if opened.record.passed.get(stage.name) == str(subject):
            go_on(opened)
            return
        shown = opened.detail.plan if subject.plan else opened.record.report
        lead = f"{opened.key} waits at the checkpoint {stage.name}. {stage.instruction}".strip()
        question = Question(kind="checkpoint", text=f"{lead}\n\n{shown}", choices=["approve"])
        if back_from(opened.approach, index) is not None:
            question.choices.append("request-changes")
            question.worded.append("request-changes")
        raise Ask(question, str(subject))

    async def _review(self, index: int) -> None:
        opened = self.run.opened
        stage, subject = opened.approach.stages[index], await self._subject(index)
        if opened.record.round or not self.reviewing.is_passed(stage, subject):
            self.run.say(f"Stage {stage.name}")
            against = await self.reviewing.hold(stage, subject)
            if against and (back := back_from(opened.approach, index)) is not None:
                self.reviewing.weigh(index, subject, against)
                go_back(opened, back, findings_for_a_model(against))
                return
        opened.record.rejections.pop(stage.name, None)
        go_on(opened)

    async def _close(self) -> str:
        """The finished tree, or "" if the work has gone back for what has changed since."""
        opened = self.run.opened
        record, approach = opened.record, opened.approach
        if approach.scope == Approach.SCOPE_IMPLEMENT:
            tree, failed = await self.checking.settle()
            if failed:
                back_to_work(opened, failure_for_a_model(failed))
                return ""
        else:
            tree = await (await self.site.open()).tree()
        if (unread := self._unread_guidance()) is not None:
            go_back(opened, unread, prompt("task_go_on"))
            return ""
        for index, stage in enumerate(approach.stages):
            if stage.kind == Stage.KIND_REVIEW and back_from(approach, index) is not None:
                subject = self.reviewing.subject(index, tree, judged_base(opened))
                if not self.reviewing.is_passed(stage, subject):
                    opened.detail.stage, record.closing = index, True
                    return ""
        return tree

    def _unread_guidance(self) -> int | None:
        """The last stage of work, if a person has said something that no seat has read."""
        opened = self.run.opened
        unread = [g for g in opened.record.guidance if not (g.delivered or g.author)]
        working = [i for i, stage in enumerate(opened.approach.stages) if stage.kind in _AUTHORS]
        if not (unread and working):
            return None
        for guidance in unread:  # Its seat may have no more to do.
            guidance.seat = ""
        writing = writing_stage(opened.approach)
        return working[-1] if writing is None else writing

    async def _has_markers(self) -> bool:
        """Send the work back if a merge's conflict markers are still in it."""
        opened = self.run.opened
        record = opened.record
        can_mend = writing_stage(opened.approach, opened.detail.stage) is not None
        if not (record.conflicts and can_mend) or record.round or record.feedback:
            return False
        record.conflicts[:] = await (await self.site.open()).unresolved([*record.conflicts])
        if record.conflicts:
            back_to_work(opened, prompt("task_conflicts", paths="\n".join(record.conflicts)))
        return bool(record.conflicts)

    async def _subject(self, index: int) -> Subject:
        is_of_files = not is_about_the_plan(self.run.opened.approach, index)
        tree = await (await self.site.open()).tree() if is_of_files else ""
        return self.reviewing.subject(index, tree, judged_base(self.run.opened))


def go_on(opened: OpenTask) -> None:
    detail = opened.detail
    detail.stage = len(opened.approach.stages) if opened.record.closing else detail.stage + 1
    del opened.record.round[:]


def go_back(opened: OpenTask, index: int, feedback: str) -> None:
    """Whatever a person had approved is no longer what will be delivered."""
    opened.detail.stage, opened.record.feedback, opened.record.closing = index, feedback, False
    opened.detail.ClearField("approval")
    opened.task.ClearField("outcome")
    if opened.task.state != Task.STATE_IN_PROGRESS:
        opened.move(Task.STATE_IN_PROGRESS)
    del opened.record.round[:]


def back_to_work(opened: OpenTask, feedback: str) -> None:
    index = writing_stage(opened.approach, opened.detail.stage)
    assert index is not None
    go_back(opened, index, feedback)
