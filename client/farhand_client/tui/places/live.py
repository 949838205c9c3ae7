"""Keeping a page up to date: the engine's journal says when, and one call at a time says how."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, Generic, TypeVar

import grpc

from farhand_client.link.api import Api
from farhand_client.link.link import Closed, Link
from farhand_client.tui.lines import BAD, DIM, Line, prose
from farhand_client.tui.places.stage import Stage
from farhand_proto.engine_pb2 import WatchEngineRequest
from farhand_proto.events_pb2 import Event, Position, Update

T = TypeVar("T")

_SLOW_SECONDS = 2


class Feed:
    """Follows one engine's journal until `close`. Each connection also brings news of None."""

    def __init__(
        self, stage: Stage[Any], link: Link, news: Callable[[Sequence[Event] | None], object]
    ) -> None:
        self.link = link
        # What is loaded from now on misses no change.
        self.live = False
        # Why it is not live, in a sentence, and whether that is for good.
        self.trouble = ""
        self.ended = False
        # Tells one engine from another, whatever the road.
        self.epoch = ""
        self._stage = stage
        self._news = news
        self._closed: Future[None] = Future()
        self._position = Position()
        stage.spawn(self._follow, bool, self._end)
        asyncio.get_running_loop().call_later(_SLOW_SECONDS, stage.post, self._slow)

    def close(self) -> None:
        self._closed.set_result(None)

    def _follow(self) -> None:
        for update in self.link.follow(self._watch):
            self._position = Position(epoch=update.epoch, number=update.number)
            self._stage.post(partial(self._updated, update))

    def _watch(self, api: Api) -> Iterator[Update]:
        call = api.engine.Watch(WatchEngineRequest(position=self._position))
        self._closed.add_done_callback(lambda _: call.cancel())
        try:
            yield from call
        except grpc.RpcError:
            if self._closed.done():
                raise Closed(f"{self.link.machine} is no longer watched.") from None
            self._stage.post(self._cut)
            raise

    def _updated(self, update: Update) -> None:
        afresh = update.fresh or not self.live
        self.live, self.trouble, self.epoch = True, "", update.epoch
        if update.events:
            self._news(update.events)
        if afresh:
            self._news(None)

    def _slow(self) -> None:
        if not (self.live or self.trouble):
            self.trouble = f"{self.link.machine} has not answered yet. Still trying…"

    def _cut(self) -> None:
        self.live, self.trouble = False, f"The link to {self.link.machine} is cut. Reconnecting…"

    def _end(self, cause: Exception) -> None:
        self.live, self.trouble, self.ended = False, str(cause), True


class Loaded(Generic[T]):
    """The newest answer to a call. However often it is asked for, one call is under way at most."""

    def __init__(
        self, stage: Stage[Any], load: Callable[[], T], then: Callable[[T], object] = bool
    ) -> None:
        self.value: T | None = None
        self.failure = ""
        self.loading = False
        self._stage = stage
        self._load = load
        self._then = then
        self._stale = False

    def refresh(self) -> None:
        self._stale = self.loading
        if not self.loading:
            self.loading = True
            self._stage.spawn(self._load, self._arrived, self._failed)

    def instead(self, width: int) -> list[Line]:
        """What to show in the value's place, if it cannot be shown."""
        if self.failure:
            return prose(self.failure, BAD, width)
        return [((DIM, "Loading…"),)] if self.value is None else []

    def _arrived(self, value: T) -> None:
        self.value, self.failure = value, ""
        self._ended()
        self._then(value)

    def _failed(self, failure: Exception) -> None:
        self.failure = str(failure)
        self._ended()

    def _ended(self) -> None:
        self.loading = False
        if self._stale:
            self.refresh()


def touches(events: Sequence[Event] | None, *kinds: str) -> bool:
    """`kinds` are kinds of event, or things that a `changed` event names."""
    return events is None or any((e.changed or e.WhichOneof("kind")) in kinds for e in events)
