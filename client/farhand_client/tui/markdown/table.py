"""Tables. The first rows settle the columns' widths, so a long table need not wait for its end."""

import re
from dataclasses import dataclass, replace
from itertools import zip_longest

from farhand_client.tui.lines import BLANK, BOLD, DIM, Line, Span, width_of, wrap
from farhand_client.tui.markdown.inline import inline

# A cell has several lines where it was written with <br>.
Cell = tuple[Line, ...]
Row = tuple[Cell, ...]

_MEASURED_ROWS = 30
_GAP = 3
_NARROWEST = 8


@dataclass(frozen=True)
class Table:
    # "<", "^" or ">" for each column.
    aligns: tuple[str, ...]
    head: Row
    held: tuple[Row, ...] = ()
    # The width that each column would like, once that is settled.
    wanted: tuple[int, ...] = ()

    @classmethod
    def begin(cls, head: str, rule: str) -> "Table | None":
        """The table that these two lines begin, if they do."""
        marks = _split(rule)
        if "|" not in rule or not all(re.fullmatch(":?-+:?", mark) for mark in marks):
            return None
        aligns = ("<" if mark[-1] != ":" else "^" if mark[0] == ":" else ">" for mark in marks)
        return cls(tuple(aligns), _row(head, len(marks), BOLD))

    def add(self, text: str, width: int) -> tuple[list[Line], "Table"]:
        row = _row(text, len(self.aligns), "")
        if self.wanted:
            return self._draw(row, width), self
        table = replace(self, held=(*self.held, row))
        return table.settle(width) if len(table.held) == _MEASURED_ROWS else ([], table)

    def settle(self, width: int) -> tuple[list[Line], "Table"]:
        """Draw the rows that were held back for measuring."""
        if self.wanted:
            return [], self
        columns = zip(self.head, *self.held, strict=True)
        wanted = (max(1, *(width_of(line) for cell in c for line in cell)) for c in columns)
        table = replace(self, held=(), wanted=tuple(wanted))
        lines = []
        if widths := table._widths(width):
            rule = (" " * _GAP).join("─" * size for size in widths)
            lines = [*table._draw(self.head, width), ((DIM, rule),)]
        rows = self.held or (() if widths else (self.head,))
        return lines + [line for row in rows for line in table._draw(row, width)], table

    def _widths(self, width: int) -> list[int]:
        """The widest columns give way first. Empty where the table cannot fit at all."""
        room = width - _GAP * (len(self.wanted) - 1)
        for cap in range(min(max(self.wanted), width), 0, -1):
            widths = [min(size, cap) for size in self.wanted]
            if sum(widths) <= room:
                return widths
            if cap <= _NARROWEST:
                break
        return []

    def _draw(self, row: Row, width: int) -> list[Line]:
        widths = self._widths(width)
        if not widths:
            return self._as_record(row, width)
        wrapped = (
            [part for line in cell for part in wrap(line, size)]
            for cell, size in zip(row, widths, strict=True)
        )
        lines = []
        for parts in zip_longest(*wrapped, fillvalue=BLANK):
            spans: list[Span] = []
            after = 0
            for part, size, align in zip(parts, widths, self.aligns, strict=True):
                spare = max(0, size - width_of(part))
                before = {"<": 0, "^": spare // 2, ">": spare}[align]
                spans += [("", " " * (after + before)), *part]
                after = spare - before + _GAP
            lines.append(tuple(spans))
        return lines

    def _as_record(self, row: Row, width: int) -> list[Line]:
        fields = (
            [span for line in (*name, (("", ":"),), *cell) for span in (*line, ("", " "))]
            for name, cell in zip(self.head, row, strict=True)
        )
        return [*(line for field in fields for line in wrap(field, width)), BLANK]


def _split(text: str) -> list[str]:
    inner = re.sub(r"^\||(?<!\\)\|$", "", text.strip())
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]


def _row(text: str, columns: int, style: str) -> Row:
    # Surplus cells join the last, because an unescaped bar must not cost the reader any text.
    found = _split(text) + [""] * columns
    last = " | ".join(filter(None, found[columns - 1 :]))
    return tuple(
        tuple(inline(line, style) for line in re.split(r"<br ?/?>", cell))
        for cell in (*found[: columns - 1], last)
    )
