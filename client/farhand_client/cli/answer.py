"""`farhand answer`: answer an open question."""

import argparse
from functools import partial

from farhand_client.cli.output import report
from farhand_client.cli.parser import did_you_mean
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure
from farhand_client.questions import open_questions, send_answer
from farhand_proto.events_pb2 import Question
from farhand_proto.inbox_pb2 import AnswerRequest
from farhand_proto.wire import new_id


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Examples:\n  farhand answer 9c41d07be2 allow\n"
        "  farhand answer 9c41d07be2 deny use the staging database"
    )
    parser.add_argument("id", help='the question, as "farhand inbox" lists it')
    parser.add_argument(
        "choice",
        nargs="+",
        help="for a permission: allow, always, or deny and what to do instead; "
        "for an ask: one of its choices, or any words",
    )


def run(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    typed_id, typed = args.id.strip().lower(), " ".join(args.choice).strip()
    request = AnswerRequest(command_id=new_id(), question=typed_id, choice=typed)
    # For one that is not open, the engine knows better what to say.
    if asked := next((each for each in open_questions(link) if each.id == typed_id), None):
        request.choice, request.words = _read(typed, asked)

    question = link.call(partial(send_answer, request)).question
    result = {"id": question.id, "choice": request.choice, "words": request.words or None}
    report(
        args,
        result | {"conversation": question.conversation},
        f'Answered "{request.choice}". Conversation {question.conversation} goes on.',
    )
    return 0


def _read(typed: str, question: Question) -> tuple[str, str]:
    """The choice, and the words that go with it."""
    if question.kind == "ask":
        return typed, ""
    first, *words = typed.split(maxsplit=1) or [""]
    choice = first.lower().rstrip(",:.")
    if choice not in question.choices:
        hint = did_you_mean(choice, question.choices)
        raise Failure(f"The answer must be one of: {', '.join(question.choices)}.{hint}")
    if words and choice != "deny":
        raise Failure(f'Only "deny" takes more words, and "{choice}" sets no conditions.')
    return choice, "".join(words)
