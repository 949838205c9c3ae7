"""The link, how it is doing, and the news of the engine itself."""

import shlex
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from farhand_client.link import follow
from farhand_client.link.api import Api
from farhand_client.link.local import LocalRoad
from farhand_client.questions import open_questions
from farhand_client.tui.lines import ASKING, BOLD
from farhand_client.tui.screen import Screen
from farhand_client.tui.start import Start
from farhand_client.tui.tether import Tether
from farhand_proto.engine_pb2 import PingRequest
from farhand_proto.events_pb2 import DeviceActivity, Event

T = TypeVar("T")

_PING_SECONDS = 3
# With no key pressed for this long, nobody is reading the round trip.
_UNATTENDED_SECONDS = 10

# gRPC wakes each waiting thread ten times a second, in case it is the main one and a signal has
# come. The chat's main thread never waits on a call, and that was most of an idle chat's CPU.
# A reply wakes its thread at once either way. The name is private: where it has gone, an idle chat
# costs that CPU again, and nothing else changes.
with suppress(ImportError):
    import grpc._common

    grpc._common.MAXIMUM_WAIT_TIMEOUT = 5


class Connection:
    def __init__(self, start: Start, screen: Screen) -> None:
        self._screen = screen
        self._closed = threading.Event()
        self.local = isinstance(start.road, LocalRoad)
        self.relayed = start.road.kind == "relay"
        # The words that point another command at this engine.
        flag = "--at" if self.relayed else "--host"
        self.option = "" if self.local else f" {flag} {shlex.quote(start.road.machine)}"
        # Why the link is cut; empty while it works.
        self.trouble = ""
        self.round_trip: float | None = None
        # The conversation of each open question.
        self.questions: dict[str, str] = {}
        # The notifications that nobody has seen, questions aside.
        self.unseen = 0
        # Told of each event of the engine's journal.
        self.listeners: list[Callable[[Event], None]] = [self._note]
        # Told when it begins to be followed, or begins anew: what they have may be out of date.
        self.afresh: list[Callable[[], None]] = []
        tether = start.tether or Tether(start.road, start.dialled)
        tether.report_to(self._cut)
        self.link = tether.link

    def keep_watch(self) -> None:
        # Being vital, this watch also ends an idle chat when the link fails for good.
        self._screen.spawn(self._follow_engine, vital=True)
        if not self.local:
            self._screen.spawn(self._time_round_trips, vital=True)

    def ask(self, rpc: Callable[[Api], T], then: Callable[[T], object] = lambda _: None) -> None:
        """Make a call behind the screen. `then` gets its reply on the UI loop."""
        self._screen.spawn(lambda: self._screen.post(partial(then, self.link.call(rpc))))

    def open_questions(self) -> dict[str, str]:
        """As `questions`, but from the engine. This blocks."""
        return {question.id: question.conversation for question in open_questions(self.link)}

    def close(self) -> None:
        self._closed.set()
        self.link.close()

    def _cut(self, cause: str) -> None:
        self._screen.post(lambda: setattr(self, "trouble", cause))

    def _follow_engine(self) -> None:
        for index, update in enumerate(follow.watch_engine(self.link)):
            if update.fresh or not index:
                self._screen.post(partial(setattr, self, "questions", self.open_questions()))
                for listener in self.afresh:
                    self._screen.post(listener)
                self._screen.post(partial(self._tell, Event(changed="notifications")))
            for event in update.events:
                self._screen.post(partial(self._tell, event))

    def _tell(self, event: Event) -> None:
        for listener in self.listeners:
            listener(event)

    def _note(self, event: Event) -> None:
        if event.HasField("question_asked"):
            self.questions[event.question_asked.id] = event.question_asked.conversation
        elif event.HasField("question_closed"):
            self.questions.pop(event.question_closed.id, None)
        elif event.device_activity.kind == DeviceActivity.KIND_PAIRED:
            self._screen.say(event.device_activity.text, f"{BOLD} {ASKING}")

    def _time_round_trips(self) -> None:
        warm: Api | None = None

        def ping(api: Api) -> None:
            nonlocal warm
            if api is not warm:  # A connection's first call includes its handshake.
                api.engine.Ping(PingRequest())
                warm = api
            sent = time.monotonic()
            api.engine.Ping(PingRequest())
            seconds = time.monotonic() - sent
            self._screen.post(lambda: setattr(self, "round_trip", seconds))

        self.link.call(ping)
        while not self._closed.wait(_PING_SECONDS):
            attended = time.monotonic() - self._screen.last_key < _UNATTENDED_SECONDS
            if attended or self.link.connected() is not warm:
                self.link.call(ping)
