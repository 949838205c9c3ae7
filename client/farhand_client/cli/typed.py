"""The arguments that commands share: a short text, a number that names one, and a secret."""

import argparse
import sys

from farhand_client.cli.output import say
from farhand_client.cli.parser import Parser, number
from farhand_client.errors import Failure
from farhand_proto.wire import as_text

# Far more than the engine takes, so that it is the one to state its limit.
_MOST_BYTES = 1 << 16


def add_text(parser: Parser, how_many: str, what: str) -> None:
    parser.add_argument("text", nargs=how_many, help=f"{what}; - reads standard input")


def text_of(
    args: argparse.Namespace,
    most_bytes: int = _MOST_BYTES,
    advice: str = "Put it in a file such as AGENTS.md.",
) -> str:
    if args.text != ["-"]:
        data = " ".join(args.text).encode(errors="surrogateescape")
        return data.decode(errors="replace")
    if sys.stdin.isatty():
        say("Type the text, then Ctrl+D on a line of its own.")
    if len(data := sys.stdin.buffer.read(most_bytes + 1)) > most_bytes:
        raise Failure(f"That is far too long, at over {most_bytes >> 10} KB. {advice}")
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise Failure(f"The text is not UTF-8 (at byte {error.start}).") from None


def an_id(typed: str) -> float:
    return number(int)(typed.removeprefix("#"))


def secret(prompt: str) -> str:
    """Piped in, or typed with no echo."""
    if sys.stdin.isatty():
        import getpass

        return as_text(getpass.getpass(f"{prompt} "))
    data = sys.stdin.buffer.read(_MOST_BYTES)
    wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))  # As PowerShell saves a file.
    return data.decode("utf-16" if wide else "utf-8-sig", "replace")
