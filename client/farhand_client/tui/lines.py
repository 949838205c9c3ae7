"""Styled text, and how it is fitted to a width. A style is never an escape code."""

import re
from collections.abc import Iterable, Iterator

from prompt_toolkit.utils import get_cwidth

from farhand_client.plain import plain

# A prompt-toolkit style and its text; a line is a row of them, with no line feed.
Span = tuple[str, str]
Line = tuple[Span, ...]

BLANK: Line = ()

# Only the terminal's own colours, and none that a light or a dark theme hides.
DIM = "dim"
BOLD = "bold"
ASIDE = "dim italic"
ACCENT = "ansicyan"
GOOD = "ansigreen"
BAD = "ansired"
ASKING = "ansimagenta"

# Prose is hard to read in longer rows than this, however wide the terminal.
WIDEST_PROSE = 120

_WORDS = re.compile(r"[ \t\n]+|[^ \t\n]+")


def cells(text: str) -> int:
    # By character, because prompt-toolkit keeps every short string that it has measured.
    return len(text) if text.isascii() else sum(map(get_cwidth, text))


def width_of(line: Iterable[Span]) -> int:
    return sum(cells(text) for _, text in line)


def fold(text: str, width: int) -> Iterator[str]:
    """`text` cut into rows of `width` cells, with nothing dropped."""
    start = used = 0
    for index, character in enumerate(text):
        size = cells(character)
        if used + size > width and used:
            yield text[start:index]
            start, used = index, 0
        used += size
    yield text[start:]


def clip(line: Line, width: int) -> Line:
    """`line` in one row, ending in an ellipsis where it is longer."""
    if width_of((style, text[: 4 * width]) for style, text in line) <= width:
        return line
    kept: list[Span] = []
    room = width - 1
    for style, text in line:
        head = next(fold(text, room)) if room > 0 else ""
        kept.append((style, head))
        room -= cells(head)
        if head != text:
            return (*kept, (style, "…"))
    return tuple(kept)


def wrap(spans: Iterable[Span], width: int, first: Line = BLANK, rest: Line = BLANK) -> list[Line]:
    """Rows broken between words. `first` begins the first of them, and `rest` each other."""
    rows: list[Line] = []
    row, used = list(first), width_of(first)
    margin = width_of(rest)
    width = max(width, margin + 8)

    def add(style: str, text: str) -> None:
        if row and row[-1][0] == style:
            text = row.pop()[1] + text
        row.append((style, text))

    def new_row() -> None:
        nonlocal row, used
        style, text = row.pop()
        rows.append((*row, (style, text.rstrip(" "))))
        row, used = list(rest), margin

    for word in _words(spans):
        size = width_of(word)
        if word[0][1].startswith(" "):
            if room := max(0, min(size, width - used)):
                add(word[0][0], " " * room)
            used += room
            continue
        if used + size > width >= margin + size:
            new_row()
        for style, text in word:
            # A word that no row can hold, such as a URL or a sentence in Chinese, breaks anywhere.
            for piece in text if used + cells(text) > width else (text,):
                if used + cells(piece) > width:
                    new_row()
                add(style, piece)
                used += cells(piece)
    return [*rows, tuple(row)]


def prose(text: str, style: str, width: int, indent: Line = ()) -> list[Line]:
    lines, width = plain(text).rstrip("\n").split("\n"), min(width, WIDEST_PROSE)
    return [row for line in lines for row in wrap([(style, line)], width, indent, indent)]


def _words(spans: Iterable[Span]) -> Iterator[list[Span]]:
    """Words, which may change style half-way, and the spaces between them."""
    word: list[Span] = []
    for style, text in spans:
        for piece in _WORDS.findall(text):
            if piece[0] not in " \t\n":
                word.append((style, piece))
                continue
            if word:
                yield word
            word = []
            yield [(style, " " * len(piece.replace("\t", "    ")))]
    if word:
        yield word
