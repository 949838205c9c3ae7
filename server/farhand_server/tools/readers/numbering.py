"""The numbers that Word puts before paragraphs. A file holds only the rules for them."""

import re
from collections import defaultdict
from typing import Any

from docx.oxml.ns import qn

_ROMAN = (
    ("", "m", "mm", "mmm"),
    ("", "c", "cc", "ccc", "cd", "d", "dc", "dcc", "dccc", "cm"),
    ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"),
    ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"),
)


class Numbering:
    def __init__(self, part: Any) -> None:
        """`part` is the root of numbering.xml, or empty."""
        self._lists = _by("w:numId", "w:num", part)
        self._schemes = _by("w:abstractNumId", "w:abstractNum", part)
        # Lists of one scheme count on from each other, unless one says where it starts.
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def next(self, list_id: str, level: int) -> str:
        """The label of the list's next paragraph, such as "2.1", "(b)" or "-"."""
        if (listing := self._lists.get(list_id)) is None:
            return "-"
        scheme = value(listing, "w:abstractNumId")
        overrides = _by("w:ilvl", "w:lvlOverride", listing)
        rules = _by("w:ilvl", "w:lvl", self._schemes.get(scheme, ()))
        for override in overrides.values():
            rules |= _by("w:ilvl", "w:lvl", override)

        def rule(at: int, name: str) -> str:
            return value(rules.get(str(at)), name)

        def count(at: int) -> int:
            return counts.setdefault(at, int(rule(at, "w:start") or 0))

        counts = self._counts[scheme] = {
            n: c for n, c in self._counts[scheme].items() if n <= level
        }
        restart = value(overrides.get(str(level)), "w:startOverride")
        if restart and (list_id, level) not in self._begun:
            counts[level] = int(restart)
        else:
            counts[level] = counts[level] + 1 if level in counts else count(level)
        self._begun.add((list_id, level))
        if rule(level, "w:numFmt") in ("bullet", ""):
            return "-"
        return re.sub(
            "%([1-9])",
            lambda found: _spelled(count(at := int(found[1]) - 1), rule(at, "w:numFmt")),
            rule(level, "w:lvlText")[:200],
        )


def value(node: Any, *path: str) -> str:
    found = None if node is None else node.find("/".join(map(qn, path)))
    return "" if found is None else str(found.get(qn("w:val"), ""))


def _by(key: str, name: str, holder: Any) -> dict[str, Any]:
    return {each.get(qn(key)): each for each in holder if each.tag == qn(name)}


def _spelled(number: int, form: str) -> str:
    text = str(number)
    if form.endswith("Letter") and 0 < number < 800:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman") and 0 < number < 4000:
        text = "".join(row[int(digit)] for row, digit in zip(_ROMAN, f"{number:04}", strict=True))
    return "" if form == "none" else text.upper() if form.startswith("upper") else text
