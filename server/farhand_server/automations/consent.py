"""Asks about a backlog's command wherever a model would have had to ask."""

from pathlib import Path

from farhand_proto.automations_pb2 import AutomationRecord
from farhand_proto.events_pb2 import Question, QuestionClosed
from farhand_proto.inbox_pb2 import AnswerReply, AnswerRequest
from farhand_proto.wire import new_id, now
from farhand_server.automations.book import Book
from farhand_server.conversations.questions import Questions
from farhand_server.conversations.rules import Rules
from farhand_server.errors import Refusal
from farhand_server.permissions.judge import Ask
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change

KIND = "backlog"


class Consent:
    def __init__(self, book: Book, questions: Questions, rules: Rules) -> None:
        self._book = book
        self._questions = questions
        self._rules = rules
        # The edition of each automation whose command may run once.
        self._allowed: dict[str, int] = {}

    def take(self, record: AutomationRecord) -> bool:
        return self._allowed.pop(record.automation.id, None) == record.edition

    def ask(self, change: Change, record: AutomationRecord, ask: Ask) -> None:
        row, (title, _, command) = record.automation, ask.text.partition("\n")
        question = Question(id=new_id(10), kind=KIND, asked=now(), rules=ask.rules)
        question.text = f"{title} It lists the backlog of the automation {row.id}.\n{command}"
        question.choices.extend(["allow", *["always"] * bool(ask.rules), "deny"])
        record.question, row.problem = question.id, f"Question {question.id} waits in the inbox."
        self._questions.add(change, question)

    async def answer(
        self, question: Question, choice: str, _: str, __: AnswerRequest, command: Command
    ) -> AnswerReply:
        asker = next((each for each in self._book.all if each.question == question.id), None)
        if not asker:
            raise Refusal(await self._questions.too_late(question))
        (caller := command.caller).check()
        change, record = Change(), self._book.get(asker.automation.id)
        row = record.automation
        closed = QuestionClosed(id=question.id, choice=choice, device=caller.name)
        closed.fingerprint = caller.fingerprint
        self._questions.close(change, closed, "")
        self._questions.log_answer(change, question, closed)
        record.question = row.problem = ""
        record.edition += 1
        if choice == "deny":
            self._book.halt(change, record)
            row.problem = f"It is paused, as {caller.name} denied its backlog's command."
        else:
            self._allowed[row.id] = record.edition
        if choice == "always":
            self._rules.add(change, Path(row.project), question.rules, caller.fingerprint)
        self._book.save(change, record)
        return await command.commit(change, AnswerReply(question=question))
