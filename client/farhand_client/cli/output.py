"""How commands print: results on stdout, all else on stderr, and foreign text made harmless."""

import argparse
import sys
from collections.abc import Sequence

from farhand_client.plain import one_line, plain
from farhand_client.words import timestamp as timestamp


def say(sentence: str) -> None:
    try:
        print(plain(sentence), file=sys.stderr, flush=True)
    except OSError:
        return  # Nobody is listening, which is no reason to stop or to change the exit code.


def print_json(value: object) -> None:
    import json

    print(json.dumps(value), flush=True)


def report(args: argparse.Namespace, value: object, sentence: str) -> None:
    """A command's result: as JSON if that was asked for, else in words."""
    if args.json:
        print_json(value)
    else:
        print(plain(sentence), flush=True)


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = [[one_line(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(map(str.ljust, row, widths)).rstrip())


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str:
    print(plain(question), end=" ", file=sys.stderr, flush=True)
    return input().strip()


def confirm(question: str) -> bool:
    return ask(f"{question} [Y/n]").lower() in ("", "y", "yes")
