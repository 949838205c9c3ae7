"""Windows onto more rows than fit: a list with a cursor, a text, and entries of any height."""

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from itertools import accumulate
from typing import Generic, TypeVar

from farhand_client.tui.lines import ACCENT, BLANK, BOLD, DIM, Line, Span
from farhand_client.tui.places.page import Key
from farhand_client.tui.places.rows import INDENT, heading
from farhand_client.words import count

T = TypeVar("T")

CURSOR: Span = (f"{BOLD} {ACCENT}", "▸ ")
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
                rows.append((CURSOR, *lit))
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


class Blocks:
    """Entries of any height, with a cursor on one. While it is at the end, it stays there."""

    _STEP = 3

    def __init__(self, *, from_end: bool = False) -> None:
        self.chosen: Hashable = None
        self._follows = self._may_follow = from_end
        self._names: list[Hashable] = []
        # Where each begins, and where the last one ends.
        self._starts = [0]
        self._at = self._top = 0
        # The first row in view, counted from the chosen one's, which holds as others grow.
        self._lead = 0
        self._fit = 1

    def keys(self) -> list[Key]:
        return _moves(self._go, max(2, self._fit - 1)) if self._names else []

    def hold(self) -> None:
        """The chosen entry is about to fold or unfold: keep its first row in view."""
        self._follows, self._lead = False, min(0, self._lead)

    def to_end(self) -> None:
        self._follows = self._may_follow

    def rows(self, height: int, blocks: Sequence[tuple[Hashable, Sequence[Line]]]) -> list[Line]:
        """The rows get a margin of two columns for the cursor."""
        self._names = [name for name, _ in blocks]
        starts = self._starts = [0, *accumulate(len(rows) for _, rows in blocks)]
        if not blocks:
            return []
        crowded = starts[-1] > height
        fit = self._fit = max(1, height - crowded)
        if self._follows:
            self._settle(len(blocks) - 1, _FAR)
        else:
            at = self._names.index(self.chosen) if self.chosen in self._names else 0
            self._settle(at, starts[at] + self._lead)
        shown: list[Line] = []
        marked = False
        for at in range(bisect_right(starts, self._top) - 1, len(blocks)):
            skipped = max(0, self._top - starts[at])
            for row in blocks[at][1][skipped : skipped + fit - len(shown)]:
                mark = at == self._at and bool(row) and not marked
                shown.append((CURSOR, *row) if mark else (*INDENT, *row))
                marked |= mark
            if len(shown) == fit:
                break
        below = starts[-1] - self._top - fit
        return [*shown, ((DIM, f"  ↓ {count(below, 'more line')}"),)] if below > 0 else shown

    def _go(self, step: int) -> None:
        starts, at, top, last = self._starts, self._at, self._top, len(self._names) - 1
        if abs(step) > 1:
            top = max(0, min(top + step, starts[-1] - self._fit))
            at = bisect_right(starts, top + (self._fit - 1) * (step > 0)) - 1
        elif starts[at + 1] > top + self._fit if step > 0 else starts[at] < top:
            top += step * min(self._STEP, self._fit)  # There is more of this one to read.
        else:
            at = max(0, min(at + step, last))
            # As much of it as fits, from the side on which it is entered.
            low, high = sorted((starts[at], starts[at + 1] - self._fit))
            top = max(low, min(top, high))
        self._settle(min(at, last), top)
        at_end = self._at == last and self._top + self._fit >= starts[-1]
        self._follows = self._may_follow and at_end

    def _settle(self, at: int, top: int) -> None:
        starts = self._starts
        top = max(starts[at] - max(0, self._fit - 2), min(top, starts[at + 1] - 1))
        self._at, self._top = at, max(0, min(top, starts[-1] - self._fit))
        self.chosen, self._lead = self._names[at], self._top - starts[at]


def _moves(go: Callable[[int], object], page: int) -> list[Key]:
    steps = {"up": -1, "down": 1, "pageup": -page, "pagedown": page, "home": -_FAR, "end": _FAR}
    return [Key((press,), partial(go, step)) for press, step in steps.items()]
