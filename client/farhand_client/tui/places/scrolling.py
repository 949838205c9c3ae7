"""Windows onto more rows than fit: a list with a cursor, and a text to read."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Generic, TypeVar

from farhand_client.tui.lines import ACCENT, BLANK, BOLD, DIM, Line
from farhand_client.tui.places.page import Key
from farhand_client.tui.places.rows import INDENT, heading
from farhand_client.words import count

T = TypeVar("T")

_FAR = 1 << 30


class Choices(Generic[T]):
    """The cursor stays on its item while others come and go. A string is a heading, "" a gap.

    Only the items in view are drawn.
    """

    def __init__(self, identity: Callable[[T], Hashable]) -> None:
        self.items: Sequence[T | str] = []
        self.at = 0
        self._identity = identity
        self._top = 0
        self._fit = 1

    @property
    def chosen(self) -> T | None:
        item = self.items[self.at] if self.items else ""
        return None if isinstance(item, str) else item

    def set(self, items: Sequence[T | str], *, from_top: bool = False) -> None:
        chosen = None if from_top else self.chosen
        self.items = items
        self.at = 0 if from_top else self.at
        if chosen is None or not self.choose(self._identity(chosen)):
            self.move(0)

    def choose(self, identity: Hashable) -> bool:
        for at, item in enumerate(self.items):
            if not isinstance(item, str) and self._identity(item) == identity:
                self.at = at
                return True
        return False

    def move(self, step: int) -> None:
        aim = max(0, min(self.at + step, len(self.items) - 1))
        onward, back = range(aim, len(self.items)), range(min(aim, len(self.items) - 1), -1, -1)
        for way in (back, onward) if step < 0 else (onward, back):
            for at in way:
                if not isinstance(self.items[at], str):
                    self.at = at
                    return
        self.at = 0

    def keys(self, moved: Callable[[], object] = tuple) -> list[Key]:
        def go(step: int) -> None:
            self.move(step)
            moved()

        return _moves(go, self._fit)

    def rows(self, height: int, draw: Callable[[T], list[Line]], tall: int = 1) -> list[Line]:
        """`draw` gives `tall` rows, which get a margin of two columns for the cursor."""
        crowded = len(self.items) * tall > height
        fit = self._fit = max(1, (height - crowded) // tall)
        first = self.at
        while first and isinstance(self.items[first - 1], str):
            first -= 1
        self._top = max(0, self.at - fit + 1, min(self._top, first, len(self.items) - fit))
        rows: list[Line] = []
        for at, item in enumerate(self.items[self._top : self._top + fit], self._top):
            if isinstance(item, str):
                rows.append(heading(item) if item else BLANK)
                continue
            top, *rest = draw(item)
            if at == self.at:
                lit = ((style if DIM in style else f"{BOLD} {style}", text) for style, text in top)
                rows.append(((f"{BOLD} {ACCENT}", "▸ "), *lit))
            else:
                rows.append((*INDENT, *top))
            rows += ((*INDENT, *row) for row in rest)
        if len(self.items) > self._top + fit:
            rows.append(((DIM, "  ↓ more"),))
        return rows


class Reader:
    def __init__(self) -> None:
        self._top = 0
        self._fit = 1
        # The end then stays in view when the window shrinks.
        self._at_end = False

    def keys(self) -> list[Key]:
        def go(step: int) -> None:
            self._top, self._at_end = max(0, self._top + step), False

        return _moves(go, self._fit)

    def rows(self, height: int, text: Sequence[Line]) -> list[Line]:
        if len(text) <= height:
            self._top, self._at_end = 0, False
            return list(text)
        fit = self._fit = max(1, height - 1)
        top = self._top = min(_FAR if self._at_end else self._top, len(text) - fit)
        below = len(text) - top - fit
        self._at_end = not below
        rest = (ACCENT, f"↓ {count(below, 'more line')}") if below else (DIM, "That is all of it")
        return [*text[top : top + fit], (rest, (DIM, " · ↑↓, page up and page down scroll"))]


def _moves(go: Callable[[int], object], page: int) -> list[Key]:
    steps = {"up": -1, "down": 1, "pageup": -page, "pagedown": page, "home": -_FAR, "end": _FAR}
    return [Key((press,), partial(go, step)) for press, step in steps.items()]
