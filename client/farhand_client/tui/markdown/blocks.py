"""Turns Markdown's lines into the screen's, remembering only the blocks that are still open."""

import re
from dataclasses import dataclass, replace

from farhand_client.tui.lines import ACCENT, BLANK, BOLD, DIM, WIDEST_PROSE, Line, width_of, wrap
from farhand_client.tui.markdown.code import Highlighter
from farhand_client.tui.markdown.inline import inline
from farhand_client.tui.markdown.table import Table

_QUOTE = re.compile(r"( *> ?)*")
_FENCE = re.compile(r"(`{3,}(?!.*`)|~{3,}) *([^\s,{:]*)")
_HEADING = re.compile(r"(#{1,6}) +(.*?)(?: +#+)?$")
_RULE = re.compile(r"([-*_=])(?: *\1){2,} *$")
_ITEM = re.compile(r"([-*+]|\d{1,9}[.)])(?: +|$)")
_CODE_MARGIN: Line = (("", "  "),)


@dataclass(frozen=True)
class _Fence:
    mark: str
    indent: int
    quotes: int
    highlighter: Highlighter


class Blocks:
    """Every field is immutable, so a shallow copy can run ahead without disturbing this one."""

    def __init__(self) -> None:
        self._fence: _Fence | None = None
        self._table: Table | None = None
        # A line that is a table's head if the next is its rule.
        self._maybe_head = ""
        # For each open list item: where its marker was in the source, and its width on screen.
        self._items: tuple[tuple[int, int], ...] = ()
        self._quotes = 0
        self._begun = self._gap = False
        # The unfinished row of a line that comes in parts, and the margin and style of the rest.
        self._carried: tuple[Line, Line, str] | None = None

    @property
    def in_code(self) -> bool:
        return self._fence is not None

    def resumed(self) -> "Blocks":
        """For the rest of a text that was cut: code goes on as code."""
        blocks = Blocks()
        if self._fence:
            blocks._fence, blocks._items, blocks._quotes = self._fence, self._items, self._quotes
        return blocks

    def line(self, text: str, width: int, *, ends: bool) -> list[Line]:
        """Draw a line, or without `ends` one part of a long line."""
        if self._carried:
            row, margin, style = self._carried
            return self._prose(text, width, row, margin, style, ends)
        if fence := self._fence:
            if not fence.quotes or text.lstrip().startswith(">"):
                return self._code(fence, text)
            self._fence = None
        quoting = _QUOTE.match(text)
        assert quoting
        quotes, rest = quoting[0].count(">"), text[quoting.end() :].expandtabs(4)
        if ends and self._table and "|" in rest:
            rows, self._table = self._table.add(rest, width - width_of(self._margin()))
            return self._indented(rows)
        if ends and self._maybe_head and (table := Table.begin(self._maybe_head, rest)):
            self._table, self._maybe_head = table, ""
            return []
        lines = self.finish(width)
        body = rest.lstrip(" ")
        if not body.strip() and not quotes:
            self._gap = self._begun
            return lines
        indent = len(rest) - len(body)
        outer = len(text) - len(text.lstrip(" "))
        self._items = tuple(item for item in self._items if item[0] < max(indent, outer))
        self._quotes = quotes
        lines += [BLANK] * self._gap
        self._begun, self._gap = True, False
        if indent >= 4 and not self._items and not _FENCE.match(body):
            return [*lines, (*self._margin(), ("", rest))]
        return lines + self._block(body, indent, width, ends)

    def finish(self, width: int) -> list[Line]:
        """Draw what was held back."""
        lines = [self._carried[0]] if self._carried else []
        margin = self._margin()
        if self._table:
            lines += self._indented(self._table.settle(width - width_of(margin))[0])
        if self._maybe_head:
            lines += self._prose(self._maybe_head, width, margin, margin, "", ends=True)
        self._table, self._maybe_head, self._carried = None, "", None
        return lines

    def _block(self, body: str, indent: int, width: int, ends: bool) -> list[Line]:
        first = margin = self._margin()
        if _RULE.match(body):
            return [(*margin, (DIM, "─" * min(40, width - width_of(margin))))]
        while item := _ITEM.match(body):
            marker = f"{item[1]} " if item[1][0].isdigit() else "• "
            first = (*first, (ACCENT, marker))
            self._items = (*self._items, (indent, len(marker)))
            indent, body = indent + item.end(), body[item.end() :]
        marked, margin = first != margin, self._margin()
        if fence := _FENCE.match(body):
            self._fence = _Fence(fence[1], indent, self._quotes, Highlighter(fence[2].lower()))
            return [first] if marked else []
        if heading := _HEADING.match(body.rstrip() if ends else body):
            style = f"{BOLD} underline" if len(heading[1]) == 1 else BOLD
            return self._prose(heading[2], width, first, margin, style, ends)
        if ends and "|" in body and not marked:
            self._maybe_head = body
            return []
        return self._prose(body, width, first, margin, "", ends)

    def _prose(
        self, text: str, width: int, first: Line, margin: Line, style: str, ends: bool
    ) -> list[Line]:
        spans = inline(text.rstrip() if ends else text, style)
        rows = wrap(spans, min(width, WIDEST_PROSE), first, margin)
        self._carried = None if ends else (rows.pop(), margin, style)
        return rows

    def _code(self, fence: _Fence, text: str) -> list[Line]:
        text = re.sub(f"^( *> ?){{{fence.quotes}}} {{0,{fence.indent}}}", "", text)
        if re.fullmatch(f" {{0,3}}{fence.mark}+ *", text):
            self._fence = None
            return []
        spans, highlighter = fence.highlighter.line(text.expandtabs(4))
        self._fence = replace(fence, highlighter=highlighter)
        # The terminal wraps it, so that a long line is still one line when it is copied.
        return [(*self._margin(), *_CODE_MARGIN, *spans)]

    def _margin(self) -> Line:
        spans = (("", " " * sum(size for _, size in self._items)), (DIM, "│ " * self._quotes))
        return tuple(span for span in spans if span[1])

    def _indented(self, lines: list[Line]) -> list[Line]:
        return [(*self._margin(), *line) for line in lines]
