"""The options that the commands which call a model share."""

import argparse
import os

from farhand_client.amounts import usd
from farhand_client.cli.parser import number
from farhand_client.errors import Failure

REASONING = ["auto", "low", "medium", "high", "xhigh", "max"]


def add_model_options(
    parser: argparse.ArgumentParser, otherwise: str = "", *, reasoning: bool = True
) -> None:
    parser.add_argument(
        "--model",
        metavar="PROVIDER/MODEL",
        default=os.environ.get("FARHAND_MODEL", ""),
        help=f"the model (default: FARHAND_MODEL, else {otherwise}the engine's)",
    )
    if not reasoning:
        return
    parser.add_argument(
        "--reasoning",
        choices=REASONING,
        help=f"the reasoning effort (default: {otherwise}the setting)",
    )


def add_turn_options(parser: argparse.ArgumentParser) -> None:
    add_model_options(parser, "the conversation's, else ")
    parser.add_argument("--yolo", action="store_true", help="no questions and no sandbox")
    parser.add_argument(
        "--max-cost", metavar="USD", type=dollars_typed, help="spend at most this in this run"
    )
    parser.add_argument(
        "--max-hours",
        metavar="N",
        type=number(float, most=10**5),
        help="work for at most this long",
    )
    parser.add_argument("--no-compact", action="store_true", help="never summarise the history")
    parser.add_argument("--debug", action="store_true", help='keep each request, for "farhand why"')


def add_start_options(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--workspace", metavar="PATH", help="work here, not in the git root")
    where.add_argument(
        "--discuss", action="store_true", help="begin a discussion, with no project and no tools"
    )
    parser.add_argument("--conversation", metavar="ID", default="", help="go on with this one")
    parser.add_argument("--worktree", action="store_true", help="begin in a worktree of its own")
    parser.add_argument("--repo", metavar="PATH", default="", help="this one of its repositories")


def add_headless_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("without a screen")
    group.add_argument("--max-turns", metavar="N", type=number(int), help="at most N model calls")
    group.add_argument("--timeout", metavar="SECONDS", type=number(float), help="stop after this")
    group.add_argument("--attach", metavar="FILE", action="append", help="send a local file along")
    group.add_argument("--stream-json", action="store_true", help="print an event a line")


def dollars_typed(typed: str) -> float:
    try:
        return usd(typed)
    except Failure as failure:
        raise argparse.ArgumentTypeError(str(failure)) from None


def check_start_options(args: argparse.Namespace) -> None:
    if args.discuss and args.conversation:
        raise Failure("Give --discuss or --conversation, not both.")
    if (args.worktree or args.repo) and (args.discuss or args.conversation):
        other = "--discuss" if args.discuss else "--conversation"
        raise Failure(f"Give {'--worktree' if args.worktree else '--repo'} or {other}, not both.")
