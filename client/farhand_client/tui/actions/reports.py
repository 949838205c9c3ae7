"""The help, drawn from the tables of commands and keys, and the status in full."""

from contextlib import suppress

from farhand_client.errors import Refused
from farhand_client.tui import entries, prompts
from farhand_client.tui.actions.needs import opened
from farhand_client.tui.commands import COMMANDS
from farhand_client.tui.keys import key_rows
from farhand_client.tui.lines import ACCENT, BLANK, BOLD
from farhand_client.tui.parts import Parts
from farhand_client.words import count, enum_word, pinned
from farhand_proto.engine_pb2 import StatusReply, StatusRequest
from farhand_proto.roles_pb2 import Role


def show_help(parts: Parts, words: str) -> None:
    width = parts.screen.width
    table = [(command.usage, command.summary) for command in COMMANDS]
    parts.screen.show([*entries.facts(table, width, ACCENT), *key_rows(width), BLANK])
    shown = parts.view.shown

    def add_own() -> None:
        with suppress(Refused):
            if own := prompts.fetch(parts.connection.link, shown):
                rows = [(each.usage[: width // 2], each.summary) for each in own]
                title = ((BOLD, "From prompt files and skills"),)
                lines = [title, *entries.facts(rows, width, ACCENT)[1:]]
                parts.screen.post(lambda: parts.screen.show(lines))

    parts.screen.spawn(add_own)


@opened
def status(parts: Parts, words: str) -> None:
    shown, connection, terms = parts.view.shown, parts.connection, parts.start.terms

    def show(engine: StatusReply) -> None:
        row, replica, trip = shown.conversation, shown.replica, connection.round_trip
        road = "through a relay" if connection.relayed else "over ssh"
        road = "local" if connection.local else road + (f", {trip * 1000:.0f} ms" if trip else "")
        model, effort = parts.view.next_model
        window = f" of {shown.window:,}" if shown.window else ""
        options = {"--yolo": terms.yolo, "--no-compact": terms.no_compact, "--debug": terms.debug}
        options[f"--max-cost {terms.max_cost:g}"] = bool(terms.max_cost)
        options[f"--max-hours {terms.max_hours:g}"] = bool(terms.max_hours)
        facts = [
            ("Conversation", f"{row.id} · {row.title}" if shown.stored else "new"),
            ("Machine", f"{connection.link.machine} · {road} · Farhand {engine.version}"),
            ("Device", f"{shown.device} · {enum_word(Role, engine.role)}"),
            ("Also here", ", ".join(shown.others)),
            ("Workspace", "none: this is a discussion" if row.discussion else row.workspace),
            ("Instructions", pinned(replica.pin)),
            ("Branch", shown.branch),
            ("Model", model and f"{model} · effort {effort or 'auto'}"),
            ("Context", f"{replica.totals.context:,}{window} tokens"),
            ("Cost", entries.cost(replica.totals.usage)),
            ("Background", count(shown.jobs, "job") if shown.jobs else ""),
            ("Queued", count(len(replica.queue), "message") if replica.queue else ""),
            ("Options", " ".join(name for name, given in options.items() if given)),
        ]
        parts.screen.show(entries.facts([fact for fact in facts if fact[1]], parts.screen.width))

    connection.ask(lambda api: api.engine.Status(StatusRequest()), show)
