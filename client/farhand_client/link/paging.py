"""Reads a list that an engine sends a page at a time."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

from farhand_client.link.api import Api
from farhand_client.link.link import Link


class _Request(Protocol):
    page: str


class _Reply(Protocol):
    next_page: str


Reply = TypeVar("Reply", bound=_Reply)


def pages(link: Link, request: _Request, rpc: Callable[[Api], Reply]) -> Iterator[Reply]:
    """Each reply, from the request's own page on. `rpc` sends `request`, which this moves along."""
    while True:
        yield (reply := link.call(rpc))
        if not reply.next_page:
            return
        request.page = reply.next_page
