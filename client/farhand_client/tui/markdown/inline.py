"""Emphasis, code spans and links within one line."""

import functools
import re
from typing import TYPE_CHECKING

from farhand_client.tui.lines import ACCENT, BOLD, DIM, Line, Span

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# An underscore within a word is none.
_MARKUP = re.compile(r"[*`~\[<&\\]|(?<![^\W_])_|_(?![^\W_])")
# The code spans and bold words that can be read only one way. Few lines have any other markup.
_PLAINLY = re.compile(
    r"(?<![*`])(?:`(?! )([^`\n]+)`|\*\*([^\W_](?:[^*_`~\[<&\\\n]*[^\W_])?)\*\*)(?![*`])"
)
_STYLES = {"strong": BOLD, "em": "italic", "s": "strike", "link": "underline"}


@functools.cache
def parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("strikethrough")


def inline(text: str, base: str = "") -> Line:
    """HTML stays as written, and a link shows its address: no text hides where it leads."""
    pieces = _PLAINLY.split(text)
    if any(map(_MARKUP.search, pieces[::3])):
        return parsed(text, base)
    styles = base, f"{base} {ACCENT}", f"{base} {BOLD}"
    spans = tuple((styles[at % 3], piece) for at, piece in enumerate(pieces) if piece)
    return spans or ((base, ""),)


def parsed(text: str, base: str) -> Line:
    """As `inline`, by the parser, which takes longer to load than a page takes to draw."""
    spans: list[Span] = []
    styles = [base]
    address, label_at = "", 0
    for token in parser().parseInline(text)[0].children or ():
        kind, _, edge = token.type.rpartition("_")
        if edge == "open":
            styles.append(_STYLES[kind])
            if kind == "link":
                address, label_at = str(token.attrs["href"]), len(spans)
        elif edge == "close":
            styles.pop()
            if kind == "link" and address != "".join(text for _, text in spans[label_at:]):
                spans.append((DIM, f" ({address})"))
        elif token.type == "image":
            spans += [(" ".join(styles), token.content), (DIM, f" ({token.attrs['src']})")]
        else:
            extra = [ACCENT] if token.type == "code_inline" else []
            spans.append((" ".join(styles + extra), token.content))
    return tuple(spans)


def safe_cut(text: str) -> int:
    """Where to cut the beginning of a long line: after a space, and outside markup if possible."""
    spaces = [found.end() for found in re.finditer(" ", text) if found.end() > len(text) // 4]
    for cut in reversed(spaces):
        head = text[:cut]
        prose = re.sub(r"`+[^`]*`+", "", head)
        closed = prose.count("[") <= prose.count("]") and "`" not in prose
        if closed and not any(n % 2 for n in (prose.count("**"), prose.count("*"))):
            return cut
    return spaces[-1] if spaces else len(text)
