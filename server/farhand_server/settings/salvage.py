"""Reads a settings file for what it is worth: a mistake costs its own line, and no more."""

import re
from dataclasses import dataclass
from pathlib import Path

from farhand_server.errors import Invalid
from farhand_server.settings.reading import Values, parse, read_text

_HEADER = re.compile(r"^(?=[ \t]*\[)", re.MULTILINE)
# The settings whose default may be worse than stopping, and how a line that meant one may look.
_WEIGHTY = {
    "denials": re.compile("den[iy]|permis", re.IGNORECASE),
    "gate": re.compile(r"\bgat", re.IGNORECASE),
    "limits": re.compile("limit|daily|usd", re.IGNORECASE),
    "memory": re.compile("mem[or]", re.IGNORECASE),
    "model": re.compile(r"^\s*mod", re.IGNORECASE),
}
_MOST_TRIES = 300


@dataclass(frozen=True)
class Salvaged:
    values: Values
    # The first one, with its line, or "".
    mistake: str = ""
    # Which of `_WEIGHTY` may have been in what could not be read.
    lost: frozenset[str] = frozenset()


def salvage(path: Path, *, of_project: bool) -> Salvaged:
    try:
        text = read_text(path)
    except Invalid as error:
        return Salvaged({}, str(error), frozenset(_WEIGHTY))
    try:
        return Salvaged(parse(text, path, of_project=of_project))
    except Invalid as error:
        mistake = str(error)
    values: Values = {}
    tries, lost = 0, set[str]()

    def take(part: str) -> bool:
        nonlocal tries
        if (tries := tries + 1) > _MOST_TRIES:
            return False
        try:
            found = parse(part, path, of_project=of_project)
        except Invalid:
            return False
        # Both sides of a merge conflict may deny something.
        if "permissions.deny" in found:
            found["permissions.deny"] += values.get("permissions.deny", [])
        values.update(found)
        return True

    for table in _HEADER.split(text):
        if not take(table):
            lines = table.split("\n")
            header = lines[0] if _HEADER.match(table) else ""
            for line in (each for each in lines if each != header):
                if line.strip()[:1] not in ("", "#") and not take(f"{header}\n{line}\n"):
                    lost.update(k for k, it in _WEIGHTY.items() if it.search(f"{header} {line}"))
    return Salvaged(values, mistake, frozenset(lost))
