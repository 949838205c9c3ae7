"""The kinds of row that places are made of. Text from elsewhere is made plain here."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from farhand_client.plain import literal, one_line
from farhand_client.tui.lines import (
    ACCENT,
    ASKING,
    BAD,
    BOLD,
    DIM,
    Line,
    Span,
    cells,
    clip,
    fold,
    width_of,
)
from farhand_client.words import span, whereabouts
from farhand_proto import events_pb2
from farhand_proto.events_pb2 import Conversation
from farhand_proto.wire import now
from farhand_proto.work_pb2 import Task

INDENT: Line = (("", "  "),)
# Begins a row that gets no margin.
FLUSH: Span = ("class:flush", "")
_YEAR_SECONDS = 365 * 86400
_STATES = {
    events_pb2.STATE_RUNNING: (ACCENT, "running"),
    events_pb2.STATE_WAITING: (ASKING, "waiting"),
    events_pb2.STATE_INTERRUPTED: (DIM, "interrupted"),
    events_pb2.STATE_FAILED: (BAD, "failed"),
}


class Cell(NamedTuple):
    text: str
    # 0 takes what the others leave; a negative width sets the text to the right.
    width: int = 0
    style: str = ""


def columns(width: int, *row: Cell) -> Line:
    """Cells side by side. Where the terminal is too narrow for them all, the last ones go."""
    kept = list(row)
    while (spare := width - sum(abs(cell.width) + 2 for cell in kept) + 2) < 12 and len(kept) > 1:
        kept.pop()
    spans: list[Span] = []
    for cell in kept:
        size = abs(cell.width) or spare
        text = "".join(part for _, part in clip((("", one_line(cell.text[:2000])),), size))
        gap = " " * (size - cells(text))
        spans += [(cell.style, gap + text if cell.width < 0 else text + gap), ("", "  ")]
    return tuple(spans[:-1])


def unbroken(text: str, style: str, width: int) -> list[Line]:
    """For what is copied with the mouse: a line that is too long gains no space where it breaks."""
    lines = literal(text).split("\n")
    return [(FLUSH, (style, part)) for line in lines for part in fold(line, width)]


def heading(text: str) -> Line:
    return ((BOLD, one_line(text)),)


def hints(keys: Iterable[tuple[str, str]], width: int) -> list[Line]:
    """Keys and what they do, in as few rows as break none of them."""
    rows: list[Line] = []
    for label, does in keys:
        if not label:
            continue
        hint: Line = (("", label), (DIM, f" {does}"))
        if rows and width_of(longer := (*rows[-1], (DIM, " · "), *hint)) <= width:
            rows[-1] = longer
        else:
            rows.append(hint)
    return rows


def age(milliseconds: int) -> str:
    """To the minute, so that a still screen is drawn only once in one."""
    seconds = (now() - milliseconds) / 1000
    if seconds >= _YEAR_SECONDS:
        return f"{seconds // _YEAR_SECONDS:.0f}y"
    return "now" if seconds < 60 else span(seconds)


def project(row: Conversation) -> str:
    return whereabouts(row) or folder(row.workspace)


def as_row(task: Task) -> Conversation:
    """For a list that has both."""
    return Conversation(task=task.key, title=task.title, workspace=task.project)


def folder(path: str) -> str:
    return os.path.basename(path) or path


def state(row: Conversation) -> Span:
    return (DIM, "archived") if row.archived else _STATES.get(row.state, ("", ""))
