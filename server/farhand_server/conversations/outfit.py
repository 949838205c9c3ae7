"""Fits the agent out for one conversation: its model, its tools and their bounds."""

from dataclasses import dataclass
from pathlib import Path

from farhand_proto.events_pb2 import Stop
from farhand_server.agents.agent import Recorder
from farhand_server.agents.calls import Calls
from farhand_server.agents.history import Turn
from farhand_server.agents.loop import take_turn
from farhand_server.agents.prompt import system_prompt
from farhand_server.conversations.environments import Means
from farhand_server.conversations.questions import Rules
from farhand_server.permissions.judge import Scope
from farhand_server.providers.formats import open_model
from farhand_server.providers.http import Http
from farhand_server.providers.model import Model
from farhand_server.tools.belt import schemas
from farhand_server.tools.tool import Context, Seen


@dataclass(frozen=True)
class Supplies:
    """What every conversation's agent shares."""

    http: Http
    rules: Rules
    # Folders that no tool may touch.
    closed: tuple[Path, ...]


class Outfit:
    def __init__(self, supplies: Supplies, workspace: Path) -> None:
        self._supplies = supplies
        self._workspace = workspace
        self._seen: Seen = {}
        self._model: Model | None = None
        self._attached: list[Path] = []
        self._entries_searched = 0

    async def take_turn(
        self, turn: Turn, recorder: Recorder, means: Means
    ) -> Stop.ValueType | None:
        supplies, workspace = self._supplies, self._workspace
        if self._model is None or self._model.provider != means.provider:
            prompt = system_prompt(str(workspace))
            self._model = open_model(supplies.http, means.provider, prompt, schemas())

        def scope() -> Scope:
            yolo = turn.started.yolo
            rules = frozenset() if yolo else supplies.rules.of(workspace)
            return Scope(workspace, supplies.closed, self._attachments(recorder), rules, yolo)

        context = Context(workspace, means.variables, supplies.closed, self._seen, lambda _: None)
        return await take_turn(turn, recorder, self._model, Calls(recorder, context, scope))

    def _attachments(self, recorder: Recorder) -> tuple[Path, ...]:
        entries = recorder.history.entries
        for entry in entries[self._entries_searched :]:
            self._attached += (Path(each.path) for each in entry.user_message.attachments)
        self._entries_searched = len(entries)
        return tuple(self._attached)
