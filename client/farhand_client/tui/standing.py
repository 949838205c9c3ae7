"""Shows standing orders as cards: those in force until the next turn begins, and each change."""

from contextlib import suppress
from typing import TYPE_CHECKING

from farhand_client.errors import Refused
from farhand_client.link.link import Link
from farhand_client.notes import binds
from farhand_client.plain import one_line
from farhand_client.tui.entries import aside
from farhand_client.tui.lines import ASKING, BLANK, DIM, WIDEST_PROSE, Line, wrap
from farhand_client.tui.screen import Screen
from farhand_client.tui.shown import Shown
from farhand_client.tui.view import View
from farhand_proto.events_pb2 import Event

if TYPE_CHECKING:
    from farhand_proto.memory_pb2 import Order

_EDGE: Line = ((ASKING, "▌ "),)
_MOST_AT_OPENING = 3


class Standing:
    def __init__(self, link: Link, screen: Screen, view: View) -> None:
        self._link = link
        self._screen = screen
        self._view = view
        self._asked = 0
        # The orders of the conversation on the screen, once they are known.
        self._orders: dict[int, Order] | None = None
        # Those that are above the box. The scrollback would bury them under the last page.
        self._opening: list[Order] = []
        self._turned = False

    def arrive(self) -> None:
        self._orders, self._opening, self._turned = None, [], False
        self.refresh()

    def of_engine(self, event: Event) -> None:
        if event.changed == "orders":
            self.refresh()

    def of_conversation(self, event: Event) -> None:
        if event.HasField("turn_started") or event.HasField("turn_ended"):
            self._opening, self._turned = [], True

    def refresh(self) -> None:
        shown = self._view.shown
        if not shown.opened.done():
            return
        asked = self._asked = self._asked + 1

        def ask() -> None:
            with suppress(Refused):  # Its folder is gone, or its engine is older. Others will say.
                orders = self.fetch(shown)
                self._screen.post(lambda: self._take(asked, shown, orders))

        self._screen.spawn(ask)

    def fetch(self, shown: Shown) -> "list[Order]":
        """This blocks."""
        from farhand_proto.memory_pb2 import OrdersRequest

        request = OrdersRequest(place=shown.project, conversation=shown.conversation.id)
        return list(self._link.call(lambda api: api.orders.List(request)).orders)

    def rows(self, width: int, free: int) -> list[Line]:
        if not self._opening or self._screen.box.lent:
            return []
        rows = [BLANK, (*_EDGE, (DIM, "Standing orders · /standing"))]
        for order in self._opening[:_MOST_AT_OPENING]:
            rows.append(
                (*_EDGE, (DIM, f"{binds(order).capitalize()}: "), ("", one_line(order.text)))
            )
        if (more := len(self._opening) - _MOST_AT_OPENING) > 0:
            rows.append((*_EDGE, (DIM, f"and {more} more")))
        return rows

    def _take(self, asked: int, shown: Shown, orders: "list[Order]") -> None:
        if asked != self._asked or shown is not self._view.shown:
            return
        before, width = self._orders, self._screen.width
        now = self._orders = {order.id: order for order in orders}
        shown.orders = len(orders)
        if before is None:
            self._opening = [] if self._turned else orders
            return
        self._opening = [order for order in self._opening if order.id in now]
        for gone in (order for order in before.values() if order.id not in now):
            words = f"This order no longer stands: {one_line(gone.text)}"
            self._screen.show([BLANK, *aside("•", words, width), BLANK])
        for new in (order for order in orders if order.id not in before):
            self._screen.show([BLANK, *_card(new, width), BLANK])


def _card(order: "Order", width: int) -> list[Line]:
    head = f"Standing order {binds(order)} · from {one_line(order.device)} · /standing removes it"
    parts = ((DIM, head), ("", one_line(order.text)))
    return [row for part in parts for row in wrap([part], min(width, WIDEST_PROSE), _EDGE, _EDGE)]
