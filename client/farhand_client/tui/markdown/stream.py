"""Markdown that arrives in pieces. What is drawn depends on the text alone, never on the pieces."""

import copy
from collections.abc import Iterator

from farhand_client.plain import plain
from farhand_client.tui.lines import Line
from farhand_client.tui.markdown.blocks import Blocks
from farhand_client.tui.markdown.inline import safe_cut

# A longer line is drawn in parts, which bounds the work of a frame. A cut would show in code or in
# a table's row, so those may be longer.
_LONGEST_PROSE = 600
_LONGEST_VERBATIM = 8000


class MarkdownStream:
    def __init__(self, cut: "MarkdownStream | None" = None) -> None:
        """`cut` has the beginning of the same text, which was cut short."""
        self._blocks: Blocks = cut._blocks.resumed() if cut else Blocks()
        self._unfinished = ""

    def feed(self, piece: str, width: int) -> Iterator[Line]:
        """The lines that no later text can change."""
        text, at = self._unfinished + piece, 0
        self._unfinished = ""
        while True:
            verbatim = self._blocks.in_code or text.startswith("|", at)
            longest = _LONGEST_VERBATIM if verbatim else _LONGEST_PROSE
            end = text.find("\n", at, at + longest)
            if end >= 0:
                part, at = text[at:end].removesuffix("\r"), end + 1
            elif len(text) - at >= longest:
                part = text[at : at + longest]
                part = part if verbatim else part[: safe_cut(part)]
                at += len(part)
            else:
                self._unfinished = text[at:]
                return
            yield from self._blocks.line(plain(part), width, ends=end >= 0)

    def rest(self, width: int) -> list[Line]:
        """The lines still to come if the text ended here."""
        blocks = copy.copy(self._blocks)
        last = plain(self._unfinished.removesuffix("\r"))
        return (blocks.line(last, width, ends=True) if last else []) + blocks.finish(width)


def indented(markdown: str, width: int) -> list[Line]:
    """A whole text, set in by two columns."""
    stream = MarkdownStream()
    rows = (*stream.feed(markdown, width - 2), *stream.rest(width - 2))
    return [(("", "  "), *row) if row else row for row in rows]
