"""Where a task stands and what it has used, in words. Foreign text comes out on one safe line."""

from typing import TYPE_CHECKING

from farhand_client.plain import literal, one_line
from farhand_client.words import count, dollars, duration, enum_word, tokens
from farhand_proto.wire import now
from farhand_proto.work_pb2 import Check, Effort, Task, Verdict

if TYPE_CHECKING:
    from farhand_proto.tasks_pb2 import FilePatch, SeatReceipt, TaskResult

COLUMNS = {
    Task.STATE_BACKLOG: "Backlog",
    Task.STATE_UP_NEXT: "Up next",
    Task.STATE_IN_PROGRESS: "In progress",
    Task.STATE_IN_REVIEW: "In review",
    Task.STATE_DONE: "Done",
    Task.STATE_CANCELLED: "Cancelled",
}
OUTCOMES = {
    Task.OUTCOME_PLAN_READY: "Plan ready",
    Task.OUTCOME_PLAN_AGREED: "Plan agreed",
    Task.OUTCOME_CHANGES_VERIFIED: "Changes verified",
    Task.OUTCOME_CHANGES_UNVERIFIED: "Changes unverified",
    Task.OUTCOME_REVIEW_COMPLETED: "Review completed",
    Task.OUTCOME_PARTIAL: "Stopped with partial work",
}
_STATUSES = {
    Task.STATUS_RUNNING: "running",
    Task.STATUS_ASKING: "asks you",
    Task.STATUS_PAUSED: "paused",
    Task.STATUS_INTERRUPTED: "interrupted",
    Task.STATUS_EXHAUSTED: "out of allowance",
    Task.STATUS_FAILED: "failed",
    Task.STATUS_REVIEW: "ready to review",
    Task.STATUS_HELD: "delivery waits",
}
# Tasks.Start resumes a task in any of these.
HALTED = (Task.STATUS_PAUSED, Task.STATUS_INTERRUPTED, Task.STATUS_EXHAUSTED, Task.STATUS_FAILED)


def state_word(task: Task) -> str:
    """As scripts know it: "up-next"."""
    return enum_word(Task.State, task.state)


def state_named(word: str) -> Task.State.ValueType:
    return Task.State.Value(f"STATE_{word.upper().replace('-', '_')}")


def has_ended(task: Task) -> bool:
    return task.state in (Task.STATE_DONE, Task.STATE_CANCELLED)


def has_begun(task: Task) -> bool:
    return task.state not in (Task.STATE_BACKLOG, Task.STATE_UP_NEXT)


def needs_person(task: Task) -> bool:
    return task.status not in (Task.STATUS_UNSPECIFIED, Task.STATUS_RUNNING)


def standing(task: Task) -> str:
    """A few words that add to the name of its column; "" if there is nothing to add."""
    if task.status:
        return _STATUSES.get(task.status, "needs you")
    if has_ended(task):
        return OUTCOMES.get(task.outcome, "").lower()
    if task.blocked_by:
        return f"after {', '.join(task.blocked_by)}"
    return "about to begin" if task.starts_at else ""


def delivery(task: Task) -> str:
    """The sentence for one that was approved, and is now done."""
    if not task.commit:
        return f"{task.key} is done, with nothing to commit."
    branch = task.branch or "the detached HEAD"
    return one_line(f"{task.key} is delivered to {branch} as {task.commit[:12]}.")


def seconds_used(task: Task) -> float:
    running = max(now() - task.running_since, 0) / 1000 if task.running_since else 0
    return task.used.minutes * 60 + running


def cost(used: Effort) -> str:
    if not used.unpriced:
        return dollars(used.usd)
    return f"{dollars(used.usd)} + unknown" if used.usd else "cost unknown"


def meter(task: Task) -> str:
    """Time, cost and calls; "" before it has begun."""
    if not has_begun(task):
        return ""
    return f"{duration(seconds_used(task))} · {cost(task.used)} · {count(task.used.steps, 'call')}"


def activity(task: Task) -> str:
    """The pinned line: what it is doing, then time, cost and calls."""
    doing = one_line(task.activity).removesuffix(".") or standing(task) or COLUMNS.get(task.state)
    return " · ".join(filter(None, [doing, meter(task)]))


def allowance(task: Task) -> str:
    """What it has used of each part of its allowance."""
    most, used = task.allowance, task.used
    spent = "an unknown part" if used.unpriced and not used.usd else cost(used)
    parts = [
        (most.assignments, f"{used.assignments} of {count(most.assignments, 'assignment')}"),
        (most.minutes, f"{seconds_used(task) / 60:.0f} of {most.minutes:g} minutes"),
        (most.steps, f"{used.steps} of {count(most.steps, 'call')}"),
        (most.usd, f"{spent} of {dollars(most.usd)}"),
    ]
    return ", ".join(words for limit, words in parts if limit)


def check_line(check: Check) -> str:
    how = "passed" if check.passed else one_line(check.summary) or "failed"
    command = literal(" ".join(check.command.split()))
    return f"{'✓' if check.passed else '✗'} {command} ({how}, {duration(check.seconds)})"


def decision(verdict: Verdict) -> str:
    return enum_word(Verdict.Decision, verdict.decision) if verdict.decision else "no verdict"


def verdict_line(verdict: Verdict) -> str:
    mark = "✓" if verdict.decision == Verdict.DECISION_APPROVE else "✗"
    subject = f"plan {verdict.plan[:8]}" if verdict.plan else f"tree {verdict.tree[:8]}"
    about = ", ".join(filter(None, [verdict.model, subject]))
    return one_line(f"{mark} {verdict.seat}: {decision(verdict)} ({about})")


def file_line(file: "FilePatch") -> str:
    mark = {file.KIND_ADDED: "A", file.KIND_DELETED: "D"}.get(file.kind, "M")
    extent = "binary" if file.binary else f"+{file.added} -{file.removed}"
    return f"{mark} {literal(file.path)}  {extent}".replace("\n", "\\n")


def result_line(result: "TaskResult") -> str:
    added, removed = (sum(getattr(f, way) for f in result.files) for way in ("added", "removed"))
    whole = result.changed == len(result.files)
    changes = count(result.changed, "file") + f", +{added} -{removed}" * whole
    parts = [
        f"Result {result.number}" if result.number else "The work so far",
        OUTCOMES.get(result.outcome, ""),
        changes if result.changed else "no changes",
        result.hash[:12],
    ]
    return " · ".join(filter(None, parts))


def left_out(result: "TaskResult") -> list[str]:
    """A line for each part of the work that approving it would not deliver."""
    return [
        one_line(f"✗ Changes inside the submodule {path} are left out: give it its own task.")
        for path in result.submodules
    ]


def seat_state(seat: "SeatReceipt") -> str:
    return enum_word(seat.State, seat.state) if seat.state else "idle"


def receipt(seat: "SeatReceipt") -> str:
    """What filled a seat, and what it used."""
    used = seat.used
    parts = [
        " ".join(filter(None, [seat.model, seat.reasoning])),
        seat.native and f"{seat.agent} thread {seat.native}",
        count(used.assignments, "assignment"),
        count(used.steps, "call"),
        f"{tokens(used.tokens_in)} in, {tokens(used.tokens_out)} out",
        cost(used),
    ]
    return one_line(" · ".join(filter(None, parts if used.assignments else parts[:2])))
