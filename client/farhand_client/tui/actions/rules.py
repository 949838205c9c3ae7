"""The workspace's permission rules: listing them, and dropping one."""

from functools import partial

from farhand_client.plain import literal
from farhand_client.tui.actions.needs import opened
from farhand_client.tui.entries import INDENT
from farhand_client.tui.lines import DIM, prose
from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts
from farhand_proto.settings_pb2 import DropRuleRequest, RulesReply, RulesRequest
from farhand_proto.wire import new_id


@opened
def choose(parts: Parts, words: str) -> None:
    place, screen = parts.view.shown.workspace, parts.screen

    def drop(rule: str) -> None:
        request = DropRuleRequest(command_id=new_id(), place=place, rule=rule)
        said = f"Dropped: {literal(rule)}"
        parts.connection.ask(lambda api: api.permissions.Drop(request), lambda _: screen.say(said))

    def confirm(rule: str, question: str) -> None:
        items = [Item("Keep it", "", lambda: None), Item("Drop it", "", partial(drop, rule))]
        body = prose(literal(rule), "", screen.width - 2, INDENT)
        parts.menu.show(Page(question, items, body=body))

    def page(rules: RulesReply) -> Page | None:
        kinds = (
            (rules.allowed, "allowed", "Drop this rule? What it allows will ask again."),
            (rules.denied, "denied", "Take this deny rule out of its settings file?"),
        )
        items = [
            Item(literal(rule), note, partial(confirm, rule, question))
            for listed, note, question in kinds
            for rule in listed
        ]
        about = f"Commands run in a sandbox ({rules.sandbox}) without asking."
        if parts.start.terms.yolo:
            about = "Under --yolo, nothing asks and there is no sandbox."
        elif not rules.sandbox:
            about = f"There is no sandbox, so commands ask. {rules.sandbox_fix}"
        if not items:
            screen.say(f'This workspace has no rules yet. Answering "always" makes one.\n{about}')
            return None
        body = prose(about, DIM, screen.width - 2)
        return Page(f"Rules in {rules.workspace}", items, "enter drops one", body)

    request = RulesRequest(place=place)
    ask = partial(parts.connection.link.call, lambda api: api.permissions.List(request))
    parts.menu.fetch("Fetching the rules…", ask, page)
