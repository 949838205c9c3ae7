"""Finds the line of a key in a TOML file, which tomllib does not keep."""

import contextlib
import functools
import itertools
import operator
import re
import tomllib
from collections.abc import Callable, Sequence
from typing import Any

_MARK = "_is_here_"
_MOST_TRIES = 60


def line_of(
    text: str,
    keys: Sequence[str | int],
    word: str = "",
    load: Callable[[str], Any] = tomllib.loads,
) -> int:
    """The line of the last of `keys`, or of `word` in its value, or else of what holds it.

    It marks each mention in turn, and sees where in the document the mark lands.
    """
    if not keys:
        return 1
    outer, sought = (keys, word) if word else (keys[:-1], str(keys[-1]))
    mentions = re.finditer(rf"(?<!\w){re.escape(sought)}(?!\w)", text)
    for mention in itertools.islice(mentions, _MOST_TRIES):
        with contextlib.suppress(ValueError, LookupError, TypeError):
            marked = load(text[: mention.end()] + _MARK + text[mention.end() :])
            found = functools.reduce(operator.getitem, outer, marked)
            if sought + _MARK in (str(found) if word else found):
                return text.count("\n", 0, mention.start()) + 1
    return line_of(text, outer, load=load)
