"""Fits the agent out for one conversation: its model, its prompt and the parts of its loop."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from farhand_proto.events_pb2 import STOP_DONE, Conversation, QuestionClosed, Stop
from farhand_server.agents import contract
from farhand_server.agents.agent import Recorder
from farhand_server.agents.briefing import Briefing
from farhand_server.agents.calls import Bounds, Calls
from farhand_server.agents.compaction import Compactor
from farhand_server.agents.history import Turn
from farhand_server.agents.loop import take_turn
from farhand_server.agents.meter import Meter, setting_of
from farhand_server.agents.recalling import Recaller, with_orders
from farhand_server.agents.requests import Requests
from farhand_server.agents.tracking import Tracker
from farhand_server.conversations.environments import Means
from farhand_server.conversations.reach import Reach
from farhand_server.conversations.rows import governing
from farhand_server.conversations.studio import Studio
from farhand_server.conversations.supplies import Supplies
from farhand_server.memory.keeper import Keeper
from farhand_server.providers.formats import open_model
from farhand_server.providers.model import Model, Provider
from farhand_server.settings.files import Loaded
from farhand_server.store.ledger import Spender
from farhand_server.tools.jobs import Jobs

if TYPE_CHECKING:
    from farhand_server.agents.native.turn import NativeTurn


class Outfit:
    def __init__(
        self, supplies: Supplies, row: Conversation, recorder: Recorder, jobs: Jobs
    ) -> None:
        self._supplies = supplies
        self._id, self._workspace = row.id, Path(row.workspace)
        self._governing, self._is_seat = governing(row), bool(row.task)
        self._recorder = recorder
        self._discussion = row.discussion
        self._briefing = Briefing(supplies.versions, supplies.surveyor, recorder, self._workspace)
        self._model: Model | None = None
        self._makings: object = None
        self._native: NativeTurn | None = None
        self.snapshots = supplies.snapshots.of(self._workspace)
        self.tracker = Tracker(self.snapshots, recorder, enabled=not row.task)
        self._memory = Keeper(supplies.notes, supplies.orders, row, recorder.record, self._answer)
        self._studio = Studio(supplies.catalog, recorder, self.tracker, self._is_seat)
        self.reach = Reach(
            supplies, row, recorder, jobs, self._briefing, self._memory, self._studio
        )

    async def take_turn(self, turn: Turn, means: Means) -> Stop.ValueType | None:
        supplies, recorder, started = self._supplies, self._recorder, turn.started
        await supplies.sandbox.found()
        bounds: Callable[[], Bounds] = functools.partial(self.reach.bounds, turn, means)
        if (provider := means.provider) is None:
            if started.duty.check:  # What set-up makes is nobody's to rewind or commit.
                untracked = Tracker(self.snapshots, recorder, enabled=False)
                return STOP_DONE if await Calls(recorder, untracked, bounds).finish(turn) else None
            await Calls(recorder, self.tracker, bounds).run_for_the_user(turn)
            return STOP_DONE
        model: Callable[[], Model] = functools.partial(self._model_of, provider, bounds)
        native = self._native_for(turn, provider, bounds) if provider.native else None
        if native:
            model, bounds = native.model, native.bounds
        impatient = started.headless and not self._is_seat
        meter = self._meter(turn)
        self._studio.with_(means, self._settings().settings.models).begin(meter)
        requests = Requests(recorder, meter, impatient, self._keeper(turn))
        compaction = self._settings().settings.compaction
        if started.no_compact or native:  # A program makes its own room.
            compaction = compaction.model_copy(update={"enabled": False})
        bare_model = functools.partial(supplies.natives.bare_model, supplies.http, provider)
        await bounds().belt.get_ready()
        compactor = Compactor(recorder, requests, model(), bare_model, compaction)
        if turn.errand:
            await compactor.on_request(turn.errand.user_message.text)
            return STOP_DONE
        calls = Calls(recorder, self.tracker, bounds, compactor.fit)
        recaller = Recaller(
            recorder,
            self._memory,
            lambda: self._settings().settings.memory,
            started.window,
            contract.wants_notes(turn) and not turn.aside,
        )
        self._briefing.begin(started, provider)
        if turn.open_calls:  # After a restart, the call that waited needs its server.
            await self.reach.equipment.prepare(turn, means)
        brief = functools.partial(self._brief, turn, means)
        loop = functools.partial(
            take_turn, turn, recorder.history, model, requests, calls, compactor, recaller
        )
        return await (native.take(loop, brief, requests) if native else loop(brief))

    def let_go(self) -> None:
        """The turn is over."""
        if self._native:
            self._native.close()

    def _native_for(
        self, turn: Turn, provider: Provider, bounds: Callable[[], Bounds]
    ) -> "NativeTurn":
        from farhand_server.agents.native.turn import NativeTurn

        def system() -> str:
            usual = self._briefing.for_a_program(turn.started, discussion=self._discussion)
            return with_orders(usual, self._memory.binding())

        if not (self._native and self._native.turn is turn):
            compacts = self._settings().settings.compaction.enabled and not turn.started.no_compact
            natives, recorder = self._supplies.natives, self._recorder
            self._native = NativeTurn(
                natives, recorder, turn, provider, bounds, system, self._native, compacts=compacts
            )
        return self._native

    def _answer(self) -> QuestionClosed | None:
        turn = self._recorder.history.turn
        return turn.answer if turn else None

    async def _brief(self, turn: Turn, means: Means) -> bool:
        await self._briefing.catch_up(self._settings())
        is_ready = await self.reach.equipment.prepare(turn, means)
        if turn.started.HasField("program") and not turn.steps:
            belt = self.reach.bounds(turn, means).belt
            contract.check_tools(turn.started.program, belt.families)
        return is_ready

    def _settings(self) -> Loaded:
        return self._supplies.settings.load(self._governing)

    def _model_of(self, provider: Provider, bounds: Callable[[], Bounds]) -> Model:
        """The model of the next step. It is made anew only when a request's start must change."""
        system = self._briefing.system_prompt(discussion=self._discussion)
        makings = provider, with_orders(system, self._memory.binding()), bounds().belt.schemas()
        if self._model is None or self._makings != makings:
            self._model, self._makings = open_model(self._supplies.http, *makings), makings
        return self._model

    def _meter(self, turn: Turn) -> Meter:
        supplies, started = self._supplies, turn.started
        spender = Spender(self._id, supplies.rows.project_of(self._id), started.model)
        meter = Meter(supplies.ledger, spender, self._settings)

        def spent(since: int) -> float:
            """The ledger goes by a clock, which can be set back. The turn's own count does not."""
            return max(supplies.ledger.cost_of(self._id, since), self._recorder.history.turn_usd)

        if started.max_cost:
            meter.max_cost, meter.lost_count = started.max_cost, turn.uncounted
            meter.spent = spent(started.since)
        if started.allowance.usd:
            meter.turn_usd = started.allowance.usd
            meter.turn_setting = setting_of(started.allowance, "usd")
            meter.spent_in_turn = spent(turn.time)
        return meter

    def _keeper(self, turn: Turn) -> Callable[[bytes], None] | None:
        def keep(body: bytes) -> None:
            # A turn that was stopped has recorded its end already.
            number = history.newest + (history.turn is turn)
            self._supplies.kept.write(self._id, number, body)

        history = self._recorder.history
        return keep if turn.started.debug else None
