"""The spend place."""

from collections.abc import Sequence

from farhand_client.tui.lines import Line
from farhand_client.tui.places.chart import report_rows
from farhand_client.tui.places.live import Loaded, touches
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.scrolling import Reader
from farhand_client.tui.places.tour import Scene
from farhand_proto.events_pb2 import Event
from farhand_proto.settings_pb2 import SpendReply, SpendRequest

_PERIODS = (7, 30, 365)


class Spend(Page):
    def __init__(self, scene: Scene) -> None:
        self._link = scene.here.link
        self._days = _PERIODS[0]
        self._report = Loaded(scene.stage, self._load, lambda _: self._drawn.clear())
        self._reader = Reader()
        # None until the person chooses: then it is tokens only where no cost is known.
        self._by_tokens: bool | None = None
        self._drawn: dict[tuple[int, bool], list[Line]] = {}

    def news(self, events: Sequence[Event] | None) -> None:
        if touches(events, "conversation_changed", "settings"):
            self._report.refresh()

    def keys(self) -> list[Key]:
        days = _PERIODS[(_PERIODS.index(self._days) + 1) % len(_PERIODS)]
        keys = [Key(("tab",), lambda: self._cover(days), "tab", f"{days} days")]
        if self._report.value and self._report.value[1].rows:
            other = not self._charts_tokens()
            does = "chart tokens" if other else "chart cost"
            keys.append(Key(("t",), lambda: setattr(self, "_by_tokens", other), "t", does))
        return [*keys, *self._reader.keys()]

    def rows(self, width: int, height: int) -> list[Line]:
        if self._report.failure or not self._report.value:
            return self._report.instead(width)
        days, reply = self._report.value
        view = width, self._charts_tokens()
        if view not in self._drawn:
            self._drawn = {view: report_rows(reply, days, width, by_tokens=view[1])}
        return self._reader.rows(height, self._drawn[view])

    def _charts_tokens(self) -> bool:
        if self._by_tokens is not None or not self._report.value:
            return bool(self._by_tokens)
        return not any(row.cost_usd for row in self._report.value[1].rows)

    def _cover(self, days: int) -> None:
        self._days = days
        self._report.refresh()

    def _load(self) -> tuple[int, SpendReply]:
        request = SpendRequest(days=self._days)
        return request.days, self._link.call(lambda api: api.spend.Report(request))


make = Spend
