"""Changes what a task is: its brief, prerequisites, checks, milestone, models and allowance."""

from dataclasses import dataclass

from farhand_proto.task_records_pb2 import Guidance
from farhand_proto.tasks_pb2 import EditTaskRequest, TaskDetail
from farhand_proto.work_pb2 import Brief, Effort, Task
from farhand_server.agents.prompt import prompt
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tasks.approaches import check_amount, check_commands, seat_named
from farhand_server.tasks.directing import Directing
from farhand_server.tasks.intake import Intake, checked_brief, note_brief, replace_parts, title_of
from farhand_server.tasks.opened import NOT_BEGUN, OpenTask, state_word
from farhand_server.tasks.runs import Runs
from farhand_server.tasks.shelf import Shelf
from farhand_server.tasks.sponsor import Sponsor


@dataclass(frozen=True)
class Editing:
    shelf: Shelf
    intake: Intake
    directing: Directing
    runs: Runs

    async def edit(self, request: EditTaskRequest, command: Command) -> Task:
        caller, sponsor = command.caller, Sponsor(command.caller, request.environment)
        is_recast = request.HasField("model") or request.HasField("reasoning")
        if is_recast:
            _recast(trial := self.shelf.detail(request.key), request)
            await self.intake.seating.check_models(trial, sponsor)
        opened = self.shelf.open(request.key)
        task, change, said = opened.task, Change(), []
        brief, after = self._check(opened, request)
        if is_recast and task.key in self.runs.live:
            self.runs.check_open()
        caller.check()
        if request.HasField("milestone"):
            name = self.intake.milestones.spelled(task.project, request.milestone)
            self.intake.milestones.ensure(change, task.project, name)
            task.milestone = name
            said.append(f"Its milestone is {name or 'none'}.")
        if request.HasField("after"):
            self.shelf.require(change, opened, after)
            said.append(f"It comes after {', '.join(task.after) or 'nothing'}.")
        if request.HasField("checks"):
            opened.approach.checks[:] = request.checks.words
            said.append(f"Its checks are: {'; '.join(request.checks.words) or 'none'}.")
        if request.allowance != Effort():
            replace_parts(allowance := task.allowance, request.allowance)
            amounts = allowance.assignments, allowance.minutes, allowance.usd
            said.append(
                "Its allowance is {} assignments, {:g} minutes and ${:,.2f}.".format(*amounts)
            )
            if run := self.runs.live.get(task.key):
                run.rewind_clock()
        if is_recast:
            _recast(opened.detail, request)
            words = " ".join(filter(None, [request.model, request.reasoning])) or "the default"
            said.append(f"{request.seat or 'It'} now works with {words}.")
        if said:
            opened.changed(change, " ".join(said), caller.name)
        if brief:
            self._revise(change, opened, brief, command)
        if is_recast and task.key in self.runs.live and task.state == Task.STATE_IN_PROGRESS:
            self.runs.let_go(change, opened, "Another model takes over.")
            self.runs.start(change, opened, sponsor)
        opened.direct(caller.fingerprint)
        opened.save(change)
        return await command.commit(change, task)

    def _check(
        self, opened: OpenTask, request: EditTaskRequest
    ) -> tuple[Brief | None, list[OpenTask]]:
        """Before anything is changed. Returns the brief, if it is new, and the prerequisites."""
        task, old = opened.task, opened.detail.brief
        changing = {field.name for field, _ in request.ListFields()} & _CONTENT
        if task.state == Task.STATE_DONE and changing:
            raise Refusal(f"{task.key} is done. Only its milestone can be changed.")
        if task.state == Task.STATE_IN_REVIEW and "checks" in changing:
            raise Refusal(
                f"{task.key} is in review. Request changes first, and then edit its checks."
            )
        if "after" in changing and (task.state not in NOT_BEGUN or task.worktree):
            raise Refusal(f"{task.key} is {state_word(task.state)}, so its prerequisites stay.")
        check_commands(request.checks.words)
        check_amount(request.allowance)
        after = self.intake.prerequisites(task.project, request.after.words)
        if cycle := self._cycle(task.key, [each.key for each in after]):
            raise Invalid(f"That would make a cycle: {' after '.join(cycle)}.")
        brief = checked_brief(
            request.outcome if request.HasField("outcome") else old.outcome,
            request.criteria.words if request.HasField("criteria") else old.criteria,
        )
        return None if (brief.outcome, brief.criteria) == (
            old.outcome,
            old.criteria,
        ) else brief, after

    def _revise(self, change: Change, opened: OpenTask, brief: Brief, command: Command) -> None:
        brief.revision = opened.detail.brief.revision + 1
        opened.detail.brief.CopyFrom(brief)
        opened.task.title = title_of(brief)
        number = note_brief(change, opened, command.caller.name)
        if opened.task.used.assignments:
            guidance = Guidance(entry=number, text=prompt("task_revised"))
            self.directing.guide(change, opened, guidance, command.caller)

    def _cycle(self, key: str, after: list[str]) -> list[str]:
        """The way from a task back to itself, if these prerequisites would make one."""
        came_from, waiting = dict.fromkeys(after, key), list(after)
        while waiting and key not in came_from:
            reached = self.shelf.open(waiting.pop()).task
            new = [each for each in reached.blocked_by if each not in came_from]
            came_from |= dict.fromkeys(new, reached.key)
            waiting += new
        if key not in came_from:
            return []
        way = [key, came_from[key]]
        while way[-1] != key:
            way.append(came_from[way[-1]])
        return way[::-1]


_CONTENT = {"outcome", "criteria", "after", "checks", "model", "reasoning", "allowance"}


def _recast(detail: TaskDetail, request: EditTaskRequest) -> None:
    seat = seat_named(detail.approach, request.seat.strip().lower()) if request.seat else None
    if request.HasField("model"):
        (seat or detail.task).model = request.model.strip()
    if request.HasField("reasoning"):
        (seat or detail).reasoning = request.reasoning.strip().lower()
