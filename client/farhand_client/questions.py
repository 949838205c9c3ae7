"""The questions that wait on an engine."""

from typing import Any

from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.link.paging import pages
from farhand_client.words import timestamp
from farhand_proto.events_pb2 import Question
from farhand_proto.inbox_pb2 import AnswerReply, AnswerRequest, InboxRequest


def send_answer(request: AnswerRequest, api: Api) -> AnswerReply:
    request.environment.CopyFrom(api.environment)
    return api.inbox.Answer(request)


def worded(question: Question) -> list[str]:
    """The choices that take words."""
    if question.kind == "ask":
        return []
    return [each for each in question.choices if each in (question.worded or ["deny"])]


def question_json(question: Question) -> dict[str, Any]:
    return {
        "id": question.id,
        "kind": question.kind,
        "text": question.text,
        "choices": list(question.choices),
        "worded": worded(question),
        "conversation": question.conversation or None,
        "task": question.task or None,
        "asked": timestamp(question.asked),
        "rules": list(question.rules),
        "diff": question.diff,
    }


def in_full(question: Question) -> Question:
    """A card's question only names it. This makes its text all that would be approved."""
    if question.HasField("card") and "\n" not in question.text:
        from farhand_client.tasks.card import as_text

        question.text += f"\n{as_text(question.card)}"
    return question


def open_questions(link: Link) -> list[Question]:
    """All of them, oldest first."""
    request = InboxRequest()
    replies = pages(link, request, lambda api: api.inbox.List(request))
    return [in_full(question) for reply in replies for question in reply.questions]
