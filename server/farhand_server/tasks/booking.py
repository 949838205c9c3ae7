"""Writes a seat's ended turn into its task: what it used, and what it handed over."""

import itertools

from farhand_proto.approaches_pb2 import Stage
from farhand_proto.events_pb2 import STOP_DONE, TurnEnded
from farhand_proto.task_records_pb2 import Assignment
from farhand_proto.tasks_pb2 import SeatReceipt
from farhand_proto.work_pb2 import Effort, FeedEntry
from farhand_server.agents.history import History
from farhand_server.conversations.turns import Turns
from farhand_server.store.store import Change
from farhand_server.tasks.opened import OpenTask
from farhand_server.tasks.telling import mark_read
from farhand_server.tools.crew import LONGEST


def book(change: Change, opened: OpenTask, assignment: Assignment, turns: Turns) -> TurnEnded:
    history, receipt = turns.history, opened.receipt(assignment.seat)
    is_its_own = history.ended.number > assignment.first
    ended = history.ended.turn_ended if is_its_own else TurnEnded(error="It never began.")
    for used in (opened.task.used, receipt.used):
        _add(used, ended, cost_of(history) * is_its_own)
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


def _add(used: Effort, ended: TurnEnded, usd: float) -> None:
    used.steps += ended.steps
    used.tokens_in += ended.usage.tokens_in
    used.tokens_out += ended.usage.tokens_out
    used.usd += usd
    used.unpriced |= bool(ended.steps) and not ended.usage.HasField("cost_usd")


def _last_words(history: History, after: int) -> str:
    """The turn's last message, with the beginning of it if the limit on output cut it."""
    replies = [e.reply for e in history.entries[-8:] if e.number > after and e.HasField("reply")]
    begun = itertools.takewhile(lambda reply: reply.cut, reversed(replies[:-1]))
    return "".join(reply.text for reply in [*reversed([*begun]), *replies[-1:]]).strip()
