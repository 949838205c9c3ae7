"""The link, how it is doing, and the news of the engine itself."""

import shlex
import time

from farhand_client.link import follow
from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.link.local import LocalRoad
from farhand_client.tui.lines import ASKING, BOLD
from farhand_client.tui.screen import Screen
from farhand_client.tui.start import Start
from farhand_proto.engine_pb2 import PingRequest
from farhand_proto.events_pb2 import DeviceActivity

_PING_SECONDS = 3


class Connection:
    def __init__(self, start: Start, screen: Screen) -> None:
        self._screen = screen
        self.local = isinstance(start.road, LocalRoad)
        # The words that point another command at this engine.
        flag = "--at" if start.dialled and start.dialled.tls else "--host"
        self.option = "" if self.local else f" {flag} {shlex.quote(start.road.machine)}"
        # Why the link is cut; empty while it works.
        self.trouble = ""
        self.round_trip: float | None = None
        self.link = Link(start.road, patience=None, dialled=start.dialled, on_trouble=self._cut)

    def keep_watch(self) -> None:
        # Being vital, this watch also ends an idle chat when the link fails for good.
        self._screen.spawn(self._announce_pairings, vital=True)
        if not self.local:
            self._screen.spawn(self._time_round_trips, vital=True)
            self._screen.spawn(self._notice_sleep, vital=True)

    def _cut(self, cause: str) -> None:
        self._screen.post(lambda: setattr(self, "trouble", cause))

    def _announce_pairings(self) -> None:
        for update in follow.watch_engine(self.link):
            for event in update.events:
                if event.device_activity.kind == DeviceActivity.KIND_PAIRED:
                    self._announce(event.device_activity.text)

    def _announce(self, sentence: str) -> None:
        self._screen.post(lambda: self._screen.say(sentence, f"{BOLD} {ASKING}"))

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

        while True:
            self.link.call(ping)
            time.sleep(_PING_SECONDS)

    def _notice_sleep(self) -> None:
        while True:
            time.sleep(1)
            self.link.redial_if_slept()
