"""Standing orders as the store holds them."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Row, delete, insert, select, text

from farhand_proto.memory_pb2 import Order
from farhand_proto.wire import now
from farhand_server.errors import NotFound, Refusal
from farhand_server.memory.wording import checked, folded
from farhand_server.store.schema import conversations
from farhand_server.store.schema import orders as table
from farhand_server.store.store import Change, Store

MOST_IN_A_SCOPE = 20
# An order may come before its conversation's first message. It waits for that this long.
_UNBEGUN_MILLISECONDS = 7 * 24 * 3600 * 1000
_OLDEST_FIRST = select(table).order_by(table.c.id)
_LAST_ID = text("SELECT seq FROM sqlite_sequence WHERE name = 'orders'")


class Orders:
    """A caller holds `Notes.writing` from `add` until its change is stored."""

    def __init__(self, store: Store, announce: Callable[[Change, str], object]) -> None:
        self._store = store
        self._announce = announce
        # Rises with each stored change.
        self.generation = 0

    def all(self) -> list[Order]:
        return [*map(_order, self._store.rows(_OLDEST_FIRST))]

    def binding(self, project: str, conversation: str) -> list[Order]:
        return [*map(_order, self._rows(["", project, conversation]))]

    def add(self, change: Change, order: Order, fingerprint: str) -> tuple[Order, bool]:
        """The order as it stands, and whether it did already."""
        order.text = checked(order.text, "A standing order")
        beside = self._rows([order.subject])
        if twin := next((row for row in beside if folded(row.text) == folded(order.text)), None):
            if fingerprint or not twin.fingerprint:
                return _order(twin), True
            # An owner has now given it too, so it must outlast that device.
            change.add(delete(table).where(table.c.id == twin.id))
        elif len(beside) >= MOST_IN_A_SCOPE:
            raise Refusal(
                f"A scope may have {MOST_IN_A_SCOPE} standing orders, and this one has. Remove "
                "one, or put what always holds in AGENTS.md."
            )
        last = self._store.row(_LAST_ID)
        order.id, order.created = (last.seq if last else 0) + 1, now()
        fields = {name: getattr(order, name) for name in Order.DESCRIPTOR.fields_by_name}
        change.add(insert(table), fields | {"fingerprint": fingerprint})
        change.add(
            delete(table).where(
                table.c.scope == Order.SCOPE_CONVERSATION,
                table.c.created < order.created - _UNBEGUN_MILLISECONDS,
                table.c.subject.not_in(select(conversations.c.id)),
            )
        )
        self._changed(change)
        return order, False

    def remove(self, change: Change, order: int) -> Order:
        if not (row := order < 2**63 and self._store.row(select(table).where(table.c.id == order))):
            raise NotFound(f'There is no standing order {order}. "farhand standing" lists them.')
        change.add(delete(table).where(table.c.id == order))
        self._changed(change)
        return _order(row)

    def drop(self, change: Change, fingerprints: set[str]) -> list[str]:
        """Remove what these devices gave, and say what that was."""
        theirs = table.c.fingerprint.in_(fingerprints)
        change.add(delete(table).where(theirs))
        self._changed(change)
        return [row.text for row in self._store.rows(_OLDEST_FIRST.where(theirs))]

    def _rows(self, subjects: list[str]) -> Sequence[Row[Any]]:
        return self._store.rows(_OLDEST_FIRST.where(table.c.subject.in_(subjects)))

    def _changed(self, change: Change) -> None:
        change.when_stored.append(lambda: setattr(self, "generation", self.generation + 1))
        self._announce(change, "orders")


def _order(row: Row[Any]) -> Order:
    return Order(**{name: getattr(row, name) for name in Order.DESCRIPTOR.fields_by_name})
