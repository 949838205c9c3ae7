"""The manual in the chat: its pages to read, and questions for the agent to answer from it."""

from functools import partial

from farhand_client.errors import Failure
from farhand_client.tui.actions.needs import opened
from farhand_client.tui.lines import BLANK
from farhand_client.tui.markdown.document import document
from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts
from farhand_proto.conversations_pb2 import SendRequest
from farhand_proto.manual.lookup import look_up, named
from farhand_proto.manual.pages import installed
from farhand_proto.wire import as_text


def consult(parts: Parts, words: str) -> None:
    pages = installed()
    if not words:
        items = [Item(page.name, page.title, partial(_show, parts, page.text)) for page in pages]
        parts.menu.show(Page("The manual", items, "enter prints it · /manual QUESTION asks"))
    elif found := named(pages, words):
        _show(parts, found.markdown)
    else:
        _ask(parts, as_text(parts.box.pastes.unfold(words)))


@opened
def _ask(parts: Parts, words: str) -> None:
    """The engine adds the sections. Where no model could answer, they are printed."""
    if not parts.view.shown.problem:
        parts.outgoing.send(SendRequest(text=f"/manual {words}"))
    elif found := look_up(installed(), words):
        _show(parts, found.markdown)
    else:
        raise Failure("The manual has nothing on that. /manual lists its pages.")


def _show(parts: Parts, markdown: str) -> None:
    parts.screen.show([BLANK, *document(markdown, parts.screen.width), BLANK])
