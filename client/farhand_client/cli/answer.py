"""`farhand answer`: answer an open question."""

import argparse
from functools import partial

from farhand_client.cli.output import report
from farhand_client.cli.parser import did_you_mean
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_client.questions import open_questions, send_answer, worded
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
        "for an ask: one of its choices, or any words; "
        "for a task's result: approve, or request-changes and what to change",
    )


def run(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    typed_id, typed = args.id.strip().lower(), " ".join(args.choice).strip()
    request = AnswerRequest(command_id=new_id(), question=typed_id, choice=typed)
    # For one that is not open, the engine knows better what to say.
    if asked := next((each for each in open_questions(link) if each.id == typed_id), None):
        request.choice, request.words = _read(typed, asked)

    if asked and asked.kind == "result" and request.choice == "approve":
        question, sentence = _approve(link, request, asked)
    else:
        question, sentence = _answer(link, request)
    result = {"id": question.id, "choice": request.choice, "words": request.words or None}
    whose = {"conversation": question.conversation or None, "task": question.task or None}
    report(args, result | whose, sentence)
    return 0


def _answer(link: Link, request: AnswerRequest) -> tuple[Question, str]:
    question = link.call(partial(send_answer, request)).question
    sentence = f'Answered "{request.choice}"'
    if card := question.card.outcome:
        fresh = question.card.id != question.id
        return question, card + f" The new card is {question.card.id}." * fresh
    if question.task:
        return question, f"{sentence} for {question.task}."
    if not question.conversation:
        return question, f"{sentence}."
    return question, f"{sentence}. Conversation {question.conversation} goes on."


def _approve(link: Link, request: AnswerRequest, asked: Question) -> tuple[Question, str]:
    """Like "task approve", it returns once the result is delivered."""
    from farhand_client.tasks.reading import detail_of
    from farhand_client.tasks.waiting import delivered
    from farhand_client.tasks.words import delivery

    result = detail_of(link, asked.task).task.result
    question, _ = _answer(link, request)
    return question, delivery(delivered(link, asked.task, result))


def _read(typed: str, question: Question) -> tuple[str, str]:
    """The choice, and the words that go with it."""
    if question.kind == "ask":
        return typed, ""
    first, *words = typed.split(maxsplit=1) or [""]
    choice = first.lower().rstrip(",:.")
    if choice not in question.choices:
        hint = did_you_mean(choice, question.choices)
        raise Failure(f"The answer must be one of: {', '.join(question.choices)}.{hint}")
    if words and choice not in (taking := worded(question)):
        only = " or ".join(f'"{each}"' for each in taking)
        lead = f"Only {only}" if only else "No choice here"
        raise Failure(f'{lead} takes more words, and "{choice}" sets no conditions.')
    return choice, "".join(words)
