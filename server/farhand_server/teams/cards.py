"""A conversation's card: proposed, adjusted, and taken once, on the tree that it was shown for."""

import asyncio
import contextlib
import hashlib
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from google.protobuf.message import Message

from farhand_proto.approaches_pb2 import SOURCE_COMMITTED, Origin
from farhand_proto.cards_pb2 import Card
from farhand_proto.environment_pb2 import Environment
from farhand_proto.events_pb2 import Event, Question, QuestionClosed
from farhand_proto.inbox_pb2 import AnswerReply, AnswerRequest
from farhand_proto.tasks_pb2 import AddTaskRequest, Words
from farhand_proto.teams_pb2 import AdjustCardRequest
from farhand_proto.wire import new_id, now
from farhand_proto.work_pb2 import Effort
from farhand_server.caller import Caller
from farhand_server.conversations.recorder import Records
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.turns import Turns
from farhand_server.errors import NotFound, Refusal
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tasks.intake import Intake
from farhand_server.tasks.sponsor import Sponsor
from farhand_server.teams.filling import Staffing
from farhand_server.threads import wait_out
from farhand_server.workspaces.repository import Repository

R = TypeVar("R", bound=Message)
# Checks a card. What it returns acts on it within a change, and says in a sentence what it did.
Taker = Callable[[Card, Sponsor], Awaitable[Callable[[Change], str]]]

KIND = "approach"
_CHOICES = {"team": ("start", "refresh", "dismiss"), "automate": ("accept", "dismiss")}
_SPOKEN = {"reasoning": "effort", "servers": "MCP servers", "at_once": "seats at once"}


class Cards:
    def __init__(
        self, records: Records, roster: Roster, intake: Intake, staffing: Staffing
    ) -> None:
        self._store, self._questions = records.store, records.questions
        self._roster = roster
        self._intake = intake
        self._staffing = staffing
        self._locks = weakref.WeakValueDictionary[str, asyncio.Lock]()
        # By a card's purpose.
        self.takers: dict[str, Taker] = {"team": self._start}

    def of(self, conversation: str) -> Card:
        if card := self._open(conversation):
            return card
        raise NotFound("This conversation has no open card. /team GOAL has a lead propose one.")

    async def propose(self, card: Card, sponsor: Sponsor) -> None:
        """It takes the place of the conversation's open card."""
        async with self._alone(card.conversation) as turns:
            await self._seal(card, sponsor)
            change = self._change(turns, sponsor.caller)
            if earlier := self._open(card.conversation):
                self._questions.close(change, QuestionClosed(id=earlier.id), card.conversation)
            self._ask(change, turns, card)
            # An interrupted turn must not give up the lock before the card is on the disk.
            await wait_out(stored := self._store.commit(change))
            stored.result()

    async def adjust(self, request: AdjustCardRequest, command: Command) -> Card:
        sponsor = Sponsor(command.caller, request.environment)
        async with self._holding(request.card) as (turns, _, card):
            filling = self._staffing.of(Path(card.project), card.model, sponsor)
            await filling.adjust(card.approach, request.adjustments)
            if request.HasField("outcome"):
                card.brief.outcome = request.outcome
            card.outcome = f"{command.caller.name} changed {_changed(request)}."
            closed = QuestionClosed(id=card.id)
            await self._seal(card, sponsor)
            change = self._change(turns, command.caller)
            self._questions.close(change, closed, card.conversation)
            self._ask(change, turns, card)
            return await command.commit(change, card, card.conversation)

    async def answer(
        self, question: Question, choice: str, _: str, request: AnswerRequest, command: Command
    ) -> AnswerReply:
        def reply(card: Card) -> AnswerReply:
            question.card.CopyFrom(card)
            question.task = card.task
            return AnswerReply(question=question)

        caller, environment = command.caller, request.environment
        if choice not in ("refresh", "dismiss"):
            taker = self.takers[question.card.purpose]
            return await self.take(question.id, command, environment, taker, reply)
        async with self._holding(question.id) as (turns, asked, card):
            if choice == "refresh":
                card.outcome = f"{caller.name} refreshed it."
                await self._seal(card, Sponsor(caller, environment))
            change = self._change(turns, caller)
            self._answered(change, asked, choice, caller)
            if choice == "refresh":
                self._ask(change, turns, card)
            else:
                _end(change, turns, card, Card.STATE_DISMISSED, f"{caller.name} dismissed it.")
            return await command.commit(change, reply(card), card.conversation)

    async def take(
        self,
        card_id: str,
        command: Command,
        environment: Environment,
        taker: Taker,
        reply: Callable[[Card], R],
    ) -> R:
        async with self._holding(card_id) as (turns, question, card):
            act = await taker(card, Sponsor(command.caller, environment))
            change = self._change(turns, command.caller)
            outcome = act(change)
            self._answered(change, question, question.choices[0], command.caller)
            _end(change, turns, card, Card.STATE_TAKEN, outcome)
            return await command.commit(change, reply(card), card.conversation)

    async def _start(self, card: Card, sponsor: Sponsor) -> Callable[[Change], str]:
        found, shown = await self._capture(card, sponsor), card.origin
        if (found.tree, found.head, found.branch) != (shown.tree, shown.head, shown.branch):
            raise Refusal(
                "The card is stale: the checkout has changed since it was shown, so nothing was "
                f'started. Refresh it first, with /card or "farhand answer {card.id} refresh".'
            )
        draft = await self._intake.prepare(_request(card), sponsor)
        draft.record.detail.origin.CopyFrom(found)

        def start(change: Change) -> str:
            card.task = self._intake.add(change, draft, sponsor).key
            return f"{sponsor.caller.name} started it as {card.task}."

        return start

    async def _seal(self, card: Card, sponsor: Sponsor) -> None:
        """Check it as a task, fill in what the settings decide, and name it anew."""
        if card.purpose == "automate":
            card.approach.source = SOURCE_COMMITTED
        detail = (await self._intake.prepare(_request(card), sponsor)).record.detail
        card.repo = detail.task.repo
        card.approach.CopyFrom(detail.approach)
        card.brief.CopyFrom(detail.brief)
        card.origin.CopyFrom(await self._capture(card, sponsor))
        content = Card()
        content.CopyFrom(card)
        content.id = content.hash = content.outcome = content.origin.commit = ""
        card.hash = hashlib.sha256(content.SerializeToString(deterministic=True)).hexdigest()
        card.id = new_id(10)

    async def _capture(self, card: Card, sponsor: Sponsor) -> Origin:
        means = await self._staffing.environments.for_commands(sponsor.environment, sponsor.caller)
        return await Repository(Path(card.repo), means.variables).capture(card.approach.source)

    @contextlib.asynccontextmanager
    async def _alone(self, conversation: str) -> AsyncIterator[Turns]:
        """Whoever holds this waits for their change to be stored, so the store is up to date."""
        async with self._locks.setdefault(conversation, asyncio.Lock()):
            yield await self._roster.get(conversation)

    @contextlib.asynccontextmanager
    async def _holding(self, card_id: str) -> AsyncIterator[tuple[Turns, Question, Card]]:
        question, _ = self._questions.find(card_id)
        if question.kind != KIND:
            raise NotFound(f"{question.id} is no card.")
        async with self._alone(question.conversation) as turns:
            if closed := self._questions.find(card_id)[1]:
                if closed.choice:
                    raise Refusal(await self._questions.too_late(question))
                raise Refusal("That card has been replaced. Look at the new one, with /card.")
            yield turns, question, Card.FromString(question.card.SerializeToString())

    def _open(self, conversation: str) -> Card | None:
        found = self._questions.open_in(conversation)
        return next((question.card for question in found if question.kind == KIND), None)

    def _change(self, turns: Turns, caller: Caller) -> Change:
        """Await nothing from here to its commit."""
        self._roster.check_open()
        caller.check()
        if turns.hold or turns.broken:
            raise Refusal("The conversation is being changed just now. Try again.")
        return Change()

    def _ask(self, change: Change, turns: Turns, card: Card) -> None:
        choices, title = _CHOICES[card.purpose], card.brief.outcome.strip().partition("\n")[0]
        question = Question(id=card.id, kind=KIND, choices=choices, card=card, asked=now())
        question.text = f"{choices[0].capitalize()} {card.approach.name} for this? {title[:200]}"
        question.conversation = card.conversation
        self._questions.add(change, question)
        turns.recorder.append(change, Event(card=card))

    def _answered(self, change: Change, question: Question, choice: str, caller: Caller) -> None:
        closed = QuestionClosed(id=question.id, choice=choice, device=caller.name)
        closed.fingerprint = caller.fingerprint
        self._questions.close(change, closed, question.conversation)
        self._questions.log_answer(change, question, closed)


