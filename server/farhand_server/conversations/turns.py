"""One conversation's turns: starting, steering, queueing, resuming and stopping them.

Each method decides at once and adds its writes to the caller's change. Nothing is awaited in
between, so a message can never fall between the end of one turn and the start of the next.
"""

import asyncio
import contextlib
import functools
import logging
from collections.abc import Callable, Iterator

from farhand_proto import events_pb2 as pb
from farhand_proto.events_pb2 import Event, QuestionClosed, TurnStarted, UserMessage
from farhand_proto.wire import as_text, now
from farhand_server.agents.history import History, Turn
from farhand_server.agents.prompt import prompt
from farhand_server.conversations.environments import Means
from farhand_server.conversations.outfit import Outfit
from farhand_server.conversations.recorder import JournalRecorder, Records
from farhand_server.conversations.running import Runner, lateness, seconds_left
from farhand_server.conversations.supplies import Supplies
from farhand_server.conversations.worktrees import worktree_of
from farhand_server.errors import Refusal
from farhand_server.store.store import Change
from farhand_server.threads import wait_out
from farhand_server.tools.jobs import Jobs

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
        self.store = records.store
        self._changed = changed
        self._bind = supplies.desks.bind
        self.row = row
        self.history = history
        self.recorder = JournalRecorder(records, row, history, self.void)
        self.jobs = Jobs(self.wake)
        self.jobs.on_change = self._count_jobs
        self._fit_out = functools.partial(Outfit, supplies, row, self.recorder, self.jobs)
        self.outfit = self._fit_out()
        # Those of the newest turn with a model. None after a restart.
        self.means: Means | None = None
        # A write has failed. This object is void, and the conversation must be read again.
        self.broken = False
        self.when_void: Callable[[], object] = lambda: None
        # While this is set, something works on the conversation that no turn may overlap.
        self.hold: asyncio.Future[None] | None = None
        # The paired devices that may be behind the jobs that are running.
        self.behind_jobs: set[str] = set()
        self._queued_means: dict[int, Means] = {}
        self._task: asyncio.Task[None] | None = None
        # Only while the turn waits for an answer. A running one keeps its own time.
        self._deadline: asyncio.TimerHandle | None = None
        self._stirred = asyncio.Event()

    @property
    def running(self) -> bool:
        return self.row.state == pb.STATE_RUNNING and not self.broken

    @property
    def can_be_steered(self) -> bool:
        return bool((turn := self.history.turn) and not (turn.errand or turn.aside))

    def refit(self) -> None:
        """The row has another workspace now."""
        self.outfit = self._fit_out()

    def steer(self, change: Change, message: UserMessage) -> None:
        self.recorder.append(change, Event(user_message=message))
        self._stirred.set()

    def tell(self, change: Change, news: str) -> None:
        """Give the agent news of its jobs, to read with its next request."""
        self.steer(change, _from_engine(news))

    def enqueue(
        self,
        change: Change,
        message: UserMessage,
        started: TurnStarted,
        means: Means,
        counts_from_start: bool = False,
    ) -> None:
        queued = Event(message_queued=pb.MessageQueued(message=message, turn=started))
        queued.message_queued.counts_from_start = counts_from_start
        self.recorder.append(change, queued)
        waiting = self.history.queued
        self._queued_means = {n: m for n, m in self._queued_means.items() if n in waiting}
        self._queued_means[queued.number] = means

    def start(
        self, change: Change, message: UserMessage, started: TurnStarted, means: Means
    ) -> None:
        if means.provider and not message.to:
            self.row.model, self.row.reasoning = started.model, started.reasoning
        if means.provider and not self.row.task:
            self._bind(self.row, started, bool(message.to))
        self.row.archived = False
        self.recorder.append(change, Event(user_message=message))
        self.recorder.append(change, Event(turn_started=started))
        log.info("%s began a turn in %s", started.device, self.row.id)
        self._go(change, means)

    def answer(self, change: Change, closed: QuestionClosed, means: Means) -> None:
        self.recorder.close_question(change, closed)
        if self._deadline:
            self._deadline.cancel()
        self._go(change, means)

    def stop(self, change: Change, stop: pb.Stop.ValueType, error: str = "") -> None:
        """End the turn here and now. Its task is cancelled, and records only what files changed."""
        log.info("The turn in %s ended: %s", self.row.id, error or "done")
        self._count_jobs()
        self.recorder.end_turn(change, stop, as_text(error))
        self._let_go()
        if stop == pb.STOP_DONE:
            self._start_queued(change)
        self._changed(self)

    async def wind_down(self) -> None:
        """Before `stop`, so that what the running call changed is journaled ahead of the end."""
        with self._holding():
            self._let_go()
            await self.stopped()

    async def stopped(self) -> None:
        """Wait until a stopped turn's commands are gone."""
        if self._task and self._task.cancelling():
            await asyncio.wait([self._task])

    def drop(self, change: Change, event: Event, by: str = "") -> None:
        """Take back a message that is unseen or queued."""
        device = event.user_message.device or event.message_queued.message.device
        dropped = pb.MessageDropped(number=event.number, device=device, by=by)
        self.recorder.append(change, Event(message_dropped=dropped))

    def held(self, why: str) -> contextlib.AbstractContextManager[None]:
        if self.history.turn:
            raise Refusal(f"A turn is under way. Interrupt it or let it end, and then {why}.")
        return self._holding()

    @contextlib.contextmanager
    def _holding(self) -> Iterator[None]:
        hold = self.hold = asyncio.Future()
        try:
            yield
        finally:
            self.hold = None
            hold.set_result(None)

    def void(self, why: Refusal) -> None:
        if not self.broken:
            self.broken = True
            self._let_go()
            self.recorder.void(why)
            self.jobs.abandon()
            self.when_void()
            self._changed(self)

    def watch_deadline(self) -> None:
        if (turn := self.history.turn) and (left := seconds_left(turn)) is not None:
            loop = asyncio.get_running_loop()
            self._deadline = loop.call_later(left, self._end, pb.STOP_DEADLINE, lateness(turn))

    def _start_queued(self, change: Change) -> None:
        if not (event := self.history.next_queued):
            return
        queued, means = event.message_queued, self._queued_means.get(event.number)
        if means is None and (last := self.means):  # A restart has lost its own.
            if queued.message.shell:
                means = Means(None, last.variables)
            elif (last.model, last.effort) == (queued.turn.model, queued.turn.reasoning):
                means = last
        if means:
            self.start(change, taken_off(event), turn_of(queued), means)

    def wake(self, news: str) -> None:
        """Tell the agent of a job or a task. If it was left waiting, that begins a turn like its
        last."""
        if self.hold:
            self.hold.add_done_callback(lambda _: self.wake(news))
        elif not self.broken:
            change = Change()
            if self.can_be_steered or not (self.means and self.history.wakeable):
                self.tell(change, news)
            else:
                begin = self.enqueue if self.history.turn else self.start
                message = _from_engine(news)
                message.behind.extend(sorted(self.behind_jobs - {""}))
                begin(change, message, self.history.last_turn, self.means)
            self.store.commit(change)

    def _count_jobs(self) -> None:
        if not (self.jobs.running or self.jobs.watched):
            self.behind_jobs.clear()
        elif turn := self.history.turn:
            self.behind_jobs |= turn.fingerprints
        journal = self.recorder.journal
        if journal.jobs != self.jobs.running:
            journal.jobs = self.jobs.running
            journal.wake()
        self._stirred.set()
        self._changed(self)

    def _go(self, change: Change, means: Means) -> None:
        assert self.history.turn
        if means.provider and self.can_be_steered:
            self.means = means
        self.recorder.set_state(change, pb.STATE_RUNNING)
        self._task = asyncio.create_task(self._run(self.history.turn, means, self._task))
        self._changed(self)

    async def _run(self, turn: Turn, means: Means, earlier: asyncio.Task[None] | None) -> None:
        if earlier:
            await wait_out(earlier)
        del earlier
        runner = Runner(self.row.id, self.recorder, self.outfit, self.jobs, self._stirred)
        stop, cause = await runner.run(turn, means)
        if stop == pb.STOP_DONE and turn.started.duty.network and not self.row.task:
            try:
                await worktree_of(self.row, means.variables).mark_ready()
            except Refusal as refusal:
                log.warning("What set-up left in %s counts as work: %s", self.row.id, refusal)
        if self.history.turn is not turn or self.broken:
            return
        if stop is None:
            self.watch_deadline()
            self._changed(self)
        else:
            self._end(stop, cause)

    def _end(self, stop: pb.Stop.ValueType, error: str) -> None:
        change = Change()
        self.stop(change, stop, error)
        self.store.commit(change)

    def _let_go(self) -> None:
        self.outfit.let_go()
        if self._task and self._task is not asyncio.current_task():
            self._task.cancel()
        if self._deadline:
            self._deadline.cancel()


def _from_engine(news: str) -> UserMessage:
    return UserMessage(text=as_text(prompt("job", news=news)), from_engine=True)


def turn_of(queued: pb.MessageQueued) -> TurnStarted:
    """The turn of a MessageQueued, as it is journaled once it goes."""
    started = TurnStarted()
    started.CopyFrom(queued.turn)
    if queued.counts_from_start and started.since:
        waited = now() - started.since
        started.since += waited
        started.deadline += waited if started.deadline else 0
    return started


def taken_off(queued: Event, by: str = "") -> UserMessage:
    """The message of a MessageQueued, as it is journaled once it goes.

    The device whose fingerprint is `by` has released it, and so directs its turn as a sender does.
    """
    message = UserMessage(queued=queued.number, behind=filter(None, [by]))
    message.MergeFrom(queued.message_queued.message)
    return message
