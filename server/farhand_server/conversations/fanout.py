"""Feeds one watcher from a journal.

A watcher is a cursor that pulls: nothing is queued for it, so one that never reads costs nothing.
"""

import asyncio
from collections.abc import AsyncGenerator

from farhand_proto.events_pb2 import Position, Update
from farhand_server.conversations.journal import Journal
from farhand_server.conversations.live import Part

PAGE_EVENTS = 100


async def watch(
    journal: Journal, position: Position, device: str, *, with_past: bool
) -> AsyncGenerator[Update, None]:
    """Updates from `position`. Without a usable one: from the last page, or from now."""
    alarm = asyncio.Event()
    journal.watchers[alarm] = device
    journal.wake()
    try:
        cursor = _Cursor(journal, alarm)
        yield await cursor.first(position, with_past)
        while True:
            if cursor.caught_up:
                await alarm.wait()
            alarm.clear()
            if update := await cursor.next():
                yield update
    finally:
        del journal.watchers[alarm]
        journal.wake()


class _Cursor:
    def __init__(self, journal: Journal, alarm: asyncio.Event) -> None:
        self._journal = journal
        self._alarm = alarm
        self._old_failure = journal.failure
        self._number = 0
        self._live_id = 0
        self._live_ends: dict[Part, int] = {}
        self._others: list[str] | None = None
        self._jobs: int | None = None
        self.caught_up = False

    async def first(self, position: Position, with_past: bool) -> Update:
        journal = self._journal
        if position.epoch and journal.log.holds(position):
            self._number, self._live_id = position.number, position.live_id
            self._live_ends = {end.part: end.offset for end in position.live_ends}
            return self._complete(Update(events=await journal.after(self._number)))
        self._number = journal.durable
        update = Update(fresh=True)
        if with_past:
            page, update.has_older = await journal.log.before(self._number + 1, PAGE_EVENTS)
            update.events.extend(page)
        return self._complete(update)

    async def next(self) -> Update | None:
        if (failure := self._journal.failure) and failure is not self._old_failure:
            raise failure
        update = self._complete(Update(events=await self._journal.after(self._number)))
        changed = update.HasField("live") or update.HasField("presence") or update.HasField("jobs")
        return update if update.events or changed else None

    def _complete(self, update: Update) -> Update:
        journal = self._journal
        if update.events:
            self._number = update.events[-1].number
        update.epoch, update.number = journal.epoch, self._number
        update.caught_up = self.caught_up = self._number >= journal.durable
        # Live text follows the event that it began after, which may not be durable yet.
        if (live := journal.live) and self.caught_up and self._number >= live.id:
            if live.id != self._live_id:
                self._live_id, self._live_ends = live.id, {}
            for delta in live.since(self._live_ends):
                self._live_ends[delta.part] = delta.offset + len(delta.text)
                update.live.id = live.id
                update.live.deltas.append(delta)
        if journal.jobs != self._jobs:
            update.jobs = self._jobs = journal.jobs
        others = [name for alarm, name in journal.watchers.items() if alarm is not self._alarm]
        if others != self._others:
            self._others = others
            update.presence.SetInParent()
            update.presence.others.extend(others)
        return update
