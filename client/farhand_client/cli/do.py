"""`farhand do`: one task, run to its end with nobody watching, into the working tree."""

import argparse

from farhand_client.cli.parser import Parser, number
from farhand_client.cli.task.options import add_task_options
from farhand_client.cli.typed import add_text


def configure(parser: Parser) -> None:
    parser.epilog = 'Example: farhand do "fix the failing test" --check "make test" --max-cost 2'
    add_text(parser, "+", "the brief: what it is to achieve")
    parser.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")
    parser.add_argument("--team", metavar="NAME", default="", help="a team, not a lone worker")
    add_task_options(parser)
    parser.add_argument("--max-turns", metavar="N", type=number(int), help="at most N model calls")
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=number(float, most=10**7), help="at most this at work"
    )
    parser.add_argument("--stream-json", action="store_true", help="print an event a line")


def run(args: argparse.Namespace) -> int:
    from farhand_client.cli.task.unattended import run_unattended

    return run_unattended(args)
