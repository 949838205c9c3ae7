"""Tasks as scripts and coordinating agents read them. What is absent is null."""

from typing import Any

from farhand_client.tasks.words import needs_person, seat_state, seconds_used, state_word
from farhand_client.words import enum_word, timestamp
from farhand_proto.events_pb2 import Event
from farhand_proto.tasks_pb2 import FilePatch, Milestone, SeatReceipt, TaskDetail, TaskResult
from farhand_proto.work_pb2 import Check, Effort, FeedEntry, Task, Verdict

Json = dict[str, Any]


def task_json(task: Task) -> Json:
    most = task.allowance
    return {
        "key": task.key,
        "title": task.title,
        "state": state_word(task),
        "status": _word(Task.Status, task.status),
        "activity": task.activity or None,
        "needs_person": needs_person(task),
        "question": task.question or None,
        "outcome": _word(Task.Outcome, task.outcome),
        "result": task.result or None,
        "after": list(task.after),
        "blocked_by": list(task.blocked_by),
        "milestone": task.milestone or None,
        "model": task.model or None,
        "approach": task.approach,
        "project": task.project,
        "repo": task.repo,
        "worktree": task.worktree or None,
        "branch": task.branch or None,
        "commit": task.commit or None,
        "conversation": task.conversation or None,
        "automation": task.automation or None,
        "device": task.device or None,
        "created": timestamp(task.created),
        "updated": timestamp(task.updated),
        "allowance": {
            "assignments": most.assignments or None,
            "minutes": most.minutes or None,
            "usd": most.usd or None,
        },
        "used": _used_json(task.used) | {"seconds": round(seconds_used(task), 3)},
    }


def detail_json(detail: TaskDetail) -> Json:
    """The task's own fields, and more beside them."""
    approval = detail.approval
    return task_json(detail.task) | {
        "brief": detail.brief.outcome,
        "criteria": list(detail.brief.criteria),
        "revision": detail.brief.revision,
        "checks": list(detail.approach.checks),
        "plan": detail.plan or None,
        "ref": detail.ref or None,
        "seats": [_seat_json(seat) for seat in detail.seats],
        "newest_result": result_json(detail.result) if detail.HasField("result") else None,
        "approval": {"result": approval.result, "branch": approval.branch, "by": approval.device}
        if approval.result
        else None,
    }


def result_json(result: TaskResult) -> Json:
    return {
        "result": result.number or None,
        "time": timestamp(result.time),
        "outcome": _word(Task.Outcome, result.outcome),
        "report": result.report,
        "hash": result.hash or None,
        "base": result.base,
        "tree": result.tree,
        "checks": [_check_json(check) for check in result.checks],
        "verdicts": [_verdict_json(verdict) for verdict in result.verdicts],
        "submodules": list(result.submodules),
        "changed": result.changed,
        "files": [file_json(file) for file in result.files],
    }


def file_json(file: FilePatch) -> Json:
    return {
        "path": file.path,
        "kind": enum_word(FilePatch.Kind, file.kind),
        "added": file.added,
        "removed": file.removed,
        "binary": file.binary,
    } | ({"patch": file.patch, "cut": file.cut} if file.patch else {})


def entry_json(event: Event) -> Json:
    """`event` is one of a task's journal that has `feed`."""
    entry = event.feed
    whole: Json = {
        "number": event.number,
        "time": timestamp(event.time),
        "kind": enum_word(FeedEntry.Kind, entry.kind),
        "text": entry.text,
        "device": entry.device or None,
        "seat": entry.seat or None,
        "result": entry.result or None,
        "conversation": entry.conversation or None,
    }
    if entry.HasField("brief"):
        whole |= {"brief": entry.brief.outcome, "criteria": list(entry.brief.criteria)}
    if entry.HasField("check"):
        whole["check"] = _check_json(entry.check)
    if entry.HasField("verdict"):
        whole["verdict"] = _verdict_json(entry.verdict)
    if entry.comments:
        whole["comments"] = [
            {"path": each.path, "line": each.line or None, "old": each.old, "text": each.text}
            for each in entry.comments
        ]
    return whole


def milestone_json(milestone: Milestone) -> Json:
    return {name: getattr(milestone, name) for name in ("name", "about", "tasks", "done")}


def _word(enum: object, value: int) -> str | None:
    return enum_word(enum, value) if value else None


def _used_json(used: Effort) -> Json:
    return {
        "assignments": used.assignments,
        "seconds": round(used.minutes * 60, 3),
        "spend_usd": None if used.unpriced else round(used.usd, 10),
        "steps": used.steps,
        "tokens": {"in": used.tokens_in, "out": used.tokens_out},
    }


def _seat_json(seat: SeatReceipt) -> Json:
    return {
        "seat": seat.seat,
        "state": seat_state(seat),
        "agent": seat.agent or None,
        "model": seat.model or None,
        "reasoning": seat.reasoning or None,
        "conversation": seat.conversation or None,
        "native": seat.native or None,
        "used": _used_json(seat.used),
    }


def _check_json(check: Check) -> Json:
    return {
        "command": check.command,
        "passed": check.passed,
        "summary": check.summary,
        "output": check.output,
        "seconds": round(check.seconds, 3),
        "tree": check.tree or None,
    }


def _verdict_json(verdict: Verdict) -> Json:
    return {
        "seat": verdict.seat,
        "decision": _word(Verdict.Decision, verdict.decision),
        "findings": verdict.findings,
        "model": verdict.model or None,
        "stage": verdict.stage,
        "plan": verdict.plan or None,
        "tree": verdict.tree or None,
    }
