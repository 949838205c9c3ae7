"""`farhand doctor`: checks all that can be checked for free, and gives a fix for each fault."""

import argparse
import textwrap
from typing import Any

from farhand_client.cli.checks import FAULT, OK, WARNING, findings
from farhand_client.cli.output import (
    BOLD,
    GREEN,
    RED,
    YELLOW,
    columns,
    print_json,
    show_passing,
    styled,
)
from farhand_client.plain import one_line
from farhand_client.words import count, enum_word
from farhand_proto.upkeep_pb2 import Finding

_MARKS = {OK: ("✓", GREEN), FAULT: ("✗", RED)}
_MARGIN = 15


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand doctor --host devbox"


def run(args: argparse.Namespace) -> int:
    found = []
    for finding in findings(args):
        found.append(finding)
        if not args.json:
            _print(finding)
            show_passing("Checking…")
    levels = [finding.level for finding in found]
    if args.json:
        print_json([_as_json(finding) for finding in found])
    else:
        counts = {"fault": levels.count(FAULT), "warning": levels.count(WARNING)}
        bad = " and ".join(count(number, noun) for noun, number in counts.items() if number)
        show_passing("")
        print(f"\n{bad or 'All is well'}.")
    return 1 if FAULT in levels else 0


def _print(finding: Finding) -> None:
    mark, colour = _MARKS.get(finding.level, ("!", YELLOW))
    area = styled(one_line(finding.area).ljust(_MARGIN - 3), BOLD)
    rows = _rows(finding.text)
    if finding.fix:
        rows += [styled(row, colour) for row in _rows(f"Fix: {finding.fix}")]
    print(styled(mark, colour), area, f"\n{' ' * _MARGIN}".join(rows), flush=True)


def _rows(text: str) -> list[str]:
    if not (width := columns()):
        return [one_line(text)]
    room = max(width - _MARGIN, 20)
    return textwrap.wrap(one_line(text), room, break_long_words=False, break_on_hyphens=False)


def _as_json(finding: Finding) -> dict[str, Any]:
    return {
        "area": finding.area,
        "level": enum_word(Finding.Level, finding.level),
        "text": finding.text,
        "fix": finding.fix or None,
    }
