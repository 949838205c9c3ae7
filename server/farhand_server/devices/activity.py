"""The device log, which is part of the engine's journal."""

import time

from sqlalchemy import literal_column

from farhand_proto.events_pb2 import DeviceActivity, Event, Update
from farhand_proto.roles_pb2 import ROLE_CONTROL
from farhand_server.caller import Caller
from farhand_server.conversations.journal import Journal
from farhand_server.store.schema import events
from farhand_server.store.store import Change, Store

_QUIET_SECONDS = 60
_MOST_ENTRIES = 1000
_ANNOUNCED = (DeviceActivity.KIND_PAIRED, DeviceActivity.KIND_CHANGED)


class Activity:
    def __init__(self, store: Store, journal: Journal) -> None:
        self._store = store
        self.journal = journal
        self._noted: dict[str, float] = {}

    def add(self, change: Change, activity: DeviceActivity) -> None:
        self.journal.append(change, Event(device_activity=activity))

    def announce(self) -> None:
        """Tell watchers that the list of devices has changed in a way that the log leaves out."""
        if self.journal.watchers:  # Else a link that flaps for weeks would fill the journal.
            self.journal.append(change := Change(), Event(changed="devices"))
            self._store.commit(change)

    def note(self, kind: DeviceActivity.Kind.ValueType, device: str, text: str) -> None:
        """Log what a stranger or a bad link can repeat at will: the same words once a minute."""
        now = time.monotonic()
        self._noted = {t: when for t, when in self._noted.items() if now - when < _QUIET_SECONDS}
        if text not in self._noted:
            self._noted[text] = now
            change = Change()
            self.add(change, DeviceActivity(kind=kind, device=device, text=text))
            self._store.commit(change)

    async def page(self, before: int, limit: int) -> list[Event]:
        # As a literal, so that SQLite can see that its partial index applies.
        only = events.c.kind == literal_column("'device_activity'")
        most = min(limit or _MOST_ENTRIES, _MOST_ENTRIES)
        return (await self.journal.log.before(before, most, only))[0]


def as_seen_by(caller: Caller, update: Update) -> Update:
    """Without what only the log tells, for a role that may not read the log."""
    if caller.role < ROLE_CONTROL:
        for place, event in reversed([*enumerate(update.events)]):
            if event.HasField("device_activity") and event.device_activity.kind not in _ANNOUNCED:
                del update.events[place]
    return update
