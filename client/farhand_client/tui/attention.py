"""Calls the person back, by escape codes alone, so that it works over ssh as well."""

from typing import TYPE_CHECKING

from farhand_client.plain import one_line
from farhand_client.tui.preferences import Preferences
from farhand_client.tui.screen import Screen
from farhand_client.tui.view import View
from farhand_proto.events_pb2 import STOP_DONE, STOP_INTERRUPTED, Event, Question

if TYPE_CHECKING:
    from farhand_proto.notifications_pb2 import Notification

_LONGEST_NOTICE = 120


class Attention:
    def __init__(self, screen: Screen, preferences: Preferences, view: View) -> None:
        self._screen = screen
        self._preferences = preferences
        self._view = view
        # Both journals tell of a question.
        self._asked: set[str] = set()

    def of_engine(self, event: Event) -> None:
        if event.HasField("question_asked"):
            self._question(event.question_asked)

    def of_conversation(self, event: Event) -> None:
        self.of_engine(event)
        if event.HasField("turn_ended"):
            ended, title = event.turn_ended, self._view.shown.conversation.title
            if ended.stop not in (STOP_DONE, STOP_INTERRUPTED):
                self._call(f"has stopped: {ended.error or title}")
            elif ended.stop == STOP_DONE and ended.seconds >= self._preferences.long_turn_seconds:
                self._call(f"is done: {title}")

    def of_notification(self, notification: "Notification") -> None:
        if notification.question not in self._asked:
            if notification.question:
                self._asked.add(notification.question)
            self._call(f"· {notification.headline} · {notification.title}")

    def _question(self, question: Question) -> None:
        if question.id not in self._asked:
            self._asked.add(question.id)
            self._call(f"needs you: {question.text}")

    def _call(self, words: str) -> None:
        how = self._preferences.chosen["notify"]
        if how in ("both", "desktop"):
            self._screen.terminal.notify(one_line(words[:_LONGEST_NOTICE]))
        if how in ("both", "bell"):
            self._screen.terminal.ring()
