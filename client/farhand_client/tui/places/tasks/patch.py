"""A file's patch as lines that know their numbers, and how they are drawn."""

import re
from typing import NamedTuple

from farhand_client.plain import literal
from farhand_client.tui.lines import ACCENT, BAD, DIM, GOOD, Line, fold
from farhand_proto.tasks_pb2 import FilePatch

_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@")
# The file's heading has said as much.
_ROUTINE = ("diff --git ", "index ", "--- ", "+++ ", "new file mode 100644", "deleted file mode ")
_STYLES = {"+": GOOD, "-": BAD, " ": ""}


class PatchLine(NamedTuple):
    # "+", "-" or " " for a line of the file; "@" for a hunk's head; "" for a note.
    sign: str
    text: str
    # In the old version if it is removed, else in the new; 0 if it is no line of the file.
    number: int = 0


def lines_of(file: FilePatch) -> list[PatchLine]:
    lines: list[PatchLine] = []
    old = new = -1
    for line in file.patch.removesuffix("\n").split("\n") if file.patch else ():
        sign = line[:1] or " "
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
            lines.append(PatchLine("@", line))
        elif old >= 0 and sign in _STYLES:
            lines.append(PatchLine(sign, line[1:], old if sign == "-" else new))
            old, new = old + (sign != "+"), new + (sign != "-")
        elif line.startswith("diff --git "):  # A file that becomes a link has two patches.
            old = new = -1
        elif not line.startswith(_ROUTINE):
            lines.append(PatchLine("", line))
    if file.cut:
        lines.append(PatchLine("", "The rest of this file's patch is too long to show."))
    return lines or [PatchLine("", "A binary file." if file.binary else "It has no lines.")]


def draw(line: PatchLine, digits: int, width: int) -> list[Line]:
    """Character for character. An arrow tells a row that the screen broke."""
    style = _STYLES.get(line.sign, f"{DIM} {ACCENT}" if line.sign else DIM)
    number, sign = (str(line.number), line.sign) if line.number else ("", " ")
    parts = fold(literal(line.text).expandtabs(4), max(8, width - digits - 3))
    return [
        ((DIM, ("" if more else number).rjust(digits)), (style, f" {'↪' if more else sign} {part}"))
        for more, part in enumerate(parts)
    ]
