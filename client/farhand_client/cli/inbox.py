"""`farhand inbox`: the questions that wait for a person."""

import argparse

from farhand_client.cli.output import BOLD, print_json, say, styled
from farhand_client.cli.target import command_line, resolve
from farhand_client.plain import literal
from farhand_client.questions import open_questions, question_json, worded
from farhand_client.words import ago
from farhand_proto.events_pb2 import Question


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand inbox --at otter-lamp-42"


def run(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    questions = open_questions(link)
    if args.json:
        print_json([question_json(question) for question in questions])
    elif questions:
        print("\n\n".join(_as_text(args, question) for question in questions))
    else:
        say(f"Nothing waits for you on {link.machine}.")
    return 0


def details(args: argparse.Namespace, question: Question) -> list[str]:
    """The question in full, and a command to paste for each answer."""
    lines = [*question.text.split("\n"), *question.diff.split("\n")[:-1]]
    if question.rules:
        lines.append(f'"always" would add: {", ".join(question.rules)}')
    for choice in worded(question):
        lines.append(f'Words after "{choice}" say what to do{" instead" * (choice == "deny")}.')
    if question.kind == "result":
        lines.append(f"To read it: {command_line(args, 'task', 'diff', question.task)}")
    for choice in [*question.choices, *(["your own words"] if question.kind == "ask" else [])]:
        # After a space, it is not taken for an option.
        command = command_line(args, "answer", question.id, " " * choice.startswith("-") + choice)
        lines.append(f"  {command}")
    return [literal(line) for line in lines]


def _as_text(args: argparse.Namespace, question: Question) -> str:
    where = question.task or question.conversation
    head = f"{question.id}  {question.kind}, {ago(question.asked)}" + f", in {where}" * bool(where)
    return "\n  ".join([styled(literal(head), BOLD), *details(args, question)])
