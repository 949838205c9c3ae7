"""Reading a conversation before its last page. Each of these blocks while it fetches."""

from collections.abc import Iterator, Sequence

from farhand_client.link import follow
from farhand_client.link.link import Link
from farhand_client.tui.entries import divider
from farhand_client.tui.lines import BLANK, Line
from farhand_client.tui.replica import ONLY_IN_A_TURN
from farhand_client.tui.shown import Shown
from farhand_client.tui.transcript import Transcript
from farhand_client.words import ago
from farhand_proto.events_pb2 import Event

_TELL_THE_STATE = ONLY_IN_A_TURN | {"turn_ended"}


def state_before(link: Link, shown: Shown, last: Sequence[Event]) -> list[Event]:
    """If the `last` page cannot tell what the turn is doing: the events from a page that can."""
    events = page = list(last)
    more = True
    while more and not any(event.WhichOneof("kind") in _TELL_THE_STATE for event in page):
        reply = follow.older(link, shown.conversation.id, events[0].number)
        page, more = list(reply.events), reply.has_older
        events = page + events
    return events if len(events) > len(last) else []


def older(link: Link, shown: Shown, width: int) -> Iterator[Line]:
    page = follow.older(link, shown.conversation.id, shown.oldest)
    shown.oldest = page.events[0].number if page.has_older else 0
    before = "/older prints the one before" if page.has_older else "it was the first"
    return _framed(shown, "An older page", page.events, f"End of the older page: {before}", width)


def hit(link: Link, shown: Shown, width: int) -> Iterator[Line]:
    """What a search found, after the message that led to it."""
    at, shown.at = shown.at, 0
    page = follow.older(link, shown.conversation.id, at + 1).events
    if not page:
        return iter(())
    asked = [event for event in page[:-1] if event.HasField("user_message")]
    events = [*(asked[-1:] if page[-1].HasField("reply") else []), page[-1]]
    head = f"Found by the search, from {ago(page[-1].time)}"
    return _framed(shown, head, events, "The conversation goes on from its end, above", width)


def _framed(
    shown: Shown, head: str, events: Sequence[Event], foot: str, width: int
) -> Iterator[Line]:
    transcript = Transcript(shown.device)
    yield from (BLANK, divider(head))
    for event in events:
        yield from transcript.event(event, width)
    yield from (BLANK, divider(foot), BLANK)
