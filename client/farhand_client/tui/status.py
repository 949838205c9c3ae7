"""The status line."""

import os
from typing import NamedTuple

from farhand_client.plain import one_line
from farhand_client.tui.beside import Beside
from farhand_client.tui.connection import Connection
from farhand_client.tui.entries import cost
from farhand_client.tui.lines import ACCENT, ASKING, BAD, BOLD, DIM, Line, cells, wrap
from farhand_client.tui.screen import Screen
from farhand_client.tui.shown import Shown
from farhand_client.tui.start import Start
from farhand_client.tui.view import View
from farhand_client.words import count, tokens

_BETWEEN = " · "
_INDENT: Line = (("", "  "),)
_NEARLY_FULL = 0.8
_SHARE_OF_THE_WINDOW = 6


class _Field(NamedTuple):
    style: str
    text: str
    # What it says when that saves a row.
    short: str = ""


class Status:
    def __init__(
        self, start: Start, screen: Screen, connection: Connection, view: View, beside: Beside
    ) -> None:
        self._beside = beside
        self._start = start
        self._screen = screen
        self._connection = connection
        self._view = view

    def rows(self, width: int, free: int) -> list[Line]:
        shown = self._view.shown
        turn, questions = shown.replica.turn, self._connection.questions
        others = ", ".join(dict.fromkeys(map(one_line, shown.others)))
        elsewhere = sum(where != shown.conversation.id for where in questions.values())
        unseen = self._connection.unseen
        yolo = self._start.terms.yolo or (turn and turn.yolo)
        fields = [
            _Field(f"{BOLD} reverse {BAD}", " YOLO " if yolo else ""),
            _Field(f"{BOLD} {ACCENT}", "NORMAL" if self._screen.vi_is_navigating else ""),
            _Field(f"{BOLD} {ACCENT}", shown.lead and f"{one_line(shown.lead)} lead"),
            self._machine(),
            self._workspace(shown),
            self._model(shown),
            *self._use(shown),
            _Field(DIM, count(shown.orders, "order") if shown.orders else ""),
            _Field(ACCENT, count(tasks, "task") if (tasks := self._beside.running) else ""),
            _Field(ACCENT, count(shown.jobs, "job") if shown.jobs else ""),
            _Field(ASKING, "waiting" if shown.replica.questions and self._screen.box.lent else ""),
            _Field(ASKING, f"{elsewhere} in the inbox" if elsewhere else ""),
            _Field(ASKING, count(unseen, "notification") if unseen else ""),
            _Field(DIM, others and f"with {others}"),
        ]
        rows = _fit([field for field in fields if field.text], width)
        if trouble := one_line(self._connection.trouble):
            rows += wrap([(BAD, trouble)], width, _INDENT, _INDENT)
        if shown.replica.questions or self._screen.box.lent:
            # In a small window, the card or the list needs the rows more.
            del rows[max(1, self._screen.height // _SHARE_OF_THE_WINDOW) :]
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
            return _Field(DIM, "discussion" if shown.conversation.discussion else "scratch folder")
        if checkout := shown.conversation.checkout:
            return _Field(DIM, f"worktree of {one_line(os.path.basename(checkout))}", "worktree")
        path, home = one_line(shown.conversation.workspace), os.path.expanduser("~/")
        if self._connection.local and path.startswith(home):
            path = f"~/{path.removeprefix(home)}"
        branch = shown.branch and f" ({one_line(shown.branch)})"
        return _Field(DIM, path + branch, os.path.basename(path) + branch)

    def _model(self, shown: Shown) -> _Field:
        turn = shown.replica.turn
        model, effort = (
            (turn.model, turn.reasoning) if turn and turn.model else self._view.next_model
        )
        model = one_line(f"{model} {'' if effort == 'auto' else effort}") if model else ""
        return _Field(DIM, model, model.rpartition("/")[2])

    def _use(self, shown: Shown) -> list[_Field]:
        totals, fields = shown.replica.totals, []
        if totals.context:
            share = totals.context / shown.window if shown.window else 0
            used = f"{max(share, 0.01):.0%}" if shown.window else tokens(totals.context)
            fields.append(_Field(ASKING if share >= _NEARLY_FULL else DIM, f"{used} context"))
        if totals.calls:
            fields.append(_Field(DIM, cost(totals.usage)))
        if (usage := totals.usage).tokens_cached and usage.tokens_in:
            fields.append(_Field(DIM, f"{usage.tokens_cached / usage.tokens_in:.0%} cached"))
        for agent, windows in shown.replica.windows.items():
            if current := [each for each in windows if each.resets > shown.now()]:
                fullest = max(current, key=lambda each: each.percent)
                used = one_line(f"{fullest.percent:.0f}% of {fullest.name}")
                fields.append(_Field(DIM, f"{one_line(agent)} {used}"))
        return fields


def _fit(fields: list[_Field], width: int) -> list[Line]:
    """As few rows as shortening can give, with as little of it as that takes. All fields matter."""
    tries = [_break(fields, width)]
    for index, field in enumerate(fields):
        if field.short and len(tries[-1]) > 1:
            fields[index] = field._replace(text=field.short)
            tries.append(_break(fields, width))
    return [
        (*_INDENT, *[span for f in row for span in ((DIM, _BETWEEN), (f.style, f.text))][1:])
        for row in min(tries, key=len)
        if row
    ]


def _break(fields: list[_Field], width: int) -> list[list[_Field]]:
    rows: list[list[_Field]] = [[]]
    for field in fields:
        if 2 + cells(_BETWEEN.join(each.text for each in [*rows[-1], field])) > width:
            rows.append([])
        rows[-1].append(field)
    return rows
