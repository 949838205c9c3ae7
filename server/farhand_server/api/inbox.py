"""The Inbox service."""

from dataclasses import dataclass

from farhand_proto import inbox_pb2 as pb
from farhand_server.caller import Caller
from farhand_server.conversations.answers import Answers
from farhand_server.conversations.questions import Questions
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class InboxServicer:
    questions: Questions
    answers: Answers

    service = pb.DESCRIPTOR.services_by_name["Inbox"]

    async def List(self, request: pb.InboxRequest, caller: Caller) -> pb.InboxReply:
        return await self.questions.page(request.page)

    async def Answer(self, request: pb.AnswerRequest, command: Command) -> pb.AnswerReply:
        return await self.answers.answer(request, command)
