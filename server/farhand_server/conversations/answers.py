"""Answering a question. The first answer wins."""

from dataclasses import dataclass
from pathlib import Path

from farhand_proto.events_pb2 import DeviceActivity, Event, Question, QuestionClosed
from farhand_proto.inbox_pb2 import AnswerReply, AnswerRequest
from farhand_server.conversations.environments import Environments
from farhand_server.conversations.questions import Rules
from farhand_server.conversations.recorder import Records
from farhand_server.conversations.roster import Roster
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change


@dataclass(frozen=True)
class Answers:
    records: Records
    roster: Roster
    rules: Rules
    environments: Environments

    async def answer(self, request: AnswerRequest, command: Command) -> AnswerReply:
        caller = command.caller
        question, _ = self.records.questions.find(request.question)
        choice = request.choice.strip().lower()
        if choice not in question.choices:
            raise Invalid(f"The answer must be one of: {', '.join(question.choices)}.")
        turns = await self.roster.get(question.conversation)
        means = turns.means
        if means is None and (turn := turns.history.turn):
            means = await self.environments.means(turn.started.model, request.environment, caller)
            turns = await self.roster.get(question.conversation)
        if not (means and turns.history.turn and turns.history.turn.open_question == question):
            raise Refusal(await self._too_late(question))
        self.roster.check_open()
        caller.check()
        change = Change()
        if choice == "always":
            self.rules.add(change, Path(turns.row.workspace), question, caller.fingerprint)
        turns.answer(
            change, QuestionClosed(id=question.id, choice=choice, device=caller.name), means
        )
        asked = " ".join(question.text[:200].split())
        activity = DeviceActivity(
            kind=DeviceActivity.KIND_ANSWERED,
            device=caller.name,
            text=f'{caller.name} answered "{choice}" in {question.conversation} to: {asked}',
        )
        self.records.journals.engine.append(change, Event(device_activity=activity))
        return await command.commit(change, AnswerReply(question=question))

    async def _too_late(self, question: Question) -> str:
        await self.records.store.commit(Change())  # The winner may still be on its way to the disk.
        _, closed = self.records.questions.find(question.id)
        if closed and closed.choice:
            return f'{closed.device} has already answered that question with "{closed.choice}".'
        return "That question was withdrawn, as its turn has ended."
