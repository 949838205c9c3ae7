"""Answering a question. The first answer wins."""

from dataclasses import dataclass
from pathlib import Path

from farhand_proto.events_pb2 import DeviceActivity, Event, Question, QuestionClosed, UserMessage
from farhand_proto.inbox_pb2 import AnswerReply, AnswerRequest
from farhand_server.conversations.environments import Environments
from farhand_server.conversations.recorder import Records
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.rules import Rules
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change

_LONGEST_WORDS = 64_000


@dataclass(frozen=True)
class Answers:
    records: Records
    roster: Roster
    rules: Rules
    environments: Environments

    async def answer(self, request: AnswerRequest, command: Command) -> AnswerReply:
        caller = command.caller
        question, _ = self.records.questions.find(request.question)
        choice, words = _choice(question, request), request.words.strip()
        turns = await self.roster.get(question.conversation)
        means = turns.means
        if means is None and (turn := turns.history.turn):
            model, effort = turn.started.model, turn.started.reasoning
            means = await self.environments.means(model, effort, request.environment, caller)
            turns = await self.roster.get(question.conversation)
        if not (means and turns.history.turn and turns.history.turn.open_question == question):
            raise Refusal(await self._too_late(question))
        self.roster.check_open()
        caller.check()
        change = Change()
        if (question.kind, choice) in (("permission", "always"), ("trust", "allow")):
            self.rules.add(change, Path(turns.row.workspace), question.rules, caller.fingerprint)
        closed = QuestionClosed(id=question.id, choice=choice, device=caller.name, words=words)
        closed.fingerprint = caller.fingerprint
        turns.answer(change, closed, means)
        if words and question.kind == "trust":  # Its call still runs, so no result can carry them.
            turns.steer(
                change, UserMessage(text=words, device=caller.name, fingerprint=caller.fingerprint)
            )
        asked = " ".join(question.text[:200].split())
        activity = DeviceActivity(
            kind=DeviceActivity.KIND_ANSWERED,
            device=caller.name,
            text=f'{caller.name} answered "{choice[:80]}" in {question.conversation} to: {asked}',
        )
        self.records.journals.engine.append(change, Event(device_activity=activity))
        return await command.commit(change, AnswerReply(question=question), question.conversation)

    async def _too_late(self, question: Question) -> str:
        await self.records.store.commit(Change())  # The winner may still be on its way to the disk.
        _, closed = self.records.questions.find(question.id)
        if closed and closed.choice:
            return (
                f'{closed.device} has already answered that question with "{closed.choice[:80]}".'
            )
        return "That question was withdrawn, as its turn has ended."


def _choice(question: Question, request: AnswerRequest) -> str:
    typed = request.choice.strip()
    if len(typed) + len(request.words) > _LONGEST_WORDS:
        raise Invalid(f"An answer may have {_LONGEST_WORDS:,} characters.")
    offered = {choice.casefold(): choice for choice in question.choices}
    choice = typed if typed in question.choices else offered.get(typed.casefold(), "")
    if question.kind == "ask":
        if not typed or request.words.strip():
            raise Invalid("This question takes one answer: one of its choices, or any words.")
        return choice or typed
    if not choice:
        raise Invalid(f"The answer must be one of: {', '.join(question.choices)}.")
    if request.words.strip() and choice != "deny":
        raise Invalid(f'Words go only with "deny". Answer "{choice}" alone, and send them after.')
    return choice
