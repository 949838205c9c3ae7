"""The machines that home shows, each dialled and followed on its own: none holds up another."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from farhand_client.errors import Failure, Stopped, Unreachable
from farhand_client.link.link import Link
from farhand_client.link.road import Road
from farhand_client.tui import underway
from farhand_client.tui.places.live import Feed, Loaded, touches
from farhand_client.tui.places.stage import Stage
from farhand_proto.engine_pb2 import StatusRequest
from farhand_proto.events_pb2 import Event
from farhand_proto.library_pb2 import OverviewReply, OverviewRequest
from farhand_proto.work_pb2 import Task

_REDIAL_SECONDS = 5.0
_IN_AN_OVERVIEW = (
    *("conversation_changed", "conversation_deleted", "question_asked", "question_closed"),
)

# By road: the time before which it must not be dialled, and why. It outlasts a visit, because a
# refused ssh login that is tried at each one gets the address banned.
_not_before: dict[str, tuple[float, Unreachable]] = {}


class Watched:
    """One machine's overview. `changed` is called on the stage's loop."""

    def __init__(self, stage: Stage[Any], road: Road, changed: Callable[[], object]) -> None:
        self.road = road
        self.feed: Feed | None = None
        # Its engine's. It is asked once a connection, since only a restart changes it.
        self.version = ""
        self._stage = stage
        self._changed = changed
        self._overview = Loaded(stage, self._load, lambda _: changed())
        self._underway = underway.Underway()
        self._listed = Loaded(stage, self._list, self._take)
        self._cause: Exception | None = None
        self._closed = threading.Event()
        self._link: Link | None = None

    @property
    def overview(self) -> OverviewReply | None:
        """None unless it is known to be current."""
        return self._overview.value if self.state[0] == "online" else None

    @property
    def tasks(self) -> dict[str, Task]:
        return self._underway.tasks

    @property
    def state(self) -> tuple[str, str]:
        """One word, and the cause of any trouble."""
        if self.feed is None:
            words = {type(None): "connecting", Stopped: "stopped", Unreachable: "offline"}
            return words.get(type(self._cause), "refused"), str(self._cause or "")
        if self.feed.trouble:
            return "refused" if self.feed.ended else "offline", self.feed.trouble
        if self._overview.failure:
            return "refused", self._overview.failure
        return "connecting" if self._overview.value is None else "online", ""

    def news(self, events: Sequence[Event] | None) -> None:
        self.version = self.version if events is not None else ""
        if touches(events, *_IN_AN_OVERVIEW):
            self._overview.refresh()
        if events is None:
            self._underway.expect()
            self._listed.refresh()
        elif tasks := [event.task_changed for event in events if event.HasField("task_changed")]:
            for task in tasks:
                self._underway.tell(task)
            self._changed()

    def dial(self) -> None:
        self._stage.spawn(self._dial, self._follow, self._failed)

    def close(self) -> None:
        """For one that was dialled."""
        self._closed.set()
        if self._link:
            # Ending an ssh session can take a moment, which leaving must not.
            threading.Thread(target=self._link.close, daemon=True).start()

    def _dial(self) -> Link | None:
        while True:
            when, cause = _not_before.get(self.road.key, (0.0, None))
            if cause and (wait := when - time.monotonic()) > 0:
                self._stage.post(partial(self._failed, cause))
                self._closed.wait(wait)
            if self._closed.is_set():
                return None
            try:
                # As a redial, which never prompts.
                dialled = self.road.dial(first=False)
            except Unreachable as failure:
                pause = max(_REDIAL_SECONDS, failure.wait)
                _not_before[self.road.key] = time.monotonic() + pause, failure
                continue
            self._link = Link(self.road, patience=None, dialled=dialled)
            if self._closed.is_set():
                self._link.close()
            return self._link

    def _follow(self, link: Link | None) -> None:
        if link:
            self.feed = Feed(self._stage, link, self.news)

    def _failed(self, cause: Exception) -> None:
        self._cause = cause

    def _list(self) -> list[Task]:
        return underway.fetch(self.feed.link) if self.feed else []

    def _take(self, tasks: list[Task]) -> None:
        self._underway.take(tasks)
        self._changed()

    def _load(self) -> OverviewReply:
        if self.feed is None:
            raise Failure(f"{self.road.machine} is not connected.")
        if not self.version:
            self.version = self.feed.link.call(
                lambda api: api.engine.Status(StatusRequest())
            ).version
        return self.feed.link.call(lambda api: api.library.Overview(OverviewRequest()))
