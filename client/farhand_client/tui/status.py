"""The status line."""

import os
from typing import NamedTuple

from farhand_client.plain import one_line
from farhand_client.tui.connection import Connection
from farhand_client.tui.lines import ACCENT, ASKING, BAD, BOLD, DIM, Line, Span, cells, wrap
from farhand_client.tui.screen import Screen
from farhand_client.tui.start import Start
from farhand_client.tui.view import Shown, View
from farhand_client.words import span
from farhand_proto.wire import now

_BETWEEN = " · "
_INDENT: Line = (("", "  "),)
YOLO: Span = (f"{BOLD} reverse {BAD}", " YOLO ")


class _Field(NamedTuple):
    style: str
    text: str
    # What it says when the line would not fit.
    short: str = ""


class Status:
    def __init__(self, start: Start, screen: Screen, connection: Connection, view: View) -> None:
        self._start = start
        self._screen = screen
        self._connection = connection
        self._view = view

    def rows(self, width: int, free: int) -> list[Line]:
        shown = self._view.shown
        turn = shown.replica.turn
        model = one_line(
            turn.model if turn else self._start.model or shown.replica.model
        ) or one_line(shown.conversation.model)
        others = [one_line(name) for name in shown.others]
        fields = [
            _Field(*YOLO) if self._start.yolo or (turn and turn.yolo) else None,
            self._machine(),
            self._workspace(shown),
            _Field(DIM, model, model.rpartition("/")[2]),
            self._activity(shown),
            _Field(DIM, f"with {', '.join(others)}") if others else None,
        ]
        rows = _fit([field for field in fields if field and field.text], width)
        if trouble := one_line(self._connection.trouble):
            rows += wrap([(BAD, trouble)], width, _INDENT, _INDENT)
        return rows

    def _machine(self) -> _Field:
        name, seconds = one_line(self._start.road.machine), self._connection.round_trip
        if self._connection.trouble:
            return _Field(f"{BOLD} {BAD}", f"{name} reconnecting")
        return _Field(DIM, name if seconds is None else f"{name} {seconds * 1000:.0f} ms")

    def _workspace(self, shown: Shown) -> _Field:
        if not shown.opened.done():
            return _Field(DIM, "opening…")
        if shown.conversation.scratch:
            return _Field(DIM, "scratch folder")
        path, home = one_line(shown.conversation.workspace), os.path.expanduser("~/")
        if self._connection.local and path.startswith(home):
            path = f"~/{path.removeprefix(home)}"
        return _Field(DIM, path, os.path.basename(path))

    def _activity(self, shown: Shown) -> _Field | None:
        replica = shown.replica
        if replica.questions:
            return _Field(ASKING, "waiting for an answer", "waiting")
        if not replica.running:
            return None
        doing = "writing" if shown.transcript.writing else "thinking"
        if replica.tool:
            doing = f"running {one_line(replica.tool.name)}"
        if self._view.interrupting and self._view.interrupting.is_alive():
            doing = "interrupting"
        self._screen.redraw(after=1 - (now() - replica.since) % 1000 / 1000)
        if replica.since:
            doing += f" {span((now() - replica.since) / 1000)}"
        return _Field(ACCENT, f"{doing} (esc interrupts)", doing)


def _fit(fields: list[_Field], width: int) -> list[Line]:
    """One row if shortening will do it; else more, because every field matters."""

    def length(row: list[_Field]) -> int:
        return 2 + cells(_BETWEEN.join(field.text for field in row))

    for index, field in enumerate(fields):
        if field.short and length(fields) > width:
            fields[index] = field._replace(text=field.short)
    rows: list[list[_Field]] = [[]]
    for field in fields:
        if rows[-1] and length([*rows[-1], field]) > width:
            rows.append([])
        rows[-1].append(field)
    return [
        (*_INDENT, *[span for f in row for span in ((DIM, _BETWEEN), (f.style, f.text))][1:])
        for row in rows
    ]
