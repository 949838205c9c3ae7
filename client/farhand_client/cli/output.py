"""How commands print: results on stdout, all else on stderr, and foreign text made harmless."""

import argparse
import os
import sys
from collections.abc import Container, Sequence

from farhand_client.plain import one_line, plain

# ECMA-48's codes, of the terminal's own colours only.
BOLD, DIM, RED, GREEN, YELLOW = "1", "2", "31", "32", "33"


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


def print_table(
    headings: Sequence[str], rows: Sequence[Sequence[str]], *, numbers: Container[int] = ()
) -> None:
    """The columns in `numbers` are set to the right."""
    table = [[one_line(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(_cells, column)) for column in zip(*table, strict=True)]
    for row in table:
        gaps = (" " * (width - _cells(cell)) for cell, width in zip(row, widths, strict=True))
        padded = (
            gap + cell if column in numbers else cell + gap
            for column, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        )
        line = "  ".join(padded).rstrip()
        print(styled(line, DIM) if row is table[0] else line)


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(2 if east_asian_width(each) in "WF" else not combining(each) for each in text)


def styled(text: str, style: str) -> str:
    """`text` in a style, if stdout is a terminal that wants them."""
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{style}m{text}\x1b[0m" if wanted and sys.stdout.isatty() else text


def columns() -> int | None:
    """The width of stdout, if it is a terminal."""
    return (os.get_terminal_size().columns or 80) if sys.stdout.isatty() else None


def show_passing(text: str) -> None:
    """On a terminal, a few words that the next line covers. "" wipes them."""
    if columns():
        print(f"{text:15}", end="\r", flush=True)


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str:
    print(plain(question), end=" ", file=sys.stderr, flush=True)
    return input().strip()


def confirm(question: str) -> bool:
    return ask(f"{question} [Y/n]").lower() in ("", "y", "yes")
