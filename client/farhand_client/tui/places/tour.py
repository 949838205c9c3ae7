"""One stay in the places: the row of their names, and moving between them."""

import importlib
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from farhand_client.plain import one_line
from farhand_client.tui.lines import (
    ACCENT,
    BAD,
    BLANK,
    BOLD,
    DIM,
    Line,
    clip,
    prose,
    width_of,
)
from farhand_client.tui.places.atlas import PLACES, Destination, Visit
from farhand_client.tui.places.live import Feed
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.stage import Stage
from farhand_proto.events_pb2 import Event


class Scene(NamedTuple):
    """What a place is made from."""

    stage: Stage[Destination | None]
    here: Visit
    # The attached machine's journal. A place hears of it through `Page.news`.
    feed: Feed
    # Unwound when the person leaves the places.
    ending: ExitStack

    def open(self, page: Page) -> None:
        """Put a page that follows the journal on top of the others."""
        self.stage.open(page)
        if self.feed.live:
            page.news(None)


class _Tour:
    def __init__(self, here: Visit, ending: ExitStack) -> None:
        self.stage = Stage[Destination | None](here.link)
        self._feed = Feed(self.stage, here.link, self._news)
        ending.callback(self._feed.close)
        self._scene = Scene(self.stage, here, self._feed, ending)
        self._made: dict[int, Page] = {}
        self._at = 0
        self._way_out: Destination | None = None
        self.stage.header, self.stage.keys = self._header, self._keys

    def go(self, at: int) -> None:
        self._at = at = at % len(PLACES)
        if at not in self._made:
            module = importlib.import_module(f"{__package__}.{PLACES[at].name}")
            self._made[at] = module.make(self._scene)
        self.stage.show_only(self._made[at])
        if self._feed.live:
            self._made[at].news(None)

    def go_to(self, name: str) -> None:
        names = [place.name for place in PLACES]
        if name in names:
            self.go(names.index(name))
            return
        self._at = names.index("board")
        self._scene.open(importlib.import_module(f"{__package__}.board").within(self._scene, name))

    def _news(self, events: Sequence[Event] | None) -> None:
        shown = self._scene.here.conversation
        if shown and any(event.conversation_deleted == shown for event in events or ()):
            self._way_out = Destination()
        for page in list(self.stage.pages):
            page.news(events)

    def _keys(self) -> list[Key]:
        keys = [
            Key((" ".join(place.keys),), partial(self.go, at)) for at, place in enumerate(PLACES)
        ]
        if len(self.stage.pages) > 1:
            return keys
        field = self.stage.pages[0].field
        if not (field and field.buffer.text):
            keys.append(Key(("left",), partial(self.go, self._at - 1)))
            label = "alt+N" if self.stage.pages[0].takes_arrows else "←→ or alt+N"
            keys.append(Key(("right",), partial(self.go, self._at + 1), label, "places"))
        leave = Key(("escape", "c-c"), lambda: self.stage.leave(self._way_out), "esc", "leave")
        return [*keys, leave]

    def _header(self, width: int) -> list[Line]:
        machine = clip(((DIM, one_line(self._feed.link.machine)),), width)
        for named in range(len(PLACES), 0, -1):
            *rows, last = self._names(width, named)
            gap = width - width_of(last) - width_of(machine)
            if gap < 0:
                rows, last, gap = [*rows, last], (), width - width_of(machine)
            if len(rows) < 2:
                break
        rows.append((*last, ("", " " * gap), *machine))
        if self._feed.trouble:
            return [*rows, *prose(self._feed.trouble, BAD, width)]
        return [*rows, BLANK][:2]

    def _names(self, width: int, named: int) -> list[Line]:
        """`named` is how many places have their names: this one, and those nearest to it."""
        nearest = sorted(range(len(PLACES)), key=lambda at: abs(at - self._at))[:named]
        rows: list[Line] = [()]
        for at, place in enumerate(PLACES):
            style = f"{BOLD} underline {ACCENT}" if at == self._at else ""
            name = place.name.title() if at in nearest else ""
            label: Line = ((DIM, f"{place.keys[1]} "), (style, name))
            if width_of(rows[-1]) + width_of(label) > width:
                rows.append(())
            rows[-1] += (*label, ("", "  " if name else ""))
        return rows


async def tour(name: str, here: Visit) -> Destination | None:
    with ExitStack() as ending:
        stay = _Tour(here, ending)
        stay.go_to(name)
        return await stay.stage.run()
