"""Keeps the chat's count of unseen notifications, and calls the person for new ones."""

from contextlib import suppress
from typing import TYPE_CHECKING

from farhand_client.errors import Refused
from farhand_client.tui.attention import Attention
from farhand_client.tui.connection import Connection
from farhand_client.tui.screen import Screen
from farhand_proto.events_pb2 import Event

if TYPE_CHECKING:
    from farhand_proto.notifications_pb2 import Notification


class Tidings:
    def __init__(self, connection: Connection, screen: Screen, attention: Attention) -> None:
        self._connection = connection
        self._screen = screen
        self._attention = attention
        # The highest id so far. Those that were there at the start call nobody.
        self._newest: int | None = None
        self._asking = self._stale = False

    def of_engine(self, event: Event) -> None:
        if event.changed == "notifications":
            self.refresh()

    def refresh(self) -> None:
        self._stale = self._asking
        if not self._asking:
            self._asking = True
            self._screen.spawn(self._ask)

    def _ask(self) -> None:
        from farhand_proto.notifications_pb2 import Notification, NotificationsRequest

        request, unseen = NotificationsRequest(unseen=True), []
        with suppress(Refused):  # Its engine is older.
            reply = self._connection.link.call(lambda api: api.notifications.List(request))
            # A question has its own call.
            unseen = [it for it in reply.notifications if it.kind != Notification.KIND_QUESTION]
        self._screen.post(lambda: self._take(unseen))

    def _take(self, unseen: "list[Notification]") -> None:
        newest = unseen[0].id if unseen else 0
        if self._newest is not None and newest > self._newest:
            self._attention.of_notification(unseen[0])
        self._newest = max(self._newest or 0, newest)
        # A result that waits for an answer is counted as in the inbox.
        self._connection.unseen, self._asking = sum(not it.question for it in unseen), False
        if self._stale:
            self.refresh()
