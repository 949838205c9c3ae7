"""What the other end sends, and the owner's answer to a proposal."""

import os
import re
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from farhand_proto import links_pb2 as pb
from farhand_proto.conversations_pb2 import Place
from farhand_proto.events_pb2 import Question, QuestionClosed
from farhand_proto.inbox_pb2 import AnswerReply, AnswerRequest
from farhand_proto.links_pb2 import Letter, PeerReceipt
from farhand_proto.tasks_pb2 import AddTaskRequest
from farhand_proto.wire import new_id, now
from farhand_proto.work_pb2 import Brief
from farhand_relay.limits import Rate
from farhand_relay.names import TOKEN_PATTERN
from farhand_server.caller import Caller
from farhand_server.conversations.questions import Questions
from farhand_server.errors import Forbidden, Invalid, Refusal
from farhand_server.links.book import Book, Link
from farhand_server.links.ending import Ending
from farhand_server.links.letters import Kind, Letters
from farhand_server.links.words import checked, quoted
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tasks.intake import Intake
from farhand_server.tasks.sponsor import Sponsor

KIND = "proposal"
_PER_MINUTE = 120
_MOST_ASKED, _MOST_UNREAD = 10, 100
_Outcome: TypeAlias = PeerReceipt.Outcome.ValueType


@dataclass(frozen=True)
class Arrivals:
    book: Book
    letters: Letters
    ending: Ending
    questions: Questions
    intake: Intake
    _rate: Rate = field(default_factory=lambda: Rate(_PER_MINUTE))

    async def take(self, sent: pb.PeerProposal | pb.PeerMessage, caller: Caller) -> PeerReceipt:
        """The receipt follows the write, so a letter that has one outlives any crash."""
        if not self._rate.allows(caller.fingerprint):
            return PeerReceipt(outcome=PeerReceipt.OUTCOME_LATER)
        self._rate.spend(caller.fingerprint)
        if not re.fullmatch(TOKEN_PATTERN, sent.id):
            raise Invalid("A letter's id is 32 hex digits.")
        try:
            async with self.book.changing() as change:
                outcome = self._take(change, self._link_of(caller), sent)
                await self.book.store.commit(change)
        except (Invalid, Forbidden):
            raise
        except Refusal:  # Of the disk, whose paths are not the other end's to know.
            outcome = PeerReceipt.OUTCOME_LATER
        return PeerReceipt(outcome=outcome)

    async def answer(
        self, question: Question, choice: str, _: str, request: AnswerRequest, command: Command
    ) -> AnswerReply:
        caller, reply = command.caller, AnswerReply(question=question)
        async with self.book.changing() as change:
            asked = (
                (link, letter)
                for link in self.book.by_id.values()
                for letter in self.letters.having(link, Letter.STATE_ASKED)
                if letter.note == question.id
            )
            if not (found := next(asked, None)):
                raise Refusal(await self.questions.too_late(question))
            link, letter = found
            if choice == "accept":
                sponsor = Sponsor(caller, request.environment)
                brief = Brief(
                    outcome=f"{letter.text}\n\n(Proposed by the linked team {link.name}.)"
                )
                adding = AddTaskRequest(
                    place=Place(workspace=link.project), repo=link.repo, brief=brief
                )
                draft = await self.intake.prepare(adding, sponsor)
                key = reply.question.task = self.intake.add(change, draft, sponsor).key
                self.letters.settle(change, [letter], Letter.STATE_ACCEPTED, key)
            else:
                caller.check()
                self.letters.settle(change, [letter], Letter.STATE_DECLINED)
            verdict: Kind = "accepted" if choice == "accept" else "declined"
            self.letters.signal(change, link, verdict, letter.id)
            closed = QuestionClosed(id=question.id, choice=choice, device=caller.name)
            closed.fingerprint = caller.fingerprint
            self.questions.close(change, closed, "")
            self.questions.log_answer(change, reply.question, closed)
            return await command.commit(change, reply)

    def _link_of(self, caller: Caller) -> Link:
        for link in self.book.by_id.values():
            if link.peer == caller.fingerprint and not link.ending:
                return link
        raise Forbidden("The link has ended.")

    def _take(self, change: Change, link: Link, sent: pb.PeerProposal | pb.PeerMessage) -> _Outcome:
        if isinstance(sent, pb.PeerProposal):
            return self._words(change, link, sent.id, sent.text, proposal=True)
        match sent.WhichOneof("kind"):
            case "text":
                return self._words(change, link, sent.id, sent.text, proposal=False)
            case "confirmed":
                if not link.confirmed_there:
                    self.book.save(change, replace(link, confirmed_there=True))
            case "ended":
                self.ending.hear(change, link)
            case "accepted" | "declined" as verdict:
                self._verdict(change, link, sent.accepted or sent.declined, verdict)
            case _:
                return PeerReceipt.OUTCOME_UNSPECIFIED
        return PeerReceipt.OUTCOME_STORED

    def _words(self, change: Change, link: Link, id: str, text: str, *, proposal: bool) -> _Outcome:
        if link.state != pb.TeamLink.STATE_LINKED:
            raise Invalid("The link carries nothing until both ends have confirmed its digits.")
        if self.letters.known(link, id, incoming=True):
            return PeerReceipt.OUTCOME_STORED
        text, team = checked(text), os.path.basename(link.project)
        state, most = (
            (Letter.STATE_ASKED, _MOST_ASKED) if proposal else (Letter.STATE_NEW, _MOST_UNREAD)
        )
        if self.letters.count(link, state) >= most:
            return PeerReceipt.OUTCOME_FULL
        if proposal:
            question = Question(id=new_id(10), kind=KIND, asked=now())
            question.choices.extend(["accept", "decline"])
            question.text = (
                f"The linked team {link.name} proposes this task. Add it to the Backlog of {team}?"
                f"\n{quoted(text)}"
            )
            self.questions.add(change, question)
            self.letters.receive(change, link, id, text, question.id)
        else:
            self.letters.receive(change, link, id, text)
            self.book.tell(change, link, f"{link.name} has written to the team inbox of {team}.")
        return PeerReceipt.OUTCOME_STORED

    def _verdict(self, change: Change, link: Link, id: str, verdict: str) -> None:
        letter = self.letters.known(link, id, incoming=False)
        # It can overtake a receipt that was lost.
        undecided = (Letter.STATE_DELIVERED, Letter.STATE_UNSENT)
        if letter and letter.kind == "proposal" and letter.state in undecided:
            state = Letter.STATE_ACCEPTED if verdict == "accepted" else Letter.STATE_DECLINED
            self.letters.settle(change, [letter], state)
            title = letter.text.partition("\n")[0][:80]
            self.book.tell(change, link, f'{link.name} {verdict} your proposal "{title}".')
