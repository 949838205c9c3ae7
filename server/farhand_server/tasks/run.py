"""A task at work: its clock, the turns that it has under way, and how it comes to a halt."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from farhand_proto import events_pb2 as pb
from farhand_proto.task_records_pb2 import Assignment
from farhand_proto.tasks_pb2 import SeatReceipt
from farhand_proto.wire import now
from farhand_proto.work_pb2 import Task
from farhand_server.conversations.turns import Turns
from farhand_server.errors import Refusal
from farhand_server.store.store import Change
from farhand_server.tasks import telling
from farhand_server.tasks.booking import book, book_call
from farhand_server.tasks.opened import OpenTask
from farhand_server.tasks.speaking import Speaking
from farhand_server.tasks.sponsor import Sponsor
from farhand_server.tools.desk import Crew

# What calls have used is told at most this often.
_SHOW_SECONDS = 1


class Halt(Exception):
    """The task cannot go on without a person."""

    def __init__(self, status: Task.Status.ValueType, text: str) -> None:
        super().__init__(text)
        self.status = status


class Ask(Exception):
    """The task waits for an answer that holds for `subject` alone. Nothing runs meanwhile."""

    def __init__(self, question: pb.Question, subject: str = "") -> None:
        super().__init__(question.text)
        self.question, self.subject = question, subject


@dataclass
class Sitting:
    """A turn that is under way."""

    turns: Turns
    # None for a check or a set-up command.
    assignment: Assignment | None
    question: pb.Question | None
    # Why it waits for a subscription's window, if it does.
    resting: str = ""
    stirred: asyncio.Event = field(default_factory=asyncio.Event)


class Run:
    def __init__(
        self, opened: OpenTask, sponsor: Sponsor, crews: dict[str, Crew], late: Callable[[], None]
    ) -> None:
        self.opened, self.sponsor = opened, sponsor
        self._crews = crews
        self._late = late
        # By conversation.
        self.sittings: dict[str, Sitting] = {}
        self.worker: asyncio.Task[Any] | None = None
        # The conversations whose commands may still be ending.
        self.left: list[Turns] = []
        # Its result is going into the user's files, which nothing can call back.
        self.is_applying = False
        self._doing = "Starting"
        self._timer: asyncio.TimerHandle | None = None
        # When the timer was set, by a clock that nobody can set.
        self._since = 0.0
        self._showing: asyncio.TimerHandle | None = None

    @property
    def is_bounded(self) -> bool:
        """Delivery does not stop for the allowance."""
        return not (self.is_applying or self.opened.detail.HasField("approval"))

    def say(self, doing: str) -> None:
        self._doing = doing
        self.refresh()

    def refresh(self) -> None:
        """Bring the row's status, and its clock, into line with the turns."""
        task, sittings = self.opened.task, self.sittings.values()
        questions = [each.question for each in sittings if each.question]
        working = [each.assignment.seat for each in sittings if each.assignment]
        resting = next((each.resting for each in sittings if each.resting), "")
        task.question = questions[0].id if questions else ""
        if questions:
            text = " ".join(questions[0].text[:200].split())
            self.opened.stand(Task.STATUS_ASKING, f"Waiting for an answer: {text}")
        elif resting:
            self.opened.stand(Task.STATUS_RUNNING, resting)
        else:
            doing = f"{self._doing}: {', '.join(working)}" if working else self._doing
            is_lone = len(self.opened.approach.seats) == 1
            self.opened.stand(Task.STATUS_RUNNING, self._doing if is_lone else doing)
        if sittings and all(each.question or each.resting for each in sittings):
            self._stop_clock()
        elif not self._timer:
            task.running_since, self._since = now(), time.monotonic()
            left = 60 * (task.allowance.minutes - task.used.minutes)
            self._timer = asyncio.get_running_loop().call_later(left, self._time_is_up)

    def rewind_clock(self) -> None:
        """The allowance has changed."""
        self._stop_clock()
        self.refresh()

    def seat(self, turns: Turns, assignment: Assignment | None) -> None:
        turn = turns.history.turn
        sitting = Sitting(turns, assignment, turn.open_question if turn else None)
        self.sittings[turns.row.id] = sitting
        turns.when_void = sitting.stirred.set
        turns.recorder.journal.listeners[:] = [lambda *heard: self._hear(sitting, *heard)]
        if assignment:
            self._crews[turns.row.id] = Speaking(self.opened, assignment, self.pass_on)
        self.refresh()

    async def outlast(self, conversation: str) -> Turns:
        """Wait until a turn and its jobs have ended. The caller books it."""
        sitting = self.sittings[conversation]
        turns = sitting.turns
        while turns.history.turn and not turns.broken:
            sitting.stirred.clear()
            await sitting.stirred.wait()
        if turns.broken:
            raise turns.recorder.journal.failure or Refusal("A conversation could not be written.")
        turns.jobs.abandon()
        await turns.jobs.wait_for_abandoned()
        self._unseat(sitting)
        self.refresh()
        return turns

    def pass_on(self, change: Change) -> None:
        """Steer the seats that are at work with what has been said since they were last told."""
        for sitting in self.sittings.values():
            if sitting.assignment and sitting.turns.can_be_steered:
                telling.steer(change, self.opened, sitting.assignment, sitting.turns)

    def let_go(self, change: Change, cause: str | None) -> None:
        """Stop here and now. Without a cause, the turns that wait for an answer go on waiting."""
        for sitting in [*self.sittings.values()]:
            self._unseat(sitting)
            if cause is not None:
                cut_short(change, self.opened, sitting.turns, sitting.assignment, cause)
                self.left.append(sitting.turns)
        self._stop_clock()
        if self._showing:
            self._showing.cancel()
        if self.worker and self.worker is not asyncio.current_task():
            self.worker.cancel()

    def _unseat(self, sitting: Sitting) -> None:
        del self.sittings[sitting.turns.row.id]
        self._crews.pop(sitting.turns.row.id, None)
        sitting.turns.recorder.journal.listeners.clear()

    def _hear(self, sitting: Sitting, change: Change, event: pb.Event) -> None:
        kind, opened = event.WhichOneof("kind"), self.opened
        if kind == "turn_ended":
            sitting.stirred.set()
        elif kind in ("reply", "purchase") and sitting.assignment:
            book_call(opened, sitting.assignment, event)
            loop = asyncio.get_running_loop()
            self._showing = self._showing or loop.call_later(_SHOW_SECONDS, self._show)
            if telling.mark_read(change, opened, sitting.turns.row.id, event.reply.saw):
                opened.save(change)
        elif kind == "notice" and (event.notice.until or sitting.resting):
            sitting.resting = event.notice.text if event.notice.until else ""
            self.refresh()
            opened.save(change)
        elif kind in ("question_asked", "question_closed"):
            sitting.question = event.question_asked if kind == "question_asked" else None
            if sitting.assignment:
                state = SeatReceipt.STATE_ASKING if sitting.question else SeatReceipt.STATE_WORKING
                opened.receipt(sitting.assignment.seat).state = state
            opened.direct(event.question_closed.fingerprint)
            self.refresh()
            opened.save(change)

    def _show(self) -> None:
        self._showing = None
        if not self.opened.broken:
            self.opened.commit_soon(Change())

    def _time_is_up(self) -> None:
        if self.is_bounded:
            self._late()

    def _stop_clock(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            task, seconds = self.opened.task, time.monotonic() - self._since
            stop_clock(task, task.running_since + round(seconds * 1000))


def stop_clock(task: Task, at: int) -> None:
    if task.running_since:
        task.used.minutes += max(0, at - task.running_since) / 60_000
        task.running_since = 0


def cut_short(
    change: Change, opened: OpenTask, turns: Turns, assignment: Assignment | None, cause: str
) -> None:
    if turns.history.turn and not turns.broken:
        turns.stop(change, pb.STOP_INTERRUPTED, cause)
    turns.jobs.abandon()
    if assignment:
        book(change, opened, assignment, turns)


def ran_out(task: Task, what: str) -> Halt:
    return Halt(
        Task.STATUS_EXHAUSTED,
        f'It has used its {what}. Its work is kept, and "farhand task resume {task.key}" '
        "gives it more.",
    )
