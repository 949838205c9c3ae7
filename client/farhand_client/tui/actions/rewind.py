"""Going back: choosing the point, seeing what would change, and asking about overlaps."""

from functools import partial

from farhand_client.errors import Failure
from farhand_client.tui import entries
from farhand_client.tui.actions import changes
from farhand_client.tui.actions.needs import begun
from farhand_client.tui.lines import DIM, prose
from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts
from farhand_client.words import ago, count
from farhand_proto.conversations_pb2 import DescribeReply, RewindReply, RewindRequest
from farhand_proto.drafting_pb2 import DiffReply
from farhand_proto.events_pb2 import Event
from farhand_proto.wire import new_id


@begun
def choose(parts: Parts, words: str) -> None:
    shown = parts.view.shown
    if shown.replica.running:
        raise Failure("A turn is running. Press esc to stop it, then rewind.")

    def page(whole: DescribeReply) -> Page:
        points = [point for point in whole.points if not point.user_message.from_engine]
        if not points:
            raise Failure("There is nothing to go back to.")
        items = [
            Item(_name(point), ago(point.time), partial(_preview, parts, point))
            for point in reversed(points)
        ]
        return Page("Rewind to before which message?", items, "enter shows what would change")

    parts.menu.fetch("Rewind…", partial(parts.view.describe, shown), page)


def _name(point: Event) -> str:
    if point.HasField("rewound"):
        return f"↶ Undo: {point.rewound.text}"
    return entries.as_typed(point.user_message)


def _preview(parts: Parts, point: Event) -> None:
    undoing = point.HasField("rewound")
    quoted = entries.quoted(_name(point))
    title = (
        "Undo the rewind, and all that came after it" if undoing else f"Rewind to before {quoted}"
    )

    def page(diff: DiffReply) -> Page:
        def go(*, messages: bool, files: bool) -> "partial[None]":
            request = RewindRequest(to=point.number, messages=messages, files=files)
            return partial(_rewind, parts, point, request)

        def show_diff() -> None:
            parts.screen.show(changes.lines(diff, parts.screen.width))
            parts.menu.show(page(diff))

        if not diff.files:
            body = prose("No file would change.", DIM, parts.screen.width - 2)
            only = Item("The conversation", "", go(messages=True, files=False))
            return Page(title, [only], "enter rewinds; that can be undone", body)
        items = [
            Item("The conversation and the files", "", go(messages=True, files=True)),
            Item("Only the conversation", "the files stay", go(messages=True, files=False)),
            Item("Only the files", "the model keeps the rest", go(messages=False, files=True)),
            Item("Show the changes first", "", show_diff),
        ]
        head = f"The changes to {count(len(diff.files) + diff.more, 'file')} would be taken back:"
        body = [((DIM, head),), *(changes.heading(file, "  ") for file in diff.files)]
        return Page(title, items, "enter rewinds; that can be undone", body)

    parts.menu.fetch(title, partial(changes.fetch, parts, point.number), page)


def _rewind(parts: Parts, point: Event, request: RewindRequest) -> None:
    shown = parts.view.shown
    request.command_id, request.conversation = new_id(), shown.conversation.id

    def again(overlap: "RewindRequest.Overlap.ValueType") -> None:
        request.overlap = overlap
        _rewind(parts, point, request)

    def done(reply: RewindReply) -> None:
        if reply.HasField("rewound"):
            if reply.text and request.messages:
                message = point.user_message
                message.text = reply.text.removeprefix("!" * message.shell)
                parts.box.replace(entries.draft_of(message))
                parts.suggestions.dismiss()
            return
        body = prose("\n".join(reply.overlaps), "", parts.screen.width - 2, entries.INDENT)
        keep, overwrite = RewindRequest.OVERLAP_KEEP, RewindRequest.OVERLAP_OVERWRITE
        items = [
            Item("Change nothing", "", lambda: None),
            Item("Leave these files, and rewind the rest", "", partial(again, keep)),
            Item("Rewind these too", "undoing it brings theirs back", partial(again, overwrite)),
        ]
        parts.menu.show(Page("Somebody else has changed the same lines in:", items, body=body))

    parts.connection.ask(lambda api: api.conversations.Rewind(request), done)
