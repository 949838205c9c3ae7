"""The stored notifications. All of them are in memory too, which runs ahead of the disk."""

from collections.abc import Callable

from sqlalchemy import delete, insert, select, text

from farhand_proto import notifications_pb2 as pb
from farhand_proto.notifications_pb2 import Notification
from farhand_proto.roles_pb2 import ROLE_APPROVE
from farhand_proto.wire import now
from farhand_proto.words import clipped
from farhand_server.caller import Caller
from farhand_server.errors import NotFound
from farhand_server.store.receipts import Command
from farhand_server.store.schema import notifications as table
from farhand_server.store.schema import unsent
from farhand_server.store.store import Change, Store

MOST = 200
_LONGEST_TITLE, _LONGEST_TEXT = 120, 600
_SAVE = insert(table).prefix_with("OR REPLACE")
_LAST_ID = text("SELECT seq FROM sqlite_sequence WHERE name = 'notifications'")
_HEADLINES = {
    Notification.KIND_QUESTION: "A question waits",
    Notification.KIND_REVIEW: "A result waits for review",
    Notification.KIND_VERIFIED: "Verified changes wait for review",
    Notification.KIND_FAILURE: "Work has stopped",
    Notification.KIND_FINDINGS: "There are findings",
    Notification.KIND_DONE: "The task is done",
    Notification.KIND_LINK: "Word from a linked team",
}

Which = Callable[[Notification], bool]


class Kept:
    def __init__(self, store: Store, announce: Callable[[Change, str], None]) -> None:
        self._store = store
        self._announce = announce
        # Told of each new one, in its transaction.
        self.when_added: Callable[[Change, Notification], None] = lambda change, made: None
        self._last = sum(row.seq for row in store.rows(_LAST_ID))
        # Oldest first.
        self.by_id = self._read()

    def add(self, change: Change, made: Notification) -> None:
        made.title = clipped(made.title, _LONGEST_TITLE)
        made.text = clipped(made.text, _LONGEST_TEXT)
        if any(_repeats(made, old) for old in self.by_id.values()):
            return
        made.id = self._last = self._last + 1
        made.time = now()
        made.headline = ": ".join(filter(None, [made.task, _HEADLINES[made.kind]]))
        if len(self.by_id) >= MOST:
            # A day of answered questions must not push out the night's findings.
            self._drop(change, min(self.by_id.values(), key=lambda it: (not it.settled, it.id)))
        self.by_id[made.id] = made
        self._save(change, [made])
        self.when_added(change, made)

    def settle(self, change: Change, which: Which) -> None:
        found = [each for each in self.by_id.values() if not each.settled and which(each)]
        for each in found:
            each.settled = each.dismissed = True
        self._save(change, found)

    def erase(self, change: Change, which: Which) -> None:
        if found := [*filter(which, self.by_id.values())]:
            for each in found:
                self._drop(change, each)
            self._changed(change)

    def page(self, request: pb.NotificationsRequest, caller: Caller) -> pb.NotificationsReply:
        wanted = (
            each
            for each in reversed(self.by_id.values())
            if (request.all or not each.dismissed) and not (request.unseen and each.seen)
        )
        return pb.NotificationsReply(notifications=wanted, may_mark=caller.role >= ROLE_APPROVE)

    async def mark(
        self, request: pb.MarkNotificationsRequest, command: Command
    ) -> pb.MarkNotificationsReply:
        seen, named = set(request.seen), set(request.dismiss)
        if missing := named - self.by_id.keys():
            raise NotFound(f'There is no notification {min(missing)}. See "farhand notifications".')
        reply, changed = pb.MarkNotificationsReply(), []
        for each in self.by_id.values():
            before = each.seen, each.dismissed
            each.seen |= each.id in seen or each.id in named
            if not each.dismissed and (each.id in named or (request.clear and each.seen)):
                each.dismissed = True
                reply.dismissed.append(each.id)
            changed += [each] * (before != (each.seen, each.dismissed))
            reply.unseen += not (each.seen or each.dismissed)
        self._save(change := Change(), changed)
        return await command.commit(change, reply)

    def _save(self, change: Change, some: list[Notification]) -> None:
        for each in some:
            change.add(_SAVE, {"id": each.id, "body": each.SerializeToString()})
            if each.dismissed:
                _send_no_more(change, each)
        if some:
            self._changed(change)

    def _drop(self, change: Change, gone: Notification) -> None:
        del self.by_id[gone.id]
        change.add(delete(table).where(table.c.id == gone.id))
        _send_no_more(change, gone)

    def _changed(self, change: Change) -> None:
        self._announce(change, "notifications")
        change.when_failed.append(lambda _: setattr(self, "by_id", self._read()))

    def _read(self) -> dict[int, Notification]:
        rows = self._store.rows(select(table).order_by(table.c.id))
        return {row.id: Notification.FromString(row.body) for row in rows}


def _send_no_more(change: Change, notification: Notification) -> None:
    change.add(delete(unsent).where(unsent.c.notification == notification.id))


def _repeats(made: Notification, old: Notification) -> bool:
    """Whether an earlier one still says the same, as it does of a run that fails each minute."""
    if old.settled or (old.seen and not old.question):
        return False
    same = ("kind", "task", "conversation", "automation", "question", "text")
    return all(getattr(made, field) == getattr(old, field) for field in same)
