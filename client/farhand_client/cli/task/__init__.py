"""`farhand task`: work that is handed off. The parser is here, and each subcommand beside it."""

import argparse
import importlib
import re

from farhand_client.cli.parser import Parser, number
from farhand_client.cli.task.options import (
    add_allowance_options,
    add_proof_options,
    add_task_options,
)
from farhand_client.cli.turn_options import REASONING
from farhand_client.cli.typed import add_text

STATES = ["backlog", "up-next", "in-progress", "in-review", "done", "cancelled"]
_RESULT = number(int, most=2**32 - 1)


def configure(parser: Parser) -> None:
    parser.epilog = 'Example: farhand task add "fix the flaky login test" --check pytest --start'
    parser.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")
    _list_and_add(parser)
    _plan(parser)
    _control(parser)
    _review(parser)


def run(args: argparse.Namespace) -> int:
    module, name = args.handler.split(".")
    code: int | None = getattr(importlib.import_module(f"{__name__}.{module}"), name)(args)
    return code or 0


def _about_one(parser: Parser, name: str, handler: str, summary: str, example: str = "") -> Parser:
    made = parser.subcommand(name, summary, f"farhand task {name} APP-7 {example}".strip())
    made.add_argument("key", type=str.strip, help='the task, as "farhand task" lists it')
    made.set_defaults(handler=handler)
    return made


def _state(typed: str) -> str:
    word = re.sub(r"[ _]", "-", typed.strip().lower())
    return {"next": "up-next", "review": "in-review", "canceled": "cancelled"}.get(word, word)


def _list_and_add(parser: Parser) -> None:
    listing = parser.subcommand("list", "List the board.", "farhand task list --state in-review")
    listing.set_defaults(handler="showing.board")
    listing.add_argument(
        "--state", type=_state, choices=STATES, action="append", help="only that column, whole"
    )
    listing.add_argument("--milestone", metavar="NAME", default="", help="only its tasks")
    listing.add_argument("--all", action="store_true", help="of every project")
    listing.add_argument("-n", "--limit", metavar="N", type=number(int), help="at most N")

    add = parser.subcommand(
        "add",
        "Write a task down, in Backlog unless told otherwise.",
        'farhand task add "cache the price list" --check "make test" --after APP-6 --next',
    )
    add.set_defaults(handler="changing.add")
    add_text(add, "+", "the brief: what it is to achieve")
    when = add.add_mutually_exclusive_group()
    when.add_argument("--next", action="store_true", help="put it in Up next, for the queue")
    when.add_argument("--start", action="store_true", help="start it now")
    add.add_argument("--after", metavar="KEY", action="append", help="a task that must be done")
    add.add_argument("--milestone", metavar="NAME", default="", help="made if it is new")
    add.add_argument("--team", metavar="NAME", default="", help="a team, not a lone worker")
    add_task_options(add)


def _plan(parser: Parser) -> None:
    show = _about_one(parser, "show", "showing.show", "Show its feed, seats and newest result.")
    show.add_argument(
        "--full", action="store_true", help="also what seats were told, and passed checks' output"
    )
    edit = _about_one(
        parser,
        "edit",
        "changing.edit",
        'Change it, even while it runs. A list is replaced whole, and "" empties it.',
        '--check "make test" --max-cost 10',
    )
    add_text(edit, "*", "a new brief")
    add_proof_options(edit)
    edit.add_argument("--after", metavar="KEY", action="append", help="a task that must be done")
    edit.add_argument("--milestone", metavar="NAME", help="its milestone")
    edit.add_argument("--model", metavar="PROVIDER/MODEL", help="it takes over at once")
    edit.add_argument("--reasoning", choices=REASONING, help="the reasoning effort")
    edit.add_argument("--seat", metavar="NAME", default="", help="those two are for this seat")
    add_allowance_options(edit, "max", "its allowance")

    move = _about_one(
        parser, "move", "changing.move", "Move or order one that has not begun.", "up-next --top"
    )
    move.add_argument("to", nargs="?", type=_state, choices=STATES[:2], help="the column")
    where = move.add_mutually_exclusive_group()
    where.add_argument("--top", action="store_true", help="first, and not last")
    where.add_argument("--before", metavar="KEY", default="", help="just before that one")
    where.add_argument("--behind", metavar="KEY", default="", help="just behind that one")


def _control(parser: Parser) -> None:
    start = _about_one(parser, "start", "changing.start", "Start it now, whatever the queue does.")
    wait = _about_one(
        parser,
        "wait",
        "ending.wait_for",
        "Wait until it needs a person or has ended. The exit code is 0 in review or done, "
        "2 if it stopped short, 3 at a cap and 4 at a question.",
    )
    wait.add_argument("--timeout", metavar="SECONDS", type=number(float), help="then exit with 3")
    steer = _about_one(
        parser, "steer", "changing.steer", "Give it guidance.", '"leave the schema alone"'
    )
    add_text(steer, "+", "the guidance")
    steer.add_argument("--seat", metavar="NAME", default="", help="for this seat alone")
    _about_one(parser, "pause", "changing.pause", "Interrupt it, to be resumed.")
    resume = _about_one(
        parser,
        "resume",
        "changing.start",
        "Go on with one that was paused or stopped, failed or ran out.",
        "--more-cost 5",
    )
    for each in (start, resume):
        add_allowance_options(each, "more", "added to its allowance")
    _about_one(parser, "stop", "changing.stop", "Cancel it. Its work is kept.")


def _review(parser: Parser) -> None:
    def about_a_result(name: str, handler: str, summary: str, example: str) -> Parser:
        made = _about_one(parser, name, handler, summary, example)
        made.add_argument("--result", metavar="N", type=_RESULT, help="the result, from 1")
        return made

    diff = about_a_result(
        "diff",
        "patch.diff",
        "Show its newest result, or else its work so far. A pipe gets a patch for git apply.",
        "--result 1",
    )
    diff.add_argument("--stat", action="store_true", help="only the files, with their counts")
    comment = about_a_result(
        "comment", "reviewing.comment", "Add a remark. It sends nothing back.", '"tried on iOS"'
    )
    add_text(comment, "+", "the remark")
    comment.add_argument("--test", action="store_true", help="it is a note on trying the result")
    approve = about_a_result(
        "approve",
        "reviewing.approve_result",
        "Commit exactly that result, and return once it is delivered. Without --result, a "
        "terminal shows the newest and asks.",
        "--result 2",
    )
    approve.add_argument("--branch", default="", help="deliver to this one, made if it is new")
    approve.add_argument("--hash", default="", help="only if the result's hash begins so")
    changes = about_a_result(
        "request-changes",
        "reviewing.request_changes",
        "Send the newest result back to its worker.",
        '"add a test" --line "calc.py:2: name this"',
    )
    add_text(changes, "*", "what to change")
    changes.add_argument(
        "--line",
        metavar="PATH:LINE:TEXT",
        action="append",
        help="a remark on a line of the new version; repeat it for more",
    )
    _about_one(parser, "push", "reviewing.publish", "Push the branch that it was delivered to.")
    pr = about_a_result(
        "pr", "reviewing.publish", "Open a pull request for its result, with gh.", "--draft"
    )
    pr.add_argument("--draft", action="store_true", help="as a draft")
    clean = parser.subcommand(
        "clean",
        "Remove the worktrees of ended tasks, each once its work is saved to a ref.",
        "farhand task clean",
    )
    clean.set_defaults(handler="reviewing.clean")
