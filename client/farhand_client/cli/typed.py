"""The arguments that `memory` and `standing` share: a short text, and a number that names one."""

import argparse
import sys

from farhand_client.cli.output import say
from farhand_client.cli.parser import Parser, number
from farhand_client.errors import Failure

# Far more than the engine takes, so that it is the one to state its limit.
_MOST_BYTES = 1 << 16


def add_text(parser: Parser, how_many: str, what: str) -> None:
    parser.add_argument("text", nargs=how_many, help=f"{what}; - reads standard input")


def text_of(args: argparse.Namespace) -> str:
    if args.text != ["-"]:
        data = " ".join(args.text).encode(errors="surrogateescape")
        return data.decode(errors="replace")
    if sys.stdin.isatty():
        say("Type the text, then Ctrl+D on a line of its own.")
    if len(data := sys.stdin.buffer.read(_MOST_BYTES + 1)) > _MOST_BYTES:
        raise Failure("That is far too long. Put it in a file such as AGENTS.md.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Failure(f"The text is not UTF-8 (at byte {error.start}).") from None


def an_id(typed: str) -> float:
    return number(int)(typed.removeprefix("#"))
