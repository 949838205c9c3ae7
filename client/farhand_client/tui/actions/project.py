"""The project's own commands and instructions, and discussions, which have no project."""

import posixpath
from contextlib import suppress
from functools import partial

from farhand_client.errors import Failure, Refused
from farhand_client.link.api import Api
from farhand_client.plain import one_line
from farhand_client.tui import commands, entries, prompts
from farhand_client.tui.actions.needs import opened
from farhand_client.tui.lines import BLANK, BOLD, prose
from farhand_client.tui.parts import Parts
from farhand_proto.conversations_pb2 import Place, SendRequest
from farhand_proto.wire import as_text, new_id


def send(parts: Parts, words: str) -> None:
    """The draft has the shape of a command, and is none of the chat's own."""
    box, shown, draft = parts.box, parts.view.shown, parts.box.text
    if prompts.is_one(shown.prompts, draft):
        parts.outgoing.send_draft()
        return
    request = SendRequest(text=as_text(box.whole))
    box.take()

    def decide() -> None:
        try:
            if not prompts.is_one(shown.prompts, draft):
                commands.parse(draft, [each.name for each in shown.prompts])
            if shown is not parts.view.shown:
                raise Failure(f"{draft.split()[0]} was not sent, as you left its conversation.")
            parts.outgoing.send(request)
        except Failure:
            box.give_back(request.text)
            raise

    def look() -> None:
        """Its file may have been written just now."""
        with suppress(Refused):
            shown.prompts = prompts.fetch(parts.connection.link, shown)
        parts.screen.post(decide)

    parts.screen.spawn(look)


@opened
def show(parts: Parts, words: str) -> None:
    from farhand_client.project import contents, heading
    from farhand_proto.projects_pb2 import (
        CommandsRequest,
        ShowProjectRequest,
        SlashCommand,
        Version,
    )

    place = parts.view.shown.project

    def ask(api: Api) -> tuple[Version, list[SlashCommand]]:
        version = api.projects.Show(ShowProjectRequest(place=place, environment=api.environment))
        found = api.projects.Commands(CommandsRequest(place=place, environment=api.environment))
        for each in found.commands:
            each.name = prompts.typed_name(each.name)
        return version, list(found.commands)

    def draw(found: tuple[Version, list[SlashCommand]]) -> None:
        width = parts.screen.width
        lines = [BLANK, *prose(one_line(heading(found[0])), "", width), BLANK]
        for title, rows in contents(*found):
            table = [(one_line(name)[-width // 2 :], text) for name, text in rows]
            lines += [((BOLD, title),), *entries.facts(table, width)[1:]]
        parts.screen.show(lines)

    parts.connection.ask(ask, draw)


def discuss(parts: Parts, words: str) -> None:
    place = Place(directory=as_text(parts.start.directory), discussion=True)
    parts.view.open(place=place, new=True)
    if words:
        parts.outgoing.send(SendRequest(text=as_text(parts.box.pastes.unfold(words))))


def anchor(parts: Parts, path: str) -> None:
    """A relative path begins where the person is."""
    from farhand_proto.projects_pb2 import AnchorRequest

    shown = parts.view.shown
    if not path.startswith("~"):
        path = posixpath.join(parts.start.directory, path)
    request = AnchorRequest(
        command_id=new_id(), conversation=shown.conversation.id, workspace=as_text(path)
    )
    if shown.stored:
        parts.connection.ask(
            lambda api: api.projects.Anchor(request), partial(parts.view.anchored, shown)
        )
    elif parts.outgoing.here():
        raise Failure("A message is still on its way. Try again once it has arrived.")
    else:
        # Under the same id, as it may have standing orders already.
        place = Place(workspace=request.workspace)
        parts.view.open(place=place, new=True, draft=request.conversation)