def _request(card: Card) -> AddTaskRequest:
    request = AddTaskRequest(brief=card.brief, approach=card.approach, when=AddTaskRequest.WHEN_NOW)
    request.place.workspace, request.repo = card.project, card.repo
    request.model, request.yolo, request.build_on = card.model, card.yolo, card.build_on
    request.conversation = card.conversation
    return request


def _end(
    change: Change, turns: Turns, card: Card, state: Card.State.ValueType, outcome: str
) -> None:
    card.state, card.outcome = state, outcome
    if card.purpose == turns.row.lead == "automate":  # That lead was for one card.
        turns.row.lead = ""
        turns.recorder.save_row(change)
    turns.recorder.append(change, Event(card=card))


def _changed(request: AdjustCardRequest) -> str:
    """With the values, as this is also all that the lead is told."""
    said = [f'the outcome to "{request.outcome}"'] * request.HasField("outcome")
    for each in request.adjustments:
        whose = f" of {each.seat}" if each.seat else ""
        for field, value in each.ListFields():
            if field.enum_type:
                value = field.enum_type.values_by_number[value].name.partition("_")[2].lower()
            elif isinstance(value, Words):
                value = "; ".join(value.words) or "none"
            elif isinstance(value, Effort):
                value = ", ".join(f"{amount:g} {part.name}" for part, amount in value.ListFields())
            elif isinstance(value, bool):
                value = "on" if value else "off"
            if field.name == "add":
                said.append(f"the stages, so that {each.seat} is to {value}")
            elif field.name == "drop":
                said.append(f"the team, to do without {value}")
            elif field.name != "seat":
                said.append(f'the {_SPOKEN.get(field.name, field.name)}{whose} to "{value}"')
    return ", ".join(said) or "nothing"
