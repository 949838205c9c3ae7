"""Makes text from a model, a tool or another machine safe to print."""

import re

# Escape sequences as ECMA-48 defines them: control sequences, then strings such as titles.
_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)")
# Controls but tab and line feed, and the marks that reorder text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """`text` without its escape sequences, and with other controls spelled out."""
    if not _CONTROL.search(text):
        return text
    return literal(_SEQUENCE.sub("", text).replace("\r\n", "\n"))


def literal(text: str) -> str:
    """`text` with every control spelled out and nothing dropped: for what a person approves."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return " ".join(plain(text).split())
