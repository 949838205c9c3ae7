"""From a chosen provider to a stored one: its URL, its key or a sign-in, and its model."""

import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import urlsplit

from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.tui.first_run.browser import BrowserPage
from farhand_client.tui.places.dialogs import Ask, Dialog, Pick
from farhand_client.tui.places.page import Field
from farhand_client.tui.places.stage import Stage
from farhand_proto import providers_pb2 as pb
from farhand_proto.agents_pb2 import ShowAgentsReply, ShowAgentsRequest
from farhand_proto.settings_pb2 import SetRequest
from farhand_proto.wire import new_id


class Connecting:
    """`connected` gets a sentence on what is now in use."""

    def __init__(self, stage: Stage[Any], machine: str, connected: Callable[[str], object]) -> None:
        self._stage, self._machine, self._connected = stage, machine, connected
        # That sentence, for a provider that is stored while its model is still being chosen.
        self.stored = ""

    def use_known(self, known: pb.ModelList) -> None:
        self._pick(known.provider, (model.name for model in known.models), self._save_model)

    def use_subscription(self) -> None:
        def rpc(api: Api) -> ShowAgentsReply:
            return api.agents.Show(ShowAgentsRequest(environment=api.environment))

        def found(reply: ShowAgentsReply) -> None:
            if not (ready := [(each.name, each.path) for each in reply.agents if not each.problem]):
                self._stage.complain(Failure(" ".join(each.problem for each in reply.agents)))
                return
            self._stage.open(
                Pick(
                    self._stage,
                    "Which program?",
                    ready,
                    lambda _, a: self._save_model(a, "default"),
                )
            )

        self._stage.do("Asking claude and codex…", rpc, found)

    def use_server(self, server: pb.RunningServer) -> None:
        def use(provider: str, model: str) -> None:
            self._connect(pb.ConnectRequest(name=provider, base_url=server.base_url, model=model))

        if not server.models:
            raise Failure(f"{server.name} has no model yet. Give it one, then look again.")
        self._pick(server.name, server.models, use)

    def sign_in(self, preset: pb.Preset) -> None:
        self._stage.open(BrowserPage(self._stage, preset, self._connect))

    def ask_key(self, preset: pb.Preset, pasted: str = "") -> None:
        def given(dialog: Dialog, key: str) -> None:
            if not key:
                raise Failure(f"Paste a key from {preset.title}.")
            self._connect(pb.ConnectRequest(name=preset.name, key=key))

        about = f"It is checked with {urlsplit(preset.base_url).hostname} before it is kept."
        field = Field(pasted, "paste it here", masked=True)
        self._stage.open(Ask(self._stage, f"Your {preset.title} key", about, field, given))

    def ask_url(self) -> None:
        def given_url(dialog: Dialog, url: str) -> None:
            def given_key(dialog: Dialog, key: str) -> None:
                self._connect(pb.ConnectRequest(name=name, base_url=url, key=key))

            name = name_for(url)
            field = Field(placeholder="paste it here, or leave it empty", masked=True)
            self._stage.open(Ask(self._stage, "Its key, if it takes one", url, field, given_key))

        about = f"As {self._machine} reaches it."
        field = Field(placeholder="http://localhost:1234/v1")
        self._stage.open(Ask(self._stage, "The server's URL", about, field, given_url))

    def _pick(self, provider: str, models: Iterable[str], use: Callable[[str, str], None]) -> None:
        options = [(model, "") for model in models]
        if len(options) == 1:
            use(provider, options[0][0])
        else:
            question = f"Which of {provider}'s models?"
            self._stage.open(Pick(self._stage, question, options, lambda _, m: use(provider, m)))

    def _connect(self, request: pb.ConnectRequest) -> None:
        request.command_id = new_id()

        def rpc(api: Api) -> pb.ConnectReply:
            request.environment.CopyFrom(api.environment)
            return api.providers.Connect(request)

        def again(provider: str, model: str) -> None:
            request.model = model
            self._connect(request)

        def stored(reply: pb.ConnectReply) -> None:
            self.stored = _in_words(reply)
            if not reply.model and reply.models and not request.sign_in_code:
                self._pick(reply.name, reply.models, again)
            else:
                self._connected(self.stored)

        self._stage.do(f"Checking with {request.name}…", rpc, stored)

    def _save_model(self, provider: str, model: str) -> None:
        request = SetRequest(command_id=new_id(), key="model", value=f"{provider}/{model}")
        sentence = f"Saved {request.value} as the model for new conversations."
        self._stage.do(
            "Saving…", lambda api: api.settings.Set(request), lambda _: self._connected(sentence)
        )


def name_for(url: str) -> str:
    """After its host and port, so that a second server does not take the place of the first."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:
        host, port = "", None
    if not host or not url.lower().startswith(("http://", "https://")):
        raise Failure("Give a URL such as http://localhost:1234/v1.")
    host = "local" if host in ("localhost", "127.0.0.1", "::1") else host.removeprefix("api.")
    return re.sub("[^a-z0-9.]+", "-", f"{host[:34]}-{port or ''}").strip("-.") or "custom"


def _in_words(reply: pb.ConnectReply) -> str:
    if reply.in_force:
        model = f"New conversations still get {reply.in_force}, chosen by {reply.chosen_by}."
    else:
        model = f"The model is {reply.model}." if reply.model else "/model chooses its model."
    return f"Connected {reply.name}. {model} {reply.warning}".rstrip()
