"""Journals on disk: adding events, and reading them a page at a time."""

from collections.abc import Callable, Iterable

from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, select

from farhand_proto.events_pb2 import Event, Position
from farhand_server.store.schema import epochs, events
from farhand_server.store.store import Change, Store

# A page ends with the event that takes it past this size.
PAGE_BYTES = 512 * 1024
_LARGEST_NUMBER = 2**63 - 1

_IN_JOURNAL = events.c.journal == bindparam("journal")
_ADD = insert(events)
_NEWEST = select(func.max(events.c.number)).where(_IN_JOURNAL)
_RUN_OF_EPOCH = select(epochs.c.run).where(epochs.c.epoch == bindparam("epoch"))
_RUN_OF_EVENT = select(events.c.run).where(_IN_JOURNAL, events.c.number == bindparam("number"))
_BODIES = select(events.c.body).where(_IN_JOURNAL)
_AFTER = _BODIES.where(events.c.number > bindparam("number")).order_by(events.c.number)
_BEFORE = _BODIES.where(events.c.number < bindparam("number")).order_by(events.c.number.desc())


class EventLog:
    """One journal's rows."""

    def __init__(self, store: Store, journal: str) -> None:
        self._store = store
        self._key = {"journal": journal}

    def add(self, change: Change, event: Event, about: str = "") -> None:
        row = {"number": event.number, "run": self._store.run, "kind": event.WhichOneof("kind")}
        body = event.SerializeToString()
        change.add(_ADD, self._key | row | {"body": body, "about": about or None})

    def newest(self) -> int:
        return self._store.rows(_NEWEST, self._key)[0][0] or 0

    def holds(self, position: Position) -> bool:
        """Whether what a watcher has seen is this journal's past, and not a lost branch of it."""
        watched = self._store.row(_RUN_OF_EPOCH, {"epoch": position.epoch})
        if watched is None or position.number > _LARGEST_NUMBER:
            return False
        if position.number == 0:
            return True
        written = self._store.row(_RUN_OF_EVENT, self._key | {"number": position.number})
        return written is not None and written.run <= watched.run

    async def after(self, number: int, most: int) -> list[Event]:
        def read(connection: Connection) -> list[Event]:
            with connection.scalars(_AFTER, self._key | {"number": number}) as bodies:
                return _page(bodies, most)[0]

        return await self._store.read(read)

    async def before(
        self, number: int, most: int, *only: ColumnElement[bool]
    ) -> tuple[list[Event], bool]:
        """The page that ends before `number` (0: the newest), and whether there is an older one."""
        values = self._key | {"number": min(number or _LARGEST_NUMBER, _LARGEST_NUMBER)}

        def read(connection: Connection) -> tuple[list[Event], bool]:
            with connection.scalars(_BEFORE.where(*only), values) as bodies:
                page, more = _page(bodies, most)
            return page[::-1], more

        return await self._store.read(read)

    async def replay(self, apply: Callable[[Event], object]) -> None:
        """Hand over every event in order, in another thread."""

        def read(connection: Connection) -> None:
            for body in connection.scalars(_AFTER, self._key | {"number": 0}):
                apply(Event.FromString(body))

        await self._store.read(read)


def journals_about(store: Store, subjects: Iterable[str]) -> list[str]:
    query = select(events.c.journal).where(events.c.about.in_(subjects)).distinct()
    return [row.journal for row in store.rows(query)]


def _page(bodies: Iterable[bytes], most: int) -> tuple[list[Event], bool]:
    page: list[Event] = []
    size = 0
    for body in bodies:
        if len(page) == most or size > PAGE_BYTES:
            return page, True
        page.append(Event.FromString(body))
        size += len(body)
    return page, False
