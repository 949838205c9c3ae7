"""The options that `chat`, `resume` and `exec` share."""

import argparse
import os

from farhand_client.cli.parser import number
from farhand_client.errors import Failure


def add_turn_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        metavar="PROVIDER/MODEL",
        default=os.environ.get("FARHAND_MODEL", ""),
        help="the model (default: FARHAND_MODEL, else the conversation's, else the engine's)",
    )
    parser.add_argument(
        "--reasoning",
        choices=["auto", "low", "medium", "high", "xhigh", "max"],
        help="the reasoning effort (default: the conversation's, else the setting)",
    )
    parser.add_argument("--yolo", action="store_true", help="no questions and no sandbox")
    parser.add_argument(
        "--max-cost", metavar="USD", type=_dollars, help="spend at most this in this run"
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


def add_headless_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("without a screen")
    group.add_argument("--max-turns", metavar="N", type=number(int), help="at most N model calls")
    group.add_argument("--timeout", metavar="SECONDS", type=number(float), help="stop after this")
    group.add_argument("--attach", metavar="FILE", action="append", help="send a local file along")
    group.add_argument("--stream-json", action="store_true", help="print an event a line")


def _dollars(typed: str) -> float:
    return number(float)(typed.strip().removeprefix("$"))


def check_start_options(args: argparse.Namespace) -> None:
    if args.discuss and args.conversation:
        raise Failure("Give --discuss or --conversation, not both.")
