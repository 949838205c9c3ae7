"""Highlights a code block a line at a time, in the terminal's own colours."""

import functools
from dataclasses import dataclass, replace
from typing import Any

from farhand_client.tui.lines import DIM, Line, Span

# The first that a token's type begins with.
_STYLES = (
    ("Token.Comment.Preproc", "ansimagenta"),
    ("Token.Comment", DIM),
    ("Token.Keyword.Type", "ansicyan"),
    ("Token.Keyword", "ansimagenta"),
    ("Token.Operator.Word", "ansimagenta"),
    ("Token.Literal.String", "ansigreen"),
    ("Token.Literal.Number", "ansicyan"),
    ("Token.Name.Builtin", "ansicyan"),
    ("Token.Name.Decorator", "ansicyan"),
    ("Token.Name.Tag", "ansicyan"),
    ("Token.Name.Function", "bold"),
    ("Token.Name.Class", "bold"),
    ("Token.Generic.Inserted", "ansigreen"),
    ("Token.Generic.Deleted", "ansired"),
    ("Token.Generic.Subheading", "ansicyan"),
    ("Token.Generic.Heading", "bold"),
)
_LONGEST_LEXED = 600
# Follows each line. It ends a block comment, which many lexers know only when it is whole, and its
# own type tells whether the next line begins inside a comment or a string.
_PROBE = "\n*/\n"


@dataclass(frozen=True)
class Highlighter:
    language: str
    # The lines that opened a string or a comment that is still open. Lexing these and not the whole
    # block keeps the cost of a line the same throughout.
    opening: str = ""

    def line(self, text: str) -> tuple[Line, "Highlighter"]:
        """The line in colour, and the highlighter for the next."""
        source = self.opening + text
        lexer = _lexer(self.language)
        if not lexer or len(source) > _LONGEST_LEXED:
            return (("", text),), replace(self, opening="")
        spans: list[Span] = []
        start, at, still_open = len(self.opening), 0, False
        for _, kind, value in lexer.get_tokens_unprocessed(source + _PROBE):
            if part := value[max(0, start - at) : max(0, len(source) - at)]:
                spans.append((_style(kind), part))
            at += len(value)
            if at > len(source) + 1:
                still_open = str(kind).startswith(("Token.Literal.String", "Token.Comment"))
                break
        if "".join(part for _, part in spans) != text:  # Some lexers drop what they cannot place.
            return (("", text),), replace(self, opening="")
        if not still_open:
            return tuple(spans), replace(self, opening="")
        within = self.opening and len({style for style, _ in spans}) <= 1
        return tuple(spans), self if within else replace(self, opening=f"{source}\n")


@functools.lru_cache(maxsize=64)
def _lexer(language: str) -> Any:
    if not language:
        return None
    from pygments.lexers import get_lexer_by_name  # type: ignore[import-untyped]

    try:
        return get_lexer_by_name(language, startinline=True)
    except ValueError:
        return None


@functools.cache
def _style(kind: object) -> str:
    return next((style for name, style in _STYLES if str(kind).startswith(name)), "")
