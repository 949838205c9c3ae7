"""One conversation's turns: starting, steering, resuming and stopping them.

Each method decides at once and adds its writes to the caller's change. Nothing is awaited in
between, so a message can never fall between the end of one turn and the start of the next.
"""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path

from farhand_proto import events_pb2 as pb
from farhand_proto.events_pb2 import Event, QuestionClosed, TurnStarted, UserMessage
from farhand_proto.wire import now
from farhand_server.agents.history import History, Turn
from farhand_server.conversations.environments import Means
from farhand_server.conversations.outfit import Outfit, Supplies
from farhand_server.conversations.recorder import JournalRecorder, Records
from farhand_server.providers.model import ModelError
from farhand_server.store.store import Change, WriteFailed

log = logging.getLogger(__name__)


class Turns:
    def __init__(
        self,
        records: Records,
        supplies: Supplies,
        row: pb.Conversation,
        history: History,
        changed: Callable[["Turns"], None],
    ) -> None:
        self._store = records.store
        self._changed = changed
        self._outfit = Outfit(supplies, Path(row.workspace))
        self.recorder = JournalRecorder(records, row, history, self._fail)
        self.row = row
        self.history = history
        # None for a turn that has waited through a restart.
        self.means: Means | None = None
        # A write has failed. This object is void, and the conversation must be read again.
        self.broken = False
        self._task: asyncio.Task[None] | None = None
        self._deadline: asyncio.TimerHandle | None = None

    @property
    def running(self) -> bool:
        return self.row.state == pb.STATE_RUNNING and not self.broken

    def steer(self, change: Change, message: UserMessage) -> None:
        self.recorder.append(change, Event(user_message=message))

    def start(
        self, change: Change, message: UserMessage, started: TurnStarted, means: Means
    ) -> None:
        self.row.model = started.model
        self.recorder.append(change, Event(user_message=message))
        self.recorder.append(change, Event(turn_started=started))
        self.watch_deadline()
        self._go(change, means)

    def answer(self, change: Change, closed: QuestionClosed, means: Means) -> None:
        self.recorder.close_question(change, closed)
        self._go(change, means)

    def stop(self, change: Change, stop: pb.Stop.ValueType, error: str = "") -> None:
        """End the turn here and now. Its task is cancelled, and records nothing more."""
        self.recorder.end_turn(change, stop, error)
        self._let_go()

    async def stopped(self) -> None:
        """Wait until a stopped turn's commands are gone."""
        if self._task and self._task.cancelling():
            await asyncio.wait([self._task])

    def drop_messages(self, change: Change, fingerprints: set[str]) -> None:
        for event in list(self.history.unseen):
            if event.user_message.fingerprint in fingerprints:
                dropped = pb.MessageDropped(number=event.number, device=event.user_message.device)
                self.recorder.append(change, Event(message_dropped=dropped))

    def watch_deadline(self) -> None:
        if (turn := self.history.turn) and turn.started.deadline:
            left = (turn.started.deadline - now()) / 1000
            self._deadline = asyncio.get_running_loop().call_later(
                left, self._end, pb.STOP_DEADLINE, "The turn reached its time limit."
            )

    def _go(self, change: Change, means: Means) -> None:
        assert self.history.turn
        self.means = means
        self.recorder.set_state(change, pb.STATE_RUNNING)
        self._task = asyncio.create_task(self._run(self.history.turn, means, self._task))
        self._changed(self)

    async def _run(self, turn: Turn, means: Means, earlier: asyncio.Task[None] | None) -> None:
        if earlier and not earlier.done():
            await asyncio.wait([earlier])
        try:
            await self.recorder.durable()
            stop = await self._outfit.take_turn(turn, self.recorder, means)
        except ModelError as error:
            stop, cause = pb.STOP_FAILED, str(error)
        except Exception as error:
            log.exception("A turn of %s failed", self.row.id)
            stop, cause = pb.STOP_FAILED, f"The engine failed with {error!r}. Its log has more."
        else:
            cause = (
                f"The turn took all {turn.steps} of its steps." if stop == pb.STOP_TURN_CAP else ""
            )
        if stop is None:
            self._changed(self)
        elif self.history.turn is turn and not self.broken:
            self._end(stop, cause)

    def _end(self, stop: pb.Stop.ValueType, error: str) -> None:
        change = Change()
        self.stop(change, stop, error)
        self._store.commit(change)

    def _fail(self, failure: WriteFailed) -> None:
        if not self.broken:
            self.broken = True
            self.recorder.journal.fail(failure)
            self._let_go()

    def _let_go(self) -> None:
        if self._task and self._task is not asyncio.current_task():
            self._task.cancel()
        if self._deadline:
            self._deadline.cancel()
        self.means = None
        self._changed(self)
