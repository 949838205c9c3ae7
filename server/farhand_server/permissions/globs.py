"""Matches paths against patterns such as `*.py` and `src/**/*.{ts,tsx}`."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_CHOICES = 100


class BadGlob(ValueError):
    """The pattern cannot be used. The message says why."""


def matcher(pattern: str) -> Callable[[str], bool]:
    """A pattern with no slash matches a name at any depth. A leading `!` inverts it."""
    inverted = pattern.startswith("!")
    choices = [_segments(choice) for choice in _expand(pattern.removeprefix("!"))]
    return lambda path: inverted != any(_matches(choice, path.split("/")) for choice in choices)


def file_names(pattern: str) -> list[str]:
    """Globs of just letters and stars, one of which fits each match's name. Or none at all."""
    choices = [_segments(choice)[-1:] or ["**"] for choice in _expand(pattern)]
    is_plain = all(re.fullmatch(r"(?:[\w.-]|\*(?!\*))+", name, re.ASCII) for [name] in choices)
    return [name for [name] in choices] if is_plain and not pattern.startswith("!") else []


def _expand(pattern: str) -> list[str]:
    done, waiting = [], [pattern]
    while waiting:
        text = waiting.pop()
        if found := _BRACES.search(text):
            waiting += (
                text[: found.start()] + c + text[found.end() :] for c in found[1].split(",")
            )
        else:
            done.append(text)
        if len(done) + len(waiting) > _MOST_CHOICES:
            raise BadGlob(f"The glob has over {_MOST_CHOICES} alternatives. Use a simpler one.")
    return done


def _segments(pattern: str) -> list[str]:
    segments = [segment for segment in pattern.split("/") if segment not in ("", ".")]
    anywhere = ["**"] * ("/" not in pattern.rstrip("/"))
    return anywhere + segments + ["**"] * pattern.endswith("/")


def _matches(segments: list[str], names: list[str]) -> bool:
    if segments and segments[-1] != "**" and not fnmatchcase(names[-1], segments[-1]):
        return False
    # How many names the segments so far can have used up, in rising order.
    reached = [0]
    for segment in segments:
        if segment == "**":
            reached = list(range(reached[0], len(names) + 1))
        else:
            reached = [n + 1 for n in reached if n < len(names) and fnmatchcase(names[n], segment)]
        if not reached:
            return False
    return reached[-1] == len(names)
