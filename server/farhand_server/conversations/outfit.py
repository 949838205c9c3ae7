"""Fits the agent out for one conversation: its model, its tools and their bounds."""

import asyncio
import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from farhand_proto.events_pb2 import STOP_DONE, Conversation, Question, QuestionClosed, Stop
from farhand_proto.home import Home
from farhand_server.agents import contract
from farhand_server.agents.agent import Recorder
from farhand_server.agents.briefing import Briefing
from farhand_server.agents.calls import Bounds, Calls
from farhand_server.agents.compaction import Compactor
from farhand_server.agents.history import Turn
from farhand_server.agents.loop import take_turn
from farhand_server.agents.meter import Meter
from farhand_server.agents.recalling import Recaller, with_orders
from farhand_server.agents.requests import Requests
from farhand_server.agents.tracking import Tracker
from farhand_server.conversations.adjusting import Adjusting
from farhand_server.conversations.environments import Means
from farhand_server.conversations.equipment import Equipment
from farhand_server.conversations.kept import KeptRequests
from farhand_server.conversations.rows import Rows
from farhand_server.conversations.rules import Rules, trust_rule
from farhand_server.instructions.survey import Surveyor
from farhand_server.instructions.versions import Versions
from farhand_server.memory.keeper import Keeper
from farhand_server.memory.notes import Notes
from farhand_server.memory.orders import Orders
from farhand_server.permissions.judge import Allow, Scope, judge
from farhand_server.permissions.places import is_within
from farhand_server.permissions.sandbox import Cell, NoSandbox, Sandbox
from farhand_server.providers.formats import open_model
from farhand_server.providers.http import Http
from farhand_server.providers.model import Model, Provider
from farhand_server.providers.searches import Searches
from farhand_server.settings.files import Loaded, SettingsFiles
from farhand_server.store.ledger import Account, Ledger
from farhand_server.tools.belt import Belt, offered
from farhand_server.tools.families import FAMILIES
from farhand_server.tools.jobs import Jobs
from farhand_server.tools.mcp.pool import Pool, Situation
from farhand_server.tools.tool import Context, Seen
from farhand_server.workspaces.attachments import Attachments
from farhand_server.workspaces.places import directory
from farhand_server.workspaces.snapshots import Snapshots, Timeline


@dataclass(frozen=True)
class Supplies:
    """What every conversation's agent shares."""

    home: Home
    # What no tool may touch.
    closed: tuple[Path, ...]
    http: Http
    rows: Rows
    rules: Rules
    settings: SettingsFiles
    ledger: Ledger
    snapshots: Snapshots
    kept: KeptRequests
    notes: Notes
    orders: Orders
    sandbox: asyncio.Future[Sandbox | NoSandbox]
    surveyor: Surveyor
    versions: Versions
    servers: Pool
    adjusting: Adjusting
    searches: Searches
    attachments: Attachments


