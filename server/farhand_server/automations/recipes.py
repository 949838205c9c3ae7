"""Freezes what an automation's runs do, and makes the draft of a run from that."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.approaches_pb2 import SOURCE_COMMITTED
from farhand_proto.automations_pb2 import AutomationRecord, EditAutomationRequest, Recipe, Trigger
from farhand_proto.tasks_pb2 import AddTaskRequest
from farhand_proto.work_pb2 import Task
from farhand_server.agents.meter import Meter
from farhand_server.automations.quoting import Cause
from farhand_server.conversations.supplies import Supplies
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.ledger import Spender
from farhand_server.tasks.intake import Draft, Intake
from farhand_server.tasks.sponsor import Sponsor
from farhand_server.teams.adjusting import seats_named

# A task's brief has 64,000 characters, and the rest is for a quoted event.
_LONGEST_BRIEF = 23_000


class Outdated(Refusal):
    """A run would have other commands than those that were reviewed."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__("The project's set-up or check commands have changed since its review.")
        self.recipe = recipe


@dataclass(frozen=True)
class Recipes:
    intake: Intake
    supplies: Supplies

    def work_of_task(self, key: str, *, yolo: bool) -> AddTaskRequest:
        record = self.intake.shelf.open(key).record
        detail, task = record.detail, record.detail.task
        if task.automation:
            raise Refusal(f"{task.key} is a run of the automation {task.automation}. Edit that.")
        self._check_delivered(task.key, task.blocked_by)
        recipe = Recipe(brief=detail.brief, approach=detail.approach, repo=task.repo, yolo=yolo)
        work = work_of(task.project, recipe)
        work.model, work.reasoning = task.model, detail.reasoning
        work.allowance.CopyFrom(task.allowance)
        self.stand_alone(work, task.key, record.built_on)
        return work

    def stand_alone(self, work: AddTaskRequest, name: str, built_on: str) -> None:
        """An earlier task's plan goes into the brief. Its changes must have been delivered."""
        if not built_on:
            return
        earlier = self.intake.shelf.detail(built_on)
        if earlier.result.changed:
            self._check_delivered(name, [earlier.task.key])
        elif earlier.plan:
            work.brief.outcome += f"\n\nFollow this plan:\n{earlier.plan}"

    def _check_delivered(self, name: str, earlier: Iterable[str]) -> None:
        for key in earlier:
            if self.intake.shelf.detail(key).task.state != Task.STATE_DONE:
                raise Refusal(
                    f"{name} depends on the work of {key}, which is not delivered, and each run "
                    f"starts from what is committed. Deliver {key} first."
                )

    def edited(
        self, record: AutomationRecord, edit: EditAutomationRequest
    ) -> AddTaskRequest | None:
        """None if the edit leaves the recipe alone."""
        before = work_of(project := record.automation.project, record.recipe)
        yolo = edit.yolo if edit.HasField("yolo") else record.recipe.yolo
        work = work_of(project, record.recipe)
        if edit.task:
            work = self.work_of_task(edit.task, yolo=yolo)
            if work.place.workspace != project:
                raise Refusal(f"{edit.task} is a task of another project than {project}.")
        work.yolo, work.brief.outcome = yolo, edit.outcome or work.brief.outcome
        if edit.HasField("criteria"):
            work.brief.criteria[:] = edit.criteria.words
        if edit.HasField("checks"):
            work.approach.checks[:] = edit.checks.words
        if edit.HasField("allowance"):
            work.allowance.MergeFrom(edit.allowance)
        for seat in seats_named(work.approach, edit.seat):
            seat.model = edit.model.strip() or seat.model
            seat.reasoning = edit.reasoning.strip().lower() or seat.reasoning
        return None if work == before else work

    async def freeze(self, work: AddTaskRequest, sponsor: Sponsor) -> tuple[str, Recipe]:
        """The project, and a recipe that leaves nothing to the settings."""
        work.source, work.when = SOURCE_COMMITTED, AddTaskRequest.WHEN_NOW
        detail = (await self.intake.prepare(work, sponsor)).record.detail
        if len(detail.brief.outcome) + sum(map(len, detail.brief.criteria)) > _LONGEST_BRIEF:
            raise Invalid(f"An automation's brief has at most {_LONGEST_BRIEF:,} characters.")
        task = detail.task
        settings = self.supplies.settings.load(Path(task.project)).settings
        recipe = Recipe(
            brief=detail.brief, approach=detail.approach, repo=task.repo, yolo=work.yolo
        )
        recipe.brief.revision, recipe.approach.source = 0, SOURCE_COMMITTED
        recipe.setup.extend(settings.project.setup)
        for seat in recipe.approach.seats:
            means = await self.intake.seating.means(detail, seat, sponsor)
            seat.model, seat.reasoning = means.model, means.effort or "auto"
        return task.project, recipe

    async def draft(self, record: AutomationRecord, cause: Cause, sponsor: Sponsor) -> Draft:
        """Checks the project, its commands, the providers and the limits, as they are now."""
        row, recipe = record.automation, record.recipe
        work = work_of(row.project, recipe)
        work.brief.outcome += cause.quote
        draft = await self.intake.prepare(work, sponsor)
        draft.record.detail.task.automation = row.id
        draft.record.fingerprints.extend(record.trusted)  # Revoking any of them stops the run.
        loaded = self.supplies.settings.load(Path(row.project)).sound()
        (now_is := Recipe()).CopyFrom(recipe)
        now_is.setup[:] = loaded.settings.project.setup
        now_is.approach.checks[:] = draft.record.detail.approach.checks
        if now_is != recipe:
            raise Outdated(now_is)
        for seat in {seat.model: seat for seat in recipe.approach.seats}.values():
            means = await self.intake.seating.means(draft.record.detail, seat, sponsor)
            if means.provider:
                spender = Spender("", row.project, seat.model)
                Meter(self.supplies.ledger, spender, lambda: loaded).check(means.provider)
        return draft


def work_of(project: str, recipe: Recipe) -> AddTaskRequest:
    work = AddTaskRequest(brief=recipe.brief, approach=recipe.approach, repo=recipe.repo)
    work.place.workspace, work.yolo, work.when = project, recipe.yolo, AddTaskRequest.WHEN_NOW
    work.model = work.approach.seats[0].model
    return work


def hash_of(record: AutomationRecord) -> str:
    """Of all that a review approves, which is all but the name and the times."""
    trigger = record.automation.trigger
    timeless = Trigger(webhook=trigger.webhook, listen=trigger.listen, backlog=trigger.backlog)
    content = AutomationRecord(recipe=record.recipe)
    content.automation.project = record.automation.project
    content.automation.trigger.CopyFrom(timeless)
    return hashlib.sha256(content.SerializeToString(deterministic=True)).hexdigest()
