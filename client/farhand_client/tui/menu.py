"""A list to choose from, above the box, which then holds the filter. The draft is left alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from prompt_toolkit.key_binding.vi_state import InputMode

from farhand_client.errors import Failure
from farhand_client.plain import one_line
from farhand_client.tui.box import Box
from farhand_client.tui.lines import ACCENT, BLANK, BOLD, DIM, Line, cells, clip, prose
from farhand_client.tui.screen import Screen
from farhand_client.words import count

T = TypeVar("T")

_MOST_ITEMS = 10
_EDGE: Line = ((ACCENT, "┃ "),)


class Item(NamedTuple):
    label: str
    note: str
    choose: Callable[[], object]
    # What other keys do with it, by prompt-toolkit's names for them.
    keys: Mapping[str, Callable[[], object]] = {}


class Page(NamedTuple):
    title: str
    items: Sequence[Item]
    keys: str = "enter chooses"
    # What is shown between the title and the items.
    body: Sequence[Line] = ()
    # The item that is marked at first.
    at: int = 0


class Menu:
    def __init__(self, screen: Screen, box: Box) -> None:
        self._screen = screen
        self._box = box
        self._page: Page | None = None
        self._matches: Sequence[Item] = ()
        self._at = 0
        box.filter.on_text_changed += lambda _: self._filter()

    def show(self, page: Page) -> None:
        if not self._page:
            self._box.lend(True)
            self._screen.app.vi_state.input_mode = InputMode.INSERT
        self._page = page
        self._filter()

    def fetch(self, title: str, work: Callable[[], T], then: Callable[[T], Page | None]) -> None:
        """Take the keyboard now, and show the page once `work` is done, unless it was given up."""
        waiting = Page(title, (), "")
        self.show(waiting)

        def finish(make: Callable[[], Page | None]) -> None:
            if self._page is waiting:
                page = None
                try:
                    page = make()
                finally:
                    self.show(page) if page else self._close_unused()

        def run() -> None:
            try:
                found = work()
            except Failure:
                self._screen.post(lambda: finish(lambda: None))
                raise
            self._screen.post(lambda: finish(lambda: then(found)))

        self._screen.spawn(run)

    def close(self) -> None:
        self._page = None
        self._box.lend(False)
        self._screen.uncovered += 1

    def _close_unused(self) -> None:
        """No list came, so what was typed meanwhile is a draft."""
        typed = self._box.filter.text
        self.close()
        self._box.give_back(typed)

    def move(self, step: int) -> None:
        if abs(step) > 1:
            self._at = max(0, min(self._at + step, len(self._matches) - 1))
        elif self._matches:
            self._at = (self._at + step) % len(self._matches)

    def press(self, key: str) -> None:
        if self._matches:
            item = self._matches[self._at]
            if action := item.choose if key == "enter" else item.keys.get(key):
                self.close()
                action()

    def rows(self, width: int, free: int) -> list[Line]:
        if not (page := self._page):
            return []
        width -= 2
        head = prose(page.title, BOLD, width)
        most = max(1, min(_MOST_ITEMS, free - len(head) - 3))
        first = max(0, min(self._at - most // 2, len(self._matches) - most))
        items = self._items(first, most, width)
        if page.items and not items:
            items = [((DIM, "  Nothing matches."),)]
        body = list(page.body)
        if len(body) > (room := max(1, free - len(head) - len(items) - 4)):
            body[room - 1 :] = [((DIM, f"… {count(len(body) - room + 1, 'more line')}"),)]
        where = f"{self._at + 1} of {len(self._matches)}" if len(self._matches) > most else ""
        foot = " · ".join(filter(None, [page.keys, "esc closes", where]))
        rows = [*head, *body, *[BLANK] * bool(body), *items, ((DIM, f"  {foot}"),)]
        return [BLANK, *((*_EDGE, *row) for row in rows)]

    def _items(self, first: int, most: int, width: int) -> list[Line]:
        seen = self._matches[first : first + most]
        labels = [one_line(item.label[: 4 * width]) for item in seen]
        notes = [one_line(item.note) for item in seen]
        room = max(min(width - 2, 40), width - 4 - max(map(cells, notes), default=0))
        column = min(room, max(map(cells, labels), default=0))
        rows: list[Line] = []
        for at, (label, note) in enumerate(zip(labels, notes, strict=True), first):
            style, mark = (f"{BOLD} {ACCENT}", "▸ ") if at == self._at else ("", "  ")
            text = "".join(part for _, part in clip((("", label),), column))
            rows.append(((style, mark + text), (DIM, " " * (column + 2 - cells(text)) + note)))
        return rows

    def _filter(self) -> None:
        if page := self._page:
            words = self._box.filter.text.casefold().split()
            self._matches = [
                item for item in page.items if all(word in item.label.casefold() for word in words)
            ]
            self._at = 0 if words else page.at
