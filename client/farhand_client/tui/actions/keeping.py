"""What is to last: saving and forgetting notes, and giving and removing standing orders."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from farhand_client.errors import Failure, Refused
from farhand_client.notes import (
    NOTE_SCOPES,
    ORDER_SCOPES,
    binds,
    note_scope,
    order_scope,
    origin,
    saved,
    scope_of,
)
from farhand_client.plain import one_line
from farhand_client.tui.actions.going import visit
from farhand_client.tui.actions.needs import opened
from farhand_client.tui.entries import INDENT, aside
from farhand_client.tui.lines import BLANK, DIM, prose
from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts
from farhand_proto import memory_pb2 as pb
from farhand_proto.events_pb2 import Note
from farhand_proto.wire import as_text, new_id


def memory(parts: Parts, words: str) -> None:
    visit(parts, "memory")


@opened
def remember(parts: Parts, words: str) -> None:
    scope, text = _scoped(words, NOTE_SCOPES)
    place, screen = parts.view.shown.project, parts.screen
    request = pb.AddNoteRequest(
        command_id=new_id(), place=place, text=text, scope=note_scope(scope)
    )

    def save() -> None:
        with _giving_back(parts, f"/remember {words}"):
            reply = parts.connection.link.call(lambda api: api.memory.Add(request))
        said = saved(reply.note, known=reply.known)
        screen.post(lambda: screen.show([BLANK, *aside("✎", said, screen.width), BLANK]))

    screen.spawn(save)


@opened
def forget(parts: Parts, words: str) -> None:
    screen = parts.screen
    link, place = parts.connection.link, parts.view.shown.project

    def ask() -> pb.NotesReply:
        if number := re.fullmatch(r"#?([1-9][0-9]{0,17})", words):
            with suppress(Refused):  # It is no note's number, but may be a word of one.
                by_id = pb.NotesRequest(place=place, id=int(number[1]))
                return link.call(lambda api: api.memory.List(by_id))
        by_words = pb.NotesRequest(place=place, limit=1000, words=as_text(words))
        return link.call(lambda api: api.memory.List(by_words))

    def delete(note: Note) -> None:
        deleting = pb.ForgetRequest(command_id=new_id(), ids=[note.id])
        said = f"Forgot note {note.id}: {one_line(note.text)}"
        parts.connection.ask(lambda api: api.memory.Forget(deleting), lambda _: screen.say(said))

    def confirming(note: Note) -> Page:
        items = [Item("Forget it", "", partial(delete, note)), Item("Keep it", "", lambda: None)]
        body = prose(note.text, "", screen.width - 2, INDENT)
        body += prose(origin(note), DIM, screen.width - 2, INDENT)
        return Page(f"Forget note {note.id} ({note.project or scope_of(note)})?", items, body=body)

    def confirm(note: Note) -> None:
        parts.menu.show(confirming(note))

    def page(reply: pb.NotesReply) -> Page | None:
        if not reply.notes:
            screen.say("No note has those words." if words else "There are no notes here.")
            return None
        if len(reply.notes) == 1:
            return confirming(reply.notes[0])
        items = [Item(note.text, scope_of(note), partial(confirm, note)) for note in reply.notes]
        older = " These are the newest; /forget WORDS finds others." * reply.more
        return Page(f"Forget which note?{older}", items)

    parts.menu.fetch("Looking for notes…", ask, page)


@opened
def standing(parts: Parts, words: str) -> None:
    shown, screen = parts.view.shown, parts.screen
    if not words:
        fetch = partial(parts.standing.fetch, shown)
        parts.menu.fetch("Fetching the orders…", fetch, partial(_orders, parts))
        return
    scope, text = _scoped(words, ORDER_SCOPES)
    request = pb.AddOrderRequest(
        command_id=new_id(),
        place=shown.project,
        conversation=shown.conversation.id,
        text=text,
        scope=order_scope(scope),
    )

    def give() -> None:
        with _giving_back(parts, f"/standing {words}"):
            reply = parts.connection.link.call(lambda api: api.orders.Add(request))
        known = partial(screen.say, f"That order already stands {binds(reply.order)}.")
        screen.post(known if reply.known else parts.standing.refresh)

    screen.spawn(give)


def standing_key(parts: Parts, words: str) -> None:
    """A draft becomes the command, unsent: the key is too easily pressed for enter."""
    draft = parts.box.whole
    if not draft.strip():
        standing(parts, "")
    elif not draft.startswith(("/", "!")):
        parts.box.replace(f"/standing {draft}")
        parts.screen.hint = "Enter makes this a standing order."


def _orders(parts: Parts, orders: list[pb.Order]) -> Page | None:
    def remove(order: pb.Order) -> None:
        request = pb.RemoveOrderRequest(command_id=new_id(), id=order.id)
        parts.connection.ask(lambda api: api.orders.Remove(request))

    def confirm(order: pb.Order) -> None:
        items = [Item("Keep it", "", lambda: None), Item("Remove it", "", partial(remove, order))]
        body = prose(order.text, "", parts.screen.width - 2, INDENT)
        question = f"Remove this order, which {one_line(order.device)} gave {binds(order)}?"
        parts.menu.show(Page(question, items, body=body))

    if not orders:
        parts.screen.say(
            "There are no standing orders here. /standing TEXT gives one for this project. Put "
            '"conversation:" or "everywhere:" before the text for another scope.'
        )
        return None
    items = [Item(order.text, scope_of(order), partial(confirm, order)) for order in orders]
    return Page("Standing orders. /standing TEXT gives another.", items, "enter removes one")


def _scoped(words: str, scopes: Collection[str]) -> tuple[str, str]:
    """The scope that the words begin with, as in "person: I use fish", and the rest."""
    first, colon, rest = words.partition(":")
    if colon and (scope := first.strip().lower()) in scopes:
        return scope, as_text(rest)
    return "", as_text(words)


@contextmanager
def _giving_back(parts: Parts, typed: str) -> Iterator[None]:
    """A refusal puts what was typed back in the box, unless something else is there by then."""
    try:
        yield
    except Failure:
        parts.screen.post(partial(parts.box.give_back, typed))
        raise
