"""A journal in memory: it numbers events, and wakes its watchers once they are durable."""

import asyncio
import weakref
from collections import deque
from collections.abc import Callable

from farhand_proto.events_pb2 import Event, Position
from farhand_proto.wire import now
from farhand_server.conversations.live import LiveText
from farhand_server.errors import Refusal
from farhand_server.store.events import PAGE_BYTES, EventLog
from farhand_server.store.store import Change, Store

# No conversation can have this id.
_ENGINE = "@engine"
# An event takes kilobytes in memory, however small. A watcher this far behind reads the disk.
_RECENT_MILLISECONDS = 5000


class Journal:
    def __init__(self, store: Store, name: str) -> None:
        self.log = EventLog(store, name)
        self.epoch = store.epoch
        # The newest event that has a number, and the newest that is on disk.
        self.newest = self.durable = self.log.newest()
        self.live: LiveText | None = None
        # Each watcher's alarm, and its device's name.
        self.watchers: dict[asyncio.Event, str] = {}
        self.failure: Refusal | None = None
        # The conversation's background jobs that are running.
        self.jobs = 0
        # Each is told of an event as it is appended, and may add to the same change.
        self.listeners: list[Callable[[Change, Event], None]] = []
        # Every event after `_recent_after`, so that watchers who keep up never read the disk.
        self._recent: deque[tuple[Event, int]] = deque()
        self._recent_after = self.durable
        self._recent_bytes = 0

    def position(self) -> Position:
        return Position(epoch=self.epoch, number=self.newest)

    def append(self, change: Change, event: Event, about: str = "") -> Event:
        self.newest += 1
        event.number, event.time = self.newest, now()
        self.log.add(change, event, about)
        change.when_stored.append(lambda: self._publish(event))
        for listener in self.listeners:
            listener(change, event)
        return event

    def begin_live(self) -> LiveText:
        self.live = LiveText(self.newest, self.wake)
        return self.live

    def wake(self) -> None:
        for alarm in self.watchers:
            alarm.set()

    def fail(self, failure: Refusal) -> None:
        """Tell those who are watching now that the event that they wait for is not coming."""
        self.failure = failure
        self.live = None
        self.wake()

    async def after(self, number: int) -> list[Event]:
        """The next durable events: all of them, or a page."""
        if number < self._recent_after:
            durable = self.durable
            return [
                event for event in await self.log.after(number, 1000) if event.number <= durable
            ]
        newer = []
        for event, _ in reversed(self._recent):
            if event.number <= number:
                break
            newer.append(event)
        return newer[::-1]

    def _publish(self, event: Event) -> None:
        self.durable = event.number
        self._recent.append((event, size := event.ByteSize()))
        self._recent_bytes += size
        while (
            len(self._recent) > 256
            or (self._recent_bytes > PAGE_BYTES and len(self._recent) > 2)
            or event.time - self._recent[0][0].time > _RECENT_MILLISECONDS
        ):
            oldest, size = self._recent.popleft()
            self._recent_after = oldest.number
            self._recent_bytes -= size
        self.wake()


class Journals:
    """At most one Journal for each name, for as long as anything uses it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._in_use: weakref.WeakValueDictionary[str, Journal] = weakref.WeakValueDictionary()
        self.engine = Journal(store, _ENGINE)

    def of(self, conversation: str) -> Journal:
        journal = self._in_use.get(conversation)
        if journal is None:
            journal = self._in_use[conversation] = Journal(self._store, conversation)
        return journal

    def announce(self, change: Change, what: str) -> None:
        """Tell the engine's watchers that this is worth asking for again."""
        self.engine.append(change, Event(changed=what))

    def forget(self, conversation: str, why: Refusal) -> None:
        if journal := self._in_use.pop(conversation, None):
            journal.fail(why)
