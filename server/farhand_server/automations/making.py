"""Making and changing automations."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from farhand_proto import automations_pb2 as pb
from farhand_proto.automations_pb2 import Automation, AutomationRecord, Recipe, Trigger
from farhand_proto.cards_pb2 import Card
from farhand_proto.tasks_pb2 import AddTaskRequest
from farhand_proto.wire import new_id, now
from farhand_server.automations import triggers
from farhand_server.automations.book import Book, vouch
from farhand_server.automations.recipes import Recipes, hash_of, work_of
from farhand_server.automations.webhooks import Webhooks, url_of
from farhand_server.caller import Caller
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tasks.intake import title_of
from farhand_server.tasks.sponsor import Sponsor

_LONGEST_NAME = 72


@dataclass(frozen=True)
class Making:
    book: Book
    recipes: Recipes
    webhooks: Webhooks
    clock: Callable[[], int]

    async def add(self, request: pb.AddAutomationRequest, command: Command) -> Automation:
        trigger, name = await self._trigger(request.trigger), _name(request.name)
        work = self._work(request)
        project, recipe = await self.recipes.freeze(
            work, Sponsor(command.caller, request.environment)
        )
        row = self._make(change := Change(), project, recipe, trigger, name, command.caller)
        return await command.commit(change, row)

    async def from_card(self, card: Card, sponsor: Sponsor) -> Callable[[Change], str]:
        work = work_of(
            card.project, Recipe(brief=card.brief, approach=card.approach, repo=card.repo)
        )
        work.model = card.model
        self.recipes.stand_alone(work, "The card", card.build_on)
        project, recipe = await self.recipes.freeze(work, sponsor)

        def make(change: Change) -> str:
            row = self._make(change, project, recipe, Trigger(), "", sponsor.caller)
            return (
                f"It is now the automation {row.id}, paused. "
                "/automations says when it runs, tests it and enables it."
            )

        return make

    async def edit(self, request: pb.EditAutomationRequest, command: Command) -> Automation:
        before, name = self.book.get(request.id), _name(request.name)
        trigger, recipe = before.automation.trigger, before.recipe
        if request.HasField("trigger"):
            trigger = await self._trigger(request.trigger, trigger.listen)
        if request.new_secret and not trigger.webhook:
            raise Refusal(f"{before.automation.id} has no webhook, and so no secret.")
        if work := self.recipes.edited(before, request):
            _, recipe = await self.recipes.freeze(
                work, Sponsor(command.caller, request.environment)
            )
        change, record = Change(), self.book.unchanged(before)
        command.caller.check()
        row, is_retimed = record.automation, trigger != before.automation.trigger
        row.name = name or row.name
        row.trigger.CopyFrom(trigger)
        record.recipe.CopyFrom(recipe)
        record.edition += 1
        if request.new_secret or trigger.webhook != before.automation.trigger.webhook:
            renew_secret(record)
        if hash_of(record) != hash_of(before):
            self.book.halt(change, record, unreviewed=True)
            row.hash, row.problem, row.left = hash_of(record), "", 0
        elif is_retimed and row.state == Automation.STATE_ENABLED:
            triggers.reckon(record, self.clock())
        elif is_retimed and row.state == Automation.STATE_FINISHED:
            row.state = Automation.STATE_PAUSED
        row.url = url_of(record)
        vouch(record, command.caller.fingerprint)
        self.book.save(change, record)
        return await command.commit(change, row)

    def _work(self, request: pb.AddAutomationRequest) -> AddTaskRequest:
        given = request.work
        if request.task:
            if given.brief.outcome or given.team or given.repo or given.HasField("approach"):
                raise Invalid("A task has its own brief, team and repository. Give only --task.")
            work = self.recipes.work_of_task(request.task, yolo=request.yolo)
        else:
            work = AddTaskRequest(place=given.place, repo=given.repo, team=given.team)
            work.yolo, work.brief.outcome = request.yolo, given.brief.outcome
            if given.HasField("approach"):
                work.approach.CopyFrom(given.approach)
        work.model, work.reasoning = given.model or work.model, given.reasoning or work.reasoning
        work.brief.criteria[:] = given.brief.criteria or list(work.brief.criteria)
        work.checks.extend(given.checks)
        work.allowance.MergeFrom(given.allowance)
        return work

    async def _trigger(self, typed: Trigger, listening: str = "") -> Trigger:
        trigger = await triggers.checked(typed, self.clock())
        if trigger.webhook:
            trigger.listen = await self.webhooks.address(trigger.listen or listening)
        return trigger

    def _make(
        self,
        change: Change,
        project: str,
        recipe: Recipe,
        trigger: Trigger,
        name: str,
        caller: Caller,
    ) -> Automation:
        caller.check()
        record = AutomationRecord(recipe=recipe)
        row = record.automation
        while not row.id or self.book.find(row.id):
            row.id = new_id(8)
        row.name = name or title_of(recipe.brief)
        row.project, row.state = project, Automation.STATE_PAUSED
        row.device, row.created = caller.name, now()
        row.trigger.CopyFrom(trigger)
        row.hash, row.url = hash_of(record), url_of(record)
        renew_secret(record)
        vouch(record, caller.fingerprint)
        self.book.save(change, record)
        return row


def renew_secret(record: AutomationRecord) -> None:
    record.secret = secrets.token_hex(32) if record.automation.trigger.webhook else ""


def _name(typed: str) -> str:
    if len(typed) > _LONGEST_NAME:
        raise Invalid(f"An automation's name has at most {_LONGEST_NAME} characters.")
    return " ".join(typed.split())
