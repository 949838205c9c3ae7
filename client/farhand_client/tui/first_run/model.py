"""First run's first page, and /connect: where a model should come from."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.plain import one_line
from farhand_client.tui.first_run.accounts import AccountsPage
from farhand_client.tui.first_run.connecting import Connecting
from farhand_client.tui.first_run.outcome import Outcome
from farhand_client.tui.lines import BLANK, DIM, Line, prose
from farhand_client.tui.places.live import Loaded
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.rows import Cell, columns
from farhand_client.tui.places.scrolling import Choices
from farhand_client.tui.places.stage import Stage
from farhand_client.words import count
from farhand_proto import providers_pb2 as pb


class _Way(NamedTuple):
    name: str
    about: str
    take: Callable[[], object]
    # Whose key it asks for, if anyone's.
    preset: pb.Preset | None = None


class ModelPage(Page):
    def __init__(
        self, stage: Stage[Outcome], link: Link, connected: Callable[[str], object], *, first: bool
    ) -> None:
        self._stage, self._link, self._first = stage, link, first
        self._connecting = Connecting(stage, link.machine, connected)
        self._choices = Choices[_Way](lambda way: (way.name, way.about))
        self._moved = False
        self._known = Loaded(stage, self._discover, lambda _: self._show())
        self._known.refresh()
        # It fails where there is no provider at all, which is what first run knows already.
        self._have = Loaded(stage, self._list_models, lambda _: self._show())
        if not first:
            self._have.refresh()

    def keys(self) -> list[Key]:
        keys = self._choices.keys(lambda: setattr(self, "_moved", True))
        if way := self._choices.chosen:
            # What was typed for the chat before this page appeared must choose nothing.
            keys.append(Key(("enter",), way.take, "enter", "choose", deliberate=True))
        keys.append(Key(("c-r",), self._known.refresh, "ctrl+r", "look again for servers"))
        stored = self._connecting.stored
        leave = partial(self._stage.leave, Outcome(connected=bool(stored), sentence=stored))
        return [*keys, Key(("escape", "c-c"), leave, "esc", "skip" if self._first else "leave")]

    def pasted(self, text: str) -> None:
        if (way := self._choices.chosen) and way.preset:
            self._connecting.ask_key(way.preset, one_line(text))

    def rows(self, width: int, height: int) -> list[Line]:
        about = f"Where should the model come from? A key is kept on {self._link.machine} alone."
        head = [*prose(about, "", width), BLANK]

        def draw(way: _Way) -> list[Line]:
            return [columns(width - 2, Cell(way.name, 26), Cell(way.about, 0, DIM))]

        return head + (self._known.instead(width) or self._choices.rows(height - len(head), draw))

    def _accounts(self) -> None:
        self._stage.open(AccountsPage(self._stage, self._link))

    def _discover(self) -> pb.DiscoverReply:
        def rpc(api: Api) -> pb.DiscoverReply:
            return api.providers.Discover(pb.DiscoverRequest(environment=api.environment))

        return self._link.call(rpc)

    def _list_models(self) -> pb.ListModelsReply:
        def rpc(api: Api) -> pb.ListModelsReply:
            return api.providers.ListModels(pb.ListModelsRequest(environment=api.environment))

        return self._link.call(rpc)

    def _show(self) -> None:
        known, connecting = self._known.value, self._connecting
        if known is None:
            return
        titles = {preset.name: preset.title for preset in known.presets}
        have = [each for each in self._have.value.lists if each.models] if self._have.value else []
        found = [
            _Way(
                titles.get(each.provider, each.provider),
                f"{count(len(each.models), 'model')}, ready to use",
                partial(connecting.use_known, each),
            )
            for each in have
        ]
        found += [
            _Way(
                titles.get(server.name, server.name),
                f"{count(len(server.models), 'model')}, running at {server.base_url}",
                partial(connecting.use_server, server),
            )
            for server in known.running
            if all(each.provider != server.name for each in have)
        ]
        hosted = [preset for preset in known.presets if preset.needs_key]
        ways: list[_Way | str] = ["Found", *found, ""] if found else []
        ways.append("Connect")
        ways += [
            _Way(
                preset.title, "sign in with a browser", partial(connecting.sign_in, preset), preset
            )
            for preset in hosted
            if preset.browser_sign_in
        ]
        ways += [_Way(p.title, "paste a key", partial(connecting.ask_key, p), p) for p in hosted]
        ways.append(_Way("A subscription", "through claude or codex", connecting.use_subscription))
        if not self._first:
            ways.append(_Way("An account", "Google, Slack, any API with a key", self._accounts))
        ways.append(_Way("Another server", "any with OpenAI's chat API", connecting.ask_url))
        if self._first or self._have.failure:
            demo = partial(self._stage.leave, Outcome(demo=True))
            ways += [
                "",
                _Way("No model yet? See the demo", "it needs no key, and costs nothing", demo),
            ]
        self._choices.set(ways, from_top=not self._moved)
