"""What the readers share: the size of a piece, and how a long document is cut into them."""

from collections.abc import Iterable

# In characters. A page is often read for one fact, so this is less than `read` gives.
PIECE = 24_000


class Unreadable(Exception):
    """The message follows the file's name: "is encrypted"."""


def gather(parts: Iterable[str]) -> list[str]:
    """As many of the first as make a piece, and at least one."""
    taken: list[str] = []
    size = 0
    for part in parts:
        if taken and size + len(part) > PIECE:
            break
        taken.append(shortened(part, 2 * PIECE))
        size += len(part) + 1
    return taken


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}… [cut: {len(text):,} characters in all]"


def table_row(cells: Iterable[str]) -> str:
    lines = ("<br>".join(cell.strip().splitlines()).replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(lines)} |"