class Outfit:
    def __init__(
        self, supplies: Supplies, row: Conversation, recorder: Recorder, jobs: Jobs
    ) -> None:
        self._supplies = supplies
        self._id, self._workspace = row.id, Path(row.workspace)
        self._recorder = recorder
        self._jobs = jobs
        self._discussion = row.discussion
        self._briefing = Briefing(supplies.versions, supplies.surveyor, recorder, self._workspace)
        self._equipment = Equipment(supplies.servers, row, recorder, self.situation)
        self._model: Model | None = None
        self._makings: object = None
        self._cells: dict[tuple[str, ...], Cell] = {}
        self.seen: Seen = {}
        self.snapshots = supplies.snapshots.of(self._workspace)
        self.tracker = Tracker(self.snapshots, recorder)
        self._memory = Keeper(supplies.notes, supplies.orders, row, recorder.record, self._answer)

    async def take_turn(self, turn: Turn, means: Means) -> Stop.ValueType | None:
        supplies, recorder, started = self._supplies, self._recorder, turn.started
        sandbox = await asyncio.shield(supplies.sandbox)
        bounds = functools.partial(self._bounds, turn, means, sandbox)
        if (provider := means.provider) is None:
            await Calls(recorder, self.tracker, bounds).run_for_the_user(turn)
            return STOP_DONE
        model = functools.partial(self._model_of, provider, bounds)
        requests = Requests(recorder, self._meter(turn), started.headless, self._keeper(turn))
        compaction = self._settings().settings.compaction
        if started.no_compact:
            compaction = compaction.model_copy(update={"enabled": False})
        bare_model = functools.partial(open_model, supplies.http, provider, tools=())
        compactor = Compactor(recorder, requests, model, bare_model, compaction)
        if turn.errand:
            await compactor.on_request(turn.errand.user_message.text)
            return STOP_DONE
        calls = Calls(recorder, self.tracker, bounds, compactor.fit)
        recaller = Recaller(
            recorder, self._memory, lambda: self._settings().settings.memory, started.window
        )
        self._briefing.begin(started, provider)
        if turn.open_calls:  # After a restart, the call that waited needs its server.
            await self._equipment.prepare(turn, means)
        brief = functools.partial(self._brief, turn, means)
        return await take_turn(
            turn, recorder.history, model, requests, calls, compactor, recaller, brief
        )

    def _answer(self) -> QuestionClosed | None:
        turn = self._recorder.history.turn
        return turn.answer if turn else None

    async def _brief(self, turn: Turn, means: Means) -> bool:
        await self._briefing.catch_up(self._settings())
        is_ready = await self._equipment.prepare(turn, means)
        if turn.started.HasField("program") and not turn.steps:
            contract.check_tools(turn.started.program, self.belt(turn, means).families)
        return is_ready

    def situation(self, turn: Turn, means: Means) -> Situation:
        """What MCP servers are started with. Ask only once the sandbox has been probed."""
        settings, sandbox = self._settings().settings, self._supplies.sandbox.result()
        is_used = settings.sandbox.enabled and not turn.started.yolo
        used = sandbox if is_used and isinstance(sandbox, Sandbox) else None
        rules = functools.partial(self._supplies.rules.of, self._workspace)
        return Situation(self._workspace, means.variables, means.with_keys, settings, used, rules)

    def belt(self, turn: Turn, means: Means) -> Belt:
        return self._bounds(turn, means, self._supplies.sandbox.result()).belt

    def _settings(self) -> Loaded:
        return self._supplies.settings.load(self._workspace)

    def _model_of(self, provider: Provider, bounds: Callable[[], Bounds]) -> Model:
        """The model of the next step. It is made anew only when a request's start must change."""
        system = with_orders(self._system_prompt(), self._memory.binding())
        makings = provider, system, bounds().belt.schemas()
        if self._model is None or self._makings != makings:
            self._model, self._makings = open_model(self._supplies.http, *makings), makings
        return self._model

    def _system_prompt(self) -> str:
        return self._briefing.system_prompt(discussion=self._discussion)

    def _meter(self, turn: Turn) -> Meter:
        supplies, started = self._supplies, turn.started
        account = Account(self._id, supplies.rows.project_of(self._id), started.model)
        meter = Meter(supplies.ledger, account, self._settings)
        if started.max_cost:
            meter.max_cost, meter.lost_count = started.max_cost, turn.uncounted
            meter.spent = supplies.ledger.cost_of(self._id, started.since)
        if started.allowance.usd:
            meter.turn_usd = started.allowance.usd
            meter.spent_in_turn = supplies.ledger.cost_of(self._id, turn.time)
        return meter

    def _keeper(self, turn: Turn) -> Callable[[bytes], None] | None:
        def keep(body: bytes) -> None:
            # A turn that was stopped has recorded its end already.
            number = history.newest + (history.turn is turn)
            self._supplies.kept.write(self._id, number, body)

        history = self._recorder.history
        return keep if turn.started.debug else None

    def _bounds(self, turn: Turn, means: Means, sandbox: Sandbox | NoSandbox) -> Bounds:
        supplies, workspace, history = self._supplies, self._workspace, self._recorder.history
        directory(str(workspace))
        loaded, yolo, pinned = self._settings(), turn.started.yolo, self._briefing.pinned
        settings, rules = loaded.settings, supplies.rules.of(workspace)
        denied = tuple(settings.permissions.deny)
        cell = None
        if isinstance(sandbox, Sandbox) and settings.sandbox.enabled and not yolo:
            cell = self._cell(sandbox, tuple(settings.sandbox.writable))

        prelude, trust = settings.shell.prelude, None
        if prelude and loaded.prelude_is_foreign and (rule := trust_rule(prelude)) not in rules:
            if not yolo and rule not in history.distrusted:
                text = "Trust this repository's settings, which run this before each command?"
                trust = Question(kind="trust", text=f"{text}\n{prelude}", rules=[rule])
                trust.choices.extend(["allow", "deny"])
            prelude = supplies.settings.load().settings.shell.prelude

        blind = means.provider and means.provider.offer.sees_images is False
        context = Context(
            workspace,
            means.variables,
            supplies.closed,
            self.seen,
            emit=lambda _: None,
            cell=cell,
            jobs=self._jobs,
            prelude=prelude,
            denied=denied,
            timeline=Timeline(self.snapshots, self._id, lambda: history.changes),
            settings=settings,
            skills=self._briefing.shelf(loaded),
            keeper=self._memory,
            configure=supplies.adjusting.set,
            search=supplies.searches.connected,
            pictures=None if blind else supplies.attachments,
            allows=lambda access: isinstance(judge(access, scope), Allow),
        )
        # A change that tightens counts at once, and one that loosens from the next message.
        asking = settings.permissions, pinned.settings.permissions
        scope = Scope(
            workspace,
            supplies.closed,
            tuple(history.attached),
            rules | pinned.rules,
            yolo,
            sandboxed=cell is not None,
            denied=denied,
            writable=cell.writable if cell else (),
            edits_ask=any(each.edits == "ask" for each in asking),
            commands_ask=any(each.commands == "ask" for each in asking),
            lost_denials=loaded.lost_denials,
        )
        families = (*FAMILIES, *self._equipment.families(turn, means))
        met = contract.narrowed(offered(families, context), turn)
        belt = Belt([] if self._discussion else met, history.used)
        return Bounds(replace(context, capabilities=belt.capabilities), scope, belt, trust)

    def _cell(self, sandbox: Sandbox, writable: tuple[str, ...]) -> Cell:
        if writable not in self._cells:
            home = self._supplies.home
            cell = sandbox.cell(home, self._id, self._workspace, writable, self._uncovered)
            self._cells = {writable: cell}
        return self._cells[writable]

    def _uncovered(self) -> list[Path]:
        """What commands may read of Farhand's home."""
        skills, home = self._briefing.pinned.skill_folders, self._supplies.home
        return [*self._recorder.history.attached, *(s for s in skills if is_within(s, home.root))]
