"""The help, drawn from the tables of commands and keys."""

from collections.abc import Iterator

from farhand_client.tui.commands import COMMANDS
from farhand_client.tui.keys import KEYS
from farhand_client.tui.lines import ACCENT, BLANK, Line, wrap


def help_lines(width: int) -> Iterator[Line]:
    tables = (
        [(command.usage, command.summary) for command in COMMANDS],
        [(key.label, key.summary) for key in KEYS if key.label],
    )
    column = max(len(name) for table in tables for name, _ in table) + 2
    for table in tables:
        yield BLANK
        for name, summary in table:
            first, rest = ((ACCENT, name.ljust(column)),), (("", " " * column),)
            yield from wrap([("", summary)], width, first, rest)
    yield BLANK
