"""`farhand inbox`: the questions that wait for a person."""

import argparse
from typing import Any

from farhand_client.cli.output import print_json, say, timestamp
from farhand_client.cli.target import resolve
from farhand_client.plain import literal
from farhand_client.words import ago
from farhand_proto.events_pb2 import Question
from farhand_proto.inbox_pb2 import InboxRequest


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand inbox --at otter-lamp-42"


def run(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    request = InboxRequest()
    questions: list[Question] = []
    while True:
        reply = link.call(lambda api: api.inbox.List(request))
        questions += reply.questions
        if not reply.next_page:
            break
        request.page = reply.next_page
    if args.json:
        print_json([_as_json(question) for question in questions])
    elif questions:
        print("\n\n".join(map(_as_text, questions)))
    else:
        say(f"Nothing waits for you on {link.machine}.")
    return 0


def _as_text(question: Question) -> str:
    lines = [*question.text.split("\n"), *question.diff.split("\n")[:-1]]
    if question.rules:
        lines.append(f"always would allow: {', '.join(question.rules)}")
    lines.append(f"farhand answer {question.id} {'|'.join(question.choices)}")
    head = f"{question.id}  {question.kind}, {ago(question.asked)}, in {question.conversation}"
    return literal("\n  ".join([head, *lines]))


def _as_json(question: Question) -> dict[str, Any]:
    return {
        "id": question.id,
        "kind": question.kind,
        "text": question.text,
        "choices": list(question.choices),
        "conversation": question.conversation,
        "asked": timestamp(question.asked),
        "rules": list(question.rules),
        "diff": question.diff,
    }
