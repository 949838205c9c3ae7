"""The questions that wait on an engine."""

from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_proto.events_pb2 import Question
from farhand_proto.inbox_pb2 import AnswerReply, AnswerRequest, InboxRequest


def send_answer(request: AnswerRequest, api: Api) -> AnswerReply:
    request.environment.CopyFrom(api.environment)
    return api.inbox.Answer(request)


def open_questions(link: Link) -> list[Question]:
    """All of them, oldest first."""
    request = InboxRequest()
    questions: list[Question] = []
    while True:
        reply = link.call(lambda api: api.inbox.List(request))
        questions += reply.questions
        if not reply.next_page:
            return questions
        request.page = reply.next_page
