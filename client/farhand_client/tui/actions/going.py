"""Going elsewhere: to another conversation, workspace or machine, to a place, or out."""

import asyncio
import posixpath
from functools import partial

from farhand_client.errors import Failure
from farhand_client.tui.actions.needs import Action, opened
from farhand_client.tui.actions.project import anchor
from farhand_client.tui.lines import BLANK
from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts
from farhand_client.tui.paths import unquoted
from farhand_client.tui.places import visit as places
from farhand_client.tui.places.atlas import HISTORY
from farhand_client.words import ago
from farhand_proto.conversations_pb2 import Place
from farhand_proto.wire import as_text


def leave(parts: Parts, words: str) -> None:
    parts.quit()


def begin_new(parts: Parts, words: str) -> None:
    parts.view.open(new=True)


@opened
def resume(parts: Parts, words: str) -> None:
    if words:
        parts.view.open(words.lower())
    else:
        visit(parts, "conversations")


@opened
def workspace(parts: Parts, words: str) -> None:
    from farhand_proto.library_pb2 import OverviewReply, OverviewRequest

    here, link = parts.view.shown.conversation, parts.connection.link

    def go(path: str) -> None:
        if here.discussion:
            anchor(parts, path)
        else:
            parts.view.open(place=Place(workspace=as_text(path)))

    def page(overview: OverviewReply) -> Page | None:
        items = [
            Item(project.path, ago(project.newest.updated), partial(go, project.path))
            for project in overview.projects
            if project.path != here.workspace
        ]
        title = f"The workspace is {here.workspace}. /workspace PATH opens any other."
        hint = "enter opens its last conversation"
        if here.discussion:
            title, hint = (
                "/workspace PATH gives this discussion a project.",
                "enter anchors it there",
            )
        if not items:
            parts.screen.say(title)
            return None
        return Page(title, items, hint)

    if not (path := unquoted(words)):
        ask = partial(link.call, lambda api: api.library.Overview(OverviewRequest()))
        parts.menu.fetch("Looking for projects…", ask, page)
    elif path.startswith("~") or here.scratch:
        go(path)
    else:
        go(posixpath.join(here.workspace, path))


@opened
def visit(parts: Parts, name: str) -> None:
    async def run() -> None:
        there = await places.visit(name, _here(parts))
        if there and there.machine:
            parts.quit(there)
            await asyncio.Future()  # Until the chat ends: what is typed now is for the next one.
        _arrive(parts, there)

    parts.screen.away(run)


def _to(name: str) -> Action:
    return lambda parts, words: visit(parts, name)


home, conversations, inbox = _to("home"), _to("conversations"), _to("inbox")
spend, devices, settings = _to("spend"), _to("devices"), _to("settings")
board, history = _to("board"), _to(HISTORY)
automations, notifications = _to("automations"), _to("notifications")


def welcome(parts: Parts, words: str) -> None:
    """A chat that opens without a provider has first run; one outside any project, home."""
    start = parts.start
    asked_for_it = start.new or start.conversation or start.workspace or start.worktree
    if parts.view.shown.needs_provider:
        _set_up(parts, first=True)
    elif not (asked_for_it or parts.screen.last_key or parts.box.text):
        visit(parts, "home")


@opened
def connect(parts: Parts, words: str) -> None:
    if len(words.split()) > 2:
        raise Failure("Write it as: /connect [NAME [URL]]. A key is asked for afterwards.")
    _set_up(parts, first=False, words=words)


def _set_up(parts: Parts, *, first: bool, words: str = "") -> None:
    from farhand_client.tui import first_run

    async def run() -> None:
        shown = parts.view.shown
        here = _here(parts)
        outcome = await (first_run.first_run(here) if first else first_run.connect(here, words))
        if outcome.sentence:
            parts.screen.say(outcome.sentence)
        if outcome.demo:
            parts.screen.show([BLANK])
            parts.quit("demo")
        elif outcome.connected:
            parts.view.refresh()
            if shown.stored and not shown.needs_provider:
                parts.screen.say("This conversation keeps its model until /model changes it.")
        elif first:
            parts.screen.complain(f"{shown.problem} Here, /connect adds a provider.")

    parts.screen.away(run)


def _here(parts: Parts) -> places.Visit:
    shown = parts.view.shown
    conversation = shown.conversation.id if shown.stored else ""
    return places.Visit(parts.start.home, parts.connection.link, shown.checkout, conversation)


def _arrive(parts: Parts, there: places.Destination | None) -> None:
    view = parts.view
    if there and there.draft:
        parts.box.replace(there.draft)
    if there is None or _is_shown(parts, there):
        view.refresh()
    else:
        place = Place(workspace=there.workspace) if there.workspace else None
        view.open(there.conversation, place, new=not there.conversation, at=there.at)


def _is_shown(parts: Parts, there: places.Destination) -> bool:
    shown = parts.view.shown
    if there.conversation:
        return there.conversation == shown.conversation.id and not there.at
    unbegun = not (shown.stored or parts.outgoing.here())
    return unbegun and there.workspace in ("", shown.conversation.workspace)
