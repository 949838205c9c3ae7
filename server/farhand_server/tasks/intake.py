"""Makes tasks: everything is checked first, so that storing one awaits nothing."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from farhand_proto.approaches_pb2 import Approach
from farhand_proto.task_records_pb2 import TaskRecord
from farhand_proto.tasks_pb2 import AddTaskRequest
from farhand_proto.wire import as_text, new_id, now
from farhand_proto.work_pb2 import Brief, Effort, FeedEntry, Task
from farhand_server.agents.records import recent
from farhand_server.conversations.opening import Opening, as_title
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.store import Change
from farhand_server.tasks.approaches import check_amount, checked, solo
from farhand_server.tasks.milestones import Milestones
from farhand_server.tasks.opened import OpenTask
from farhand_server.tasks.queue import Queue
from farhand_server.tasks.runs import Runs, check_ready
from farhand_server.tasks.seating import Seating
from farhand_server.tasks.shelf import Shelf
from farhand_server.tasks.sponsor import Sponsor
from farhand_server.workspaces.repository import pick

LONGEST_WORDS = 64_000
_MOST_CRITERIA = 50
_MOST_AFTER = 100


@dataclass
class Draft:
    record: TaskRecord
    when: AddTaskRequest.When.ValueType
    after: list[str]
    # With WHEN_SOON: the time that the user has to object.
    grace_seconds: float = 0


@dataclass
class Intake:
    shelf: Shelf
    milestones: Milestones
    opening: Opening
    seating: Seating
    runs: Runs
    queue: Queue
    # Fills a team's template, given its name, the project and the task's model.
    teams: Callable[[str, Path, str, Sponsor], Awaitable[Approach]] | None = None
    # Each may change an approach before it is stored.
    amend: list[Callable[[Approach, Path, Sponsor], Awaitable[None]]] = field(default_factory=list)

    async def prepare(self, request: AddTaskRequest, sponsor: Sponsor) -> Draft:
        found = self.opening.project(request.place, sponsor.environment, sponsor.caller)
        if not (project := found.root):
            raise Invalid(f"{found.path} is not a project. Go to the repository that is to change.")
        self.opening.draft(new_id(12), found)  # It must be a place where an agent may work.
        record = TaskRecord()
        detail, task = record.detail, record.detail.task
        detail.brief.CopyFrom(checked_brief(request.brief.outcome, request.brief.criteria))
        task.project, task.repo = str(project), str(await pick(project, request.repo))
        task.model, detail.reasoning = request.model.strip(), request.reasoning.strip().lower()
        task.milestone = self.milestones.spelled(task.project, request.milestone)
        task.conversation = request.conversation[:32]
        detail.yolo, detail.apply = request.yolo, request.apply
        detail.approach.CopyFrom(await self._approach(request, project, sponsor))
        if request.with_record and self.opening.rows.get(task.conversation):
            entries = (await self.seating.roster.get(task.conversation)).history.entries
            record.background = recent(entries) if entries else ""
        if request.build_on:
            self._build_on(record, self.shelf.open(request.build_on))
        begins = request.when in (request.WHEN_SOON, request.WHEN_NOW)
        await self.seating.check_models(detail, sponsor, named_only=not begins)
        return Draft(record, request.when, [*request.after])

    def add(self, change: Change, draft: Draft, sponsor: Sponsor) -> Task:
        caller, detail = sponsor.caller, draft.record.detail
        caller.check()
        after = self.prerequisites(detail.task.project, draft.after)
        if draft.when in (AddTaskRequest.WHEN_NOW, AddTaskRequest.WHEN_SOON):
            self.runs.check_open()
        if draft.when == AddTaskRequest.WHEN_NOW:
            check_ready("It", [each.key for each in after if each.task.state != Task.STATE_DONE])
        self.milestones.ensure(change, detail.task.project, detail.task.milestone)
        opened = self.shelf.new(change, draft.record)
        task, approach = opened.task, opened.approach
        task.title, task.approach = title_of(detail.brief), approach.name[:80]
        task.device, task.fingerprint, task.created = caller.name, caller.fingerprint, now()
        task.allowance.CopyFrom(approach.allowance)
        opened.direct(caller.fingerprint)
        detail.brief.revision, detail.ref = 1, f"refs/farhand/{task.key}-{new_id(6)}/work"
        for seat in approach.seats:
            detail.seats.add(seat=seat.name, model=seat.model, reasoning=seat.reasoning)
        self.shelf.require(change, opened, after)
        note_brief(change, opened, caller.name)
        in_backlog = draft.when == AddTaskRequest.WHEN_BACKLOG
        opened.move(Task.STATE_BACKLOG if in_backlog else Task.STATE_UP_NEXT)
        if draft.when == AddTaskRequest.WHEN_NOW:
            self.runs.start(change, opened, sponsor)
        elif draft.when == AddTaskRequest.WHEN_SOON:
            self.queue.hasten(change, opened, sponsor, draft.grace_seconds)
        opened.save(change)
        return task

    def prerequisites(self, project: str, typed: Iterable[str]) -> list[OpenTask]:
        if len(keys := dict.fromkeys(key.strip().upper() for key in typed)) > _MOST_AFTER:
            raise Invalid(f"A task may have {_MOST_AFTER} prerequisites.")
        found = [*map(self.shelf.open, keys)]
        if other := next((each for each in found if each.task.project != project), None):
            raise Invalid(
                f"{other.key} is a task of {other.task.project}, and not of this project."
            )
        return found

    async def _approach(self, request: AddTaskRequest, project: Path, sponsor: Sponsor) -> Approach:
        approach = Approach()
        if request.team and self.teams:
            approach.CopyFrom(await self.teams(request.team, project, request.model, sponsor))
        elif request.team:
            raise Refusal("This engine has no teams.")
        else:
            approach.CopyFrom(request.approach if request.HasField("approach") else solo())
        settings = self.opening.settings.load(project).sound().settings
        is_implementing = approach.scope == Approach.SCOPE_IMPLEMENT
        projects = settings.project.checks if is_implementing else []
        approach.checks[:] = [*map(as_text, request.checks or approach.checks or projects)]
        if request.HasField("source"):
            approach.source = request.source
        allowance = usual_allowance(self.opening, project)
        for amount in (approach.allowance, request.allowance):
            replace_parts(allowance, amount)
        approach.allowance.CopyFrom(allowance)
        checked(approach)
        for amend in self.amend:
            await amend(approach, project, sponsor)
        return checked(approach)

    def _build_on(self, record: TaskRecord, earlier: OpenTask) -> None:
        detail, result = record.detail, earlier.detail.result
        if earlier.task.repo != detail.task.repo:
            raise Invalid(f"{earlier.key} is a task of another repository, {earlier.task.repo}.")
        if not (earlier.detail.plan or result.changed):
            raise Refusal(f"{earlier.key} has no plan and no changes to build on.")
        record.built_on = earlier.key
        detail.plan, detail.plan_hash = earlier.detail.plan, earlier.detail.plan_hash
        if result.changed and earlier.task.state != Task.STATE_DONE:
            record.seed.base, record.seed.tree = result.base, result.tree


def checked_brief(outcome: str, criteria: Iterable[str]) -> Brief:
    lines = [each for each in map(str.strip, criteria) if each]
    brief = Brief(outcome=as_text(outcome.replace("\r\n", "\n").strip("\ufeff").strip()))
    if not brief.outcome:
        raise Invalid("The brief is empty. Say what the task is to achieve.")
    if len(lines) > _MOST_CRITERIA or len(outcome) + sum(map(len, lines)) > LONGEST_WORDS:
        raise Invalid(
            f"A brief may have {LONGEST_WORDS:,} characters and {_MOST_CRITERIA} criteria."
        )
    brief.criteria.extend(map(as_text, lines))
    return brief


def note_brief(change: Change, opened: OpenTask, device: str) -> int:
    brief = opened.detail.brief
    entry = FeedEntry(kind=FeedEntry.KIND_BRIEF, text=brief.outcome, brief=brief, device=device)
    return opened.note(change, entry)


def usual_allowance(opening: Opening, project: Path) -> Effort:
    usual = opening.settings.load(project).settings.tasks
    return Effort(assignments=usual.assignments, minutes=usual.minutes, usd=usual.usd)


def replace_parts(allowance: Effort, given: Effort) -> None:
    check_amount(given)
    for part in ("assignments", "minutes", "usd", "steps"):
        setattr(allowance, part, getattr(given, part) or getattr(allowance, part))


def title_of(brief: Brief) -> str:
    return as_title(brief.outcome.partition("\n")[0].lstrip("# ") or brief.outcome)
