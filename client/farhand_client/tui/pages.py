"""Reading a conversation before its last page. Each of these blocks while it fetches."""

from collections.abc import Iterator, Sequence

from farhand_client.link import follow
from farhand_client.link.link import Link
from farhand_client.tui.entries import divider
from farhand_client.tui.lines import BLANK, Line
from farhand_client.tui.places.atlas import Spot
from farhand_client.tui.reading import Reading
from farhand_client.tui.replica import ONLY_IN_A_TURN
from farhand_client.tui.screen import Screen
from farhand_client.tui.shown import Shown
from farhand_client.tui.transcript import Transcript
from farhand_proto.events_pb2 import Event

_TELL_THE_STATE = ONLY_IN_A_TURN | {"turn_ended"}
_PAGE = 100
MORE_ABOVE = divider("There is more above: /older prints it")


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


def from_hit(
    link: Link, shown: Shown, spot: Spot, end: int, last_page: Iterator[Line], screen: Screen
) -> Iterator[Line]:
    """In place of the `last_page`, which is kept back until something happens after it."""
    page = follow.older(link, shown.conversation.id, spot.number + 1)
    events = [*page.events, *_after(link, shown, spot.number, end)]

    def lines() -> Iterator[Line]:
        reading = shown.reading = Reading(spot, end, shown.device)
        reading.last_page = list(last_page)
        reading.oldest, shown.oldest = shown.oldest, events[0].number if page.has_older else 0
        if page.has_older:
            yield from (BLANK, MORE_ABOVE)
        yield from reading.begin(events, screen.width, screen.height)
        _end_reading(shown, reading)

    return lines()


def newer(link: Link, shown: Shown, reading: Reading, width: int) -> Iterator[Line]:
    events = [] if reading.unprinted else _after(link, shown, reading.number, reading.end)

    def lines() -> Iterator[Line]:
        if shown.reading is reading:
            yield from reading.go_on([e for e in events if e.number > reading.number], width)
            _end_reading(shown, reading)

    return lines()


def at_the_end(shown: Shown, news: Iterator[Line]) -> Iterator[Line]:
    """`news`, after the last page if that was kept back. This one does not fetch."""
    for line in news:
        if reading := shown.reading:
            shown.reading, shown.oldest = None, reading.oldest
            yield from reading.skip()
        yield line


def _end_reading(shown: Shown, reading: Reading) -> None:
    # The last page also has what has come of a reply that is being written.
    if reading.at_the_end and not shown.transcript.writing:
        shown.reading = None


def _after(link: Link, shown: Shown, number: int, end: int) -> list[Event]:
    """A page of the events after `number`, up to `end`."""
    events: list[Event] = []
    before = min(number + _PAGE, end) + 1
    # Pages are read backwards, and one of large events is short.
    while before > number + 1 and (
        page := follow.older(link, shown.conversation.id, before).events
    ):
        events[:0] = [event for event in page if event.number > number]
        before = page[0].number
    return events


def _framed(
    shown: Shown, head: str, events: Sequence[Event], foot: str, width: int
) -> Iterator[Line]:
    transcript = Transcript(shown.device)
    yield from (BLANK, divider(head))
    for event in events:
        yield from transcript.event(event, width)
    yield from (BLANK, divider(foot), BLANK)
