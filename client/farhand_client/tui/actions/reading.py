"""Reading what the transcript has folded, or has not printed yet."""

import threading
from functools import partial

from farhand_client.errors import Failure
from farhand_client.tui import entries, pages
from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts
from farhand_proto.events_pb2 import ToolResult

_paging = threading.Lock()


def expand(parts: Parts, words: str) -> None:
    parts.view.shown.transcript.expanded = 0
    expand_earlier(parts, words)


def expand_earlier(parts: Parts, words: str) -> None:
    transcript, folded = parts.view.shown.transcript, _folded(parts)
    if transcript.expanded >= len(folded):
        parts.screen.hint = "There is no earlier call to expand."
        return
    _print(parts, folded[transcript.expanded])
    transcript.expanded += 1
    if transcript.expanded < len(folded):
        parts.screen.hint = "Press ctrl+o again for the one before. /calls lists them."


def calls(parts: Parts, words: str) -> None:
    items = [
        Item(f"{call.name} {call.subject or call.text}", call.summary, partial(_print, parts, call))
        for call in _folded(parts)
    ]
    if not items:
        raise Failure("There are no calls to expand yet.")
    parts.menu.show(Page("Recent calls", items, "enter prints it in full"))


def older(parts: Parts, words: str) -> None:
    shown, screen = parts.view.shown, parts.screen

    def fetch() -> None:
        with _paging:
            if shown.oldest:
                lines = pages.older(parts.connection.link, shown, screen.width)
                screen.post(partial(screen.show, lines))
            else:
                screen.post(lambda: screen.say("There is nothing older."))

    screen.spawn(fetch)


def newer(parts: Parts, words: str) -> None:
    shown, screen = parts.view.shown, parts.screen
    if not (reading := shown.reading):
        raise Failure("There is nothing newer: this is the conversation's end.")

    def fetch() -> None:
        lines = pages.newer(parts.connection.link, shown, reading, screen.width)
        screen.post(partial(screen.show, lines))

    screen.spawn(fetch)


def _folded(parts: Parts) -> list[ToolResult]:
    """Newest first, from the one that is running."""
    shown = parts.view.shown
    running = [
        ToolResult(name=t.name, subject=t.subject, text=shown.transcript.output, summary="running")
        for t in [shown.replica.tool]
        if t
    ]
    return [*shown.transcript.folded, *running][::-1]


def _print(parts: Parts, call: ToolResult) -> None:
    parts.screen.show(entries.unfolded(call, parts.screen.width))
