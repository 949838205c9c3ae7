"""Answering a question. The first answer wins."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from farhand_proto.events_pb2 import Question, QuestionClosed, UserMessage
from farhand_proto.inbox_pb2 import AnswerReply, AnswerRequest
from farhand_server.conversations.environments import Environments
from farhand_server.conversations.recorder import Records
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.rows import governing
from farhand_server.conversations.rules import Rules
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change

_LONGEST_WORDS = 64_000

# Takes the question, the choice and the words, and commits the command.
Taker = Callable[[Question, str, str, AnswerRequest, Command], Awaitable[AnswerReply]]


@dataclass(frozen=True)
class Answers:
    records: Records
    roster: Roster
    rules: Rules
    environments: Environments
    # By kind, for the questions that no turn waits on.
    others: dict[str, Taker] = field(default_factory=dict)

    async def answer(self, request: AnswerRequest, command: Command) -> AnswerReply:
        caller = command.caller
        question, _ = self.records.questions.find(request.question)
        choice, words = _choice(question, request), request.words.strip()
        if take := self.others.get(question.kind):
            return await take(question, choice, words, request, command)
        turns = await self.roster.get(question.conversation)
        means, turn = turns.means, turns.history.turn
        if turn and turn.started.duty.check:
            means = means or await self.environments.for_commands(request.environment, caller)
            turns = await self.roster.get(question.conversation)
        elif turn and (means is None or turn.aside):
            model, effort = turn.started.model, turn.started.reasoning
            means = await self.environments.means(model, effort, request.environment, caller)
            turns = await self.roster.get(question.conversation)
        if not (means and turns.history.turn and turns.history.turn.open_question == question):
            raise Refusal(await self.records.questions.too_late(question))
        self.roster.check_open()
        caller.check()
        change = Change()
        if (question.kind, choice) in (("permission", "always"), ("trust", "allow")):
            self.rules.add(change, governing(turns.row), question.rules, caller.fingerprint)
        closed = QuestionClosed(id=question.id, choice=choice, device=caller.name, words=words)
        closed.fingerprint = caller.fingerprint
        turns.answer(change, closed, means)
        if words and question.kind == "trust":  # Its call still runs, so no result can carry them.
            turns.steer(
                change, UserMessage(text=words, device=caller.name, fingerprint=caller.fingerprint)
            )
        self.records.questions.log_answer(change, question, closed)
        return await command.commit(change, AnswerReply(question=question), question.conversation)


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
    if request.words.strip() and choice not in (worded := question.worded or ["deny"]):
        takers = '" or "'.join(worded)
        raise Invalid(
            f'Words go only with "{takers}". Answer "{choice}" alone, and send them after.'
        )
    return choice
