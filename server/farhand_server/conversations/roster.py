"""The conversations that are in memory: all that have a turn or jobs, and a few that just had."""

import asyncio
import contextlib
import gc
import logging
import weakref
from collections.abc import Callable
from pathlib import Path

from farhand_proto import events_pb2 as pb
from farhand_server.agents.history import History
from farhand_server.conversations import begun_rewinds
from farhand_server.conversations.recorder import Records
from farhand_server.conversations.supplies import Supplies
from farhand_server.conversations.turns import Turns
from farhand_server.errors import Refusal, Stopping
from farhand_server.store.store import Change
from farhand_server.tools.disk import drop_drafts
from farhand_server.tools.tool import BadCall, resolve

log = logging.getLogger(__name__)

_KEPT_WARM = 8
_WORTH_COLLECTING = 4_000_000
_CUT = "The engine stopped before this turn was finished. Send a message to go on."
_JOBS_CUT = "The engine stopped, and its background jobs with it."


class Roster:
    def __init__(self, records: Records, supplies: Supplies) -> None:
        self._records = records
        self._supplies = supplies
        self._rows = supplies.rows
        self._loaded: weakref.WeakValueDictionary[str, Turns] = weakref.WeakValueDictionary()
        self._loading: dict[str, asyncio.Task[Turns]] = {}
        # The one used last comes last.
        self._warm: list[Turns] = []
        self._collecting: asyncio.TimerHandle | None = None
        self._litter = 0
        self._closed = False
        self.in_a_turn: set[Turns] = set()
        self.with_jobs: set[Turns] = set()
        self.when_idle: Callable[[], None] = lambda: None
        # Whether something is at work between turns.
        self.also_busy: Callable[[], bool] = lambda: False

    @property
    def running(self) -> int:
        return sum(turns.running for turns in self.in_a_turn)

    @property
    def busy(self) -> bool:
        """Whether a restart would cut something short."""
        return bool(self.with_jobs or self.running or self.also_busy())

    def has(self, conversation: str) -> bool:
        loaded = self._loaded.get(conversation)
        return (loaded is not None and not loaded.broken) or bool(self._rows.get(conversation))

    def add(self, row: pb.Conversation, history: History) -> Turns:
        turns = Turns(self._records, self._supplies, row, history, self._changed)
        self._loaded[row.id] = turns
        return turns

    async def get(self, conversation: str) -> Turns:
        """The conversation, sound and not held at the moment that this returns."""
        turns = self._loaded.get(conversation)
        while turns is None or turns.broken or turns.hold:
            if turns and turns.hold:
                await asyncio.shield(turns.hold)
                turns = self._loaded.get(conversation)
                continue
            if conversation not in self._loading:
                self._loading[conversation] = asyncio.create_task(self._load(conversation))
            turns = await asyncio.shield(self._loading[conversation])
        return turns

    async def settle(self, row: pb.Conversation) -> None:
        """If a crash or a failed write has cut this conversation's turn, mark it so."""
        if row.state in (pb.STATE_RUNNING, pb.STATE_WAITING):
            await self.get(row.id)

    async def recover(self) -> None:
        """Settle all that a crash or a failed write has cut off. One's fault holds up no other."""
        cut = [
            *(row.id for row in self._rows.in_a_turn()),
            *begun_rewinds.begun(self._records.store),
        ]
        for conversation in cut:
            try:
                await self.get(conversation)
            except Refusal as refusal:
                log.error("%s cannot be taken up. %s", conversation, refusal)

    def check_open(self) -> None:
        if self._closed:
            raise Stopping("The engine is stopping.")

    def close(self) -> None:
        """From now on no turn starts or resumes."""
        self._closed = True

    async def stop_running(self) -> None:
        """Interrupt what runs. A turn that waits for an answer goes on waiting, in the store."""
        running = [turns for turns in self.in_a_turn if turns.running]
        change = Change()
        for turns in running:
            turns.stop(change, pb.STOP_INTERRUPTED, _CUT)
        with_jobs = list(self.with_jobs)
        for turns in with_jobs:
            turns.jobs.abandon()
            if turns.jobs.running:
                turns.tell(change, _JOBS_CUT)
        await asyncio.wait([self._records.store.commit(change)])
        await asyncio.gather(
            *(turns.stopped() for turns in running), *(t.jobs.stop_all() for t in with_jobs)
        )

    async def _load(self, conversation: str) -> Turns:
        try:
            self._rows.need(conversation)
            journal = self._records.journals.of(conversation)
            if journal.durable < journal.newest:  # Writes may still be on their way.
                await self._records.store.commit(Change())
            await journal.log.replay((history := History()).apply)
            turns = self.add(self._rows.need(conversation), history)
            if history.turn and history.turn.open_question:
                turns.watch_deadline()
            elif history.turn:
                cut, change = history.turn.running, Change()
                failure = self._records.store.failure
                cause = f"A write failed in this turn. {failure}" if failure else _CUT
                turns.stop(change, pb.STOP_INTERRUPTED, cause)
                with turns.held("try again"):
                    await self._records.store.commit(change)
                    if cut and not failure:
                        await asyncio.to_thread(_tidy, turns.row, cut.tool_started)
                    if (
                        cut
                        and cut.tool_started.snapshot
                        and not history.points.has_changes_of(cut.number)
                    ):
                        await turns.outfit.tracker.recover(cut)
            else:
                with turns.held("try again"):
                    await begun_rewinds.settle(turns)
            self._changed(turns)
            return turns
        finally:
            del self._loading[conversation]

    def _changed(self, turns: Turns) -> None:
        if turns.history.turn and not turns.broken:
            self.in_a_turn.add(turns)
        else:
            self.in_a_turn.discard(turns)
            self._keep_warm(turns)
        if (turns.jobs.running or turns.jobs.watched) and not turns.broken:
            self.with_jobs.add(turns)
        else:
            self.with_jobs.discard(turns)
        if not turns.running and not self.busy:
            self.when_idle()

    def _keep_warm(self, turns: Turns) -> None:
        self._warm = [*(each for each in self._warm if each is not turns), turns]
        if len(self._warm) > _KEPT_WARM:
            self._litter += _bulk(self._warm.pop(0).history)
            # Its parts refer to each other, and its bulk is in protobuf's memory, which Python's
            # collector does not count. Left to itself, that may not come round for hours.
            if self._litter > _WORTH_COLLECTING and self._collecting is None:
                self._collecting = asyncio.get_running_loop().call_later(1, self._collect)

    def _collect(self) -> None:
        self._collecting, self._litter = None, 0
        gc.collect()


def _bulk(history: History) -> int:
    """Roughly the bytes that its conversation holds."""
    sample = history.entries[-100:]
    return 100_000 + 1000 * history.newest + 4 * sum(entry.ByteSize() for entry in sample)


def _tidy(row: pb.Conversation, cut: pb.ToolStarted) -> None:
    if cut.name in ("write", "edit"):
        with contextlib.suppress(BadCall, OSError):
            drop_drafts(resolve(Path(row.workspace), cut.subject))
