"""Follows a journal across cuts, so that each event and each piece of live text comes once."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import grpc

from farhand_client.link.api import Api
from farhand_client.link.link import Closed, Link
from farhand_proto.conversations_pb2 import HistoryReply, HistoryRequest, WatchRequest
from farhand_proto.events_pb2 import Position, Update

if TYPE_CHECKING:
    from concurrent.futures import Future


def watch(
    link: Link,
    conversation: str,
    start: Position | None = None,
    *,
    until: "Future[None] | None" = None,
    of_task: bool = False,
) -> Iterator[Update]:
    """A conversation from `start`, or from its last page. It raises Closed once `until` is done.

    With `of_task`, `conversation` is a task's key, and the journal is that task's.
    """

    def rpc(api: Api, at: Position) -> Iterator[Update]:
        service = api.tasks if of_task else api.conversations
        call = service.Watch(WatchRequest(conversation=conversation, position=at))
        if until:
            until.add_done_callback(lambda _: call.cancel())
        try:
            yield from call
        except grpc.RpcError:
            if until and until.done():
                raise Closed(f"{conversation} is no longer watched.") from None
            raise

    return _follow(link, start, rpc)


def watch_engine(link: Link, start: Position | None = None) -> Iterator[Update]:
    """The engine's journal from `start`, or from now."""
    from farhand_proto.engine_pb2 import WatchEngineRequest

    return _follow(link, start, lambda api, at: api.engine.Watch(WatchEngineRequest(position=at)))


def older(link: Link, conversation: str, before: int, limit: int = 0) -> HistoryReply:
    """The page that ends just before event `before`, or the newest page for 0."""
    request = HistoryRequest(conversation=conversation, before=before, limit=limit)
    return link.call(lambda api: api.conversations.History(request))


def _follow(
    link: Link, start: Position | None, rpc: Callable[[Api, Position], Iterable[Update]]
) -> Iterator[Update]:
    position = Position()
    if start is not None:
        position.CopyFrom(start)
    for update in link.follow(lambda api: rpc(api, position)):
        _advance(position, update)
        yield update


def _advance(position: Position, update: Update) -> None:
    if update.fresh:
        position.Clear()
    position.epoch = update.epoch
    position.number = update.number
    if update.HasField("live"):
        same = update.live.id == position.live_id
        ends = {end.part: end.offset for end in position.live_ends if same}
        ends |= {delta.part: delta.offset + len(delta.text) for delta in update.live.deltas}
        position.live_id = update.live.id
        del position.live_ends[:]
        for part, offset in ends.items():
            position.live_ends.add(part=part, offset=offset)
