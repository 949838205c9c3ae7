"""The slash commands that prompt files and skills make. The engine finds and expands them."""

from collections.abc import Iterator, Sequence

from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.plain import one_line
from farhand_client.tui import commands
from farhand_client.tui.commands import Command
from farhand_client.tui.shown import Shown


def fetch(link: Link, shown: Shown) -> list[Command]:
    """This blocks."""
    from farhand_proto.projects_pb2 import CommandsReply, CommandsRequest

    shown.opened.result()

    def ask(api: Api) -> CommandsReply:
        request = CommandsRequest(place=shown.project, environment=api.environment)
        return api.projects.Commands(request)

    return [
        Command(typed_name(each.name), one_line(each.takes), one_line(each.summary), action="")
        for each in link.call(ask).commands
    ]


def typed_name(name: str) -> str:
    """One that has the name of a command of the chat's own needs a prefix."""
    return one_line("prompts:" * bool(commands.named(f"/{name}")) + name)


def completions(known: Sequence[Command], draft: str) -> Iterator[tuple[str, str, str]]:
    """As the table of the chat's own commands gives them."""
    for each in known:
        names = f"/{each.name}", f"/{each.name.rpartition(':')[2]}"
        if draft and any(name.startswith(draft.lower()) for name in names):
            yield f"/{each.name}{' ' * bool(each.takes)}", each.usage[:40], each.summary


def is_one(known: Sequence[Command], draft: str) -> bool:
    return any(draft.lower().split(maxsplit=1)[:1] == [f"/{each.name}"] for each in known)
