"""Writes a seat's turn into its task: what it used, and what it handed over."""

import itertools

from farhand_proto.approaches_pb2 import Stage
from farhand_proto.events_pb2 import STOP_DONE, Event, TurnEnded, Usage
from farhand_proto.task_records_pb2 import Assignment
from farhand_proto.tasks_pb2 import SeatReceipt
from farhand_proto.work_pb2 import Effort, FeedEntry
from farhand_server.agents.history import History
from farhand_server.conversations.turns import Turns
from farhand_server.store.store import Change
from farhand_server.tasks.opened import OpenTask
from farhand_server.tasks.telling import mark_read
from farhand_server.tools.crew import LONGEST

_SUMMED = ("steps", "tokens_in", "tokens_out", "usd")


def book_call(opened: OpenTask, assignment: Assignment, event: Event) -> None:
    """A reply, or a tool's purchase, which is no step."""
    is_step = event.HasField("reply")
    usage = (event.reply if is_step else event.purchase).usage
    _add(opened, assignment, _effort(usage, int(is_step)))


def book(change: Change, opened: OpenTask, assignment: Assignment, turns: Turns) -> TurnEnded:
    history, receipt = turns.history, opened.receipt(assignment.seat)
    is_its_own = history.ended.number > assignment.first
    ended = history.ended.turn_ended if is_its_own else TurnEnded(error="It never began.")
    rest = _effort(ended.usage, ended.steps)
    rest.usd, rest.unpriced = cost_of(history) * is_its_own, False
    for part in _SUMMED:
        setattr(rest, part, max(0, getattr(rest, part) - getattr(assignment.booked, part)))
    _add(opened, assignment, rest)
    assignment.ClearField("booked")
    receipt.used.minutes += ended.seconds / 60
    receipt.native = history.native_id
    if ended.stop == STOP_DONE:
        mark_read(change, opened, turns.row.id, history.ended.number)
    assignment.conversation = ""
    assignment.ended = ended.stop == STOP_DONE or assignment.reported
    entry = FeedEntry(kind=FeedEntry.KIND_REPORT, seat=assignment.seat, conversation=turns.row.id)
    entry.first, entry.last = assignment.first, history.newest
    if not assignment.ended:
        receipt.state, entry.text = SeatReceipt.STATE_STOPPED, f"Cut short. {ended.error}"
    else:
        if not assignment.reported:
            assignment.report = _last_words(history, assignment.first)[:LONGEST]
        receipt.state, entry.text = SeatReceipt.STATE_DONE, assignment.report
        if assignment.kind == Stage.KIND_REVIEW:
            assignment.verdict.findings, assignment.verdict.model = entry.text, receipt.model
            entry.kind = FeedEntry.KIND_VERDICT
            entry.verdict.CopyFrom(assignment.verdict)
        elif assignment.kind == Stage.KIND_PLAN:
            entry.kind = FeedEntry.KIND_PLAN
        if not assignment.parts:
            receipt.report = assignment.report
    opened.note(change, entry)
    return ended


def cost_of(history: History) -> float:
    """Of its newest turn, as far as it is known."""
    return max(history.turn_usd, history.ended.turn_ended.usage.cost_usd)


def _effort(usage: Usage, steps: int) -> Effort:
    effort = Effort(steps=steps, tokens_in=usage.tokens_in, tokens_out=usage.tokens_out)
    effort.usd, effort.unpriced = usage.cost_usd, not usage.HasField("cost_usd")
    return effort


def _add(opened: OpenTask, assignment: Assignment, more: Effort) -> None:
    for used in (opened.task.used, opened.receipt(assignment.seat).used, assignment.booked):
        used.unpriced |= more.unpriced
        for part in _SUMMED:
            setattr(used, part, getattr(used, part) + getattr(more, part))


def _last_words(history: History, after: int) -> str:
    """The turn's last message, with the beginning of it if the limit on output cut it."""
    replies = [e.reply for e in history.entries[-8:] if e.number > after and e.HasField("reply")]
    begun = itertools.takewhile(lambda reply: reply.cut, reversed(replies[:-1]))
    return "".join(reply.text for reply in [*reversed([*begun]), *replies[-1:]]).strip()
