"""Reads tasks, feeds and diffs whole, from the pages in which an engine sends them."""

from collections.abc import Iterator

from farhand_client.link.link import Link
from farhand_client.link.paging import pages
from farhand_proto.conversations_pb2 import HistoryRequest
from farhand_proto.events_pb2 import Event
from farhand_proto.tasks_pb2 import (
    FilePatch,
    ListTasksRequest,
    ShowTaskRequest,
    TaskDetail,
    TaskDiffReply,
    TaskDiffRequest,
    TaskResult,
)
from farhand_proto.work_pb2 import Task


def detail_of(link: Link, key: str) -> TaskDetail:
    return link.call(lambda api: api.tasks.Show(ShowTaskRequest(key=key)))


def tasks_of(link: Link, request: ListTasksRequest) -> Iterator[Task]:
    """Every page, from the request's own on."""
    for reply in pages(link, request, lambda api: api.tasks.List(request)):
        yield from reply.tasks


def feed_of(link: Link, key: str, after: int = 0) -> list[Event]:
    """The events with `feed` whose number is above `after`, oldest first."""
    request = HistoryRequest(conversation=key)
    events: list[Event] = []
    while True:
        reply = link.call(lambda api: api.tasks.Feed(request))
        events += (e for e in reversed(reply.events) if e.HasField("feed") and e.number > after)
        if not reply.has_older or reply.events[0].number <= after:
            return events[::-1]
        request.before = reply.events[0].number


def diff_pages(link: Link, key: str, result: int = 0) -> Iterator[TaskDiffReply]:
    request = TaskDiffRequest(key=key, result=result)
    for reply in pages(link, request, lambda api: api.tasks.Diff(request)):
        yield reply
        # A result that comes meanwhile must not be mixed into this one.
        request.result = reply.result.number


def whole_diff(link: Link, key: str, result: int = 0) -> tuple[TaskResult, list[FilePatch]]:
    replies = list(diff_pages(link, key, result))
    return replies[0].result, [file for reply in replies for file in reply.files]
