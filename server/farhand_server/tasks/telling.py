"""What a seat is told. Each subject reaches a conversation once, and again when it has changed."""

import hashlib
from collections.abc import Iterator, Mapping

from farhand_proto.approaches_pb2 import Stage
from farhand_proto.events_pb2 import UserMessage
from farhand_proto.task_records_pb2 import Assignment, Guidance
from farhand_proto.work_pb2 import FeedEntry
from farhand_server.agents.prompt import prompt
from farhand_server.conversations.turns import Turns
from farhand_server.store.store import Change
from farhand_server.tasks.approaches import stage_named
from farhand_server.tasks.opened import OpenTask


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def assigning(opened: OpenTask, assignment: Assignment, conversation: str, diff: str) -> str:
    """The message that begins a turn."""
    subjects = _standing(opened) | dict(_handed_on(opened, assignment)) | {"diff": diff}
    said = _untold(opened, conversation, _guidance(opened, assignment))
    return "\n\n".join([*_untold(opened, conversation, subjects), assignment.text, *said]).strip()


def steer(change: Change, opened: OpenTask, assignment: Assignment, turns: Turns) -> None:
    subjects = _standing(opened) | _guidance(opened, assignment)
    if news := _untold(opened, turns.row.id, subjects):
        turns.steer(change, UserMessage(text="\n\n".join(news), from_engine=True))
        carry(opened, assignment, turns.row.id, turns.history.newest)


def carry(opened: OpenTask, assignment: Assignment, conversation: str, message: int) -> None:
    """This message, or an earlier one, has the guidance that no model has read yet."""
    for each in opened.record.guidance:
        if _is_for(each, assignment) and not each.delivered and conversation not in each.carried:
            each.carried[conversation] = message


def mark_read(change: Change, opened: OpenTask, conversation: str, saw: int) -> bool:
    """A model has read this conversation up to an event. True if that delivers any guidance."""
    read = [g for g in opened.record.guidance if 0 < g.carried.get(conversation, 0) <= saw]
    for guidance in read:
        guidance.delivered = True
        guidance.carried.clear()
        if not guidance.author:
            seat = next(a.seat for a in opened.assignments() if a.conversation == conversation)
            entry = FeedEntry(kind=FeedEntry.KIND_GUIDANCE_DELIVERED, about=guidance.entry)
            entry.seat, entry.text = seat, f"The guidance has reached {seat}."
            opened.note(change, entry)
    return bool(read)


def _untold(opened: OpenTask, conversation: str, subjects: Mapping[str, str]) -> list[str]:
    told, new = opened.record.told, []
    for subject, text in subjects.items():
        if text and told.get(name := f"{conversation} {subject}") != (mark := digest(text)[:12]):
            told[name] = mark
            new.append(text)
    return new


def _standing(opened: OpenTask) -> dict[str, str]:
    brief, approach = opened.detail.brief, opened.approach
    parts = [prompt("task_brief", key=opened.key, outcome=brief.outcome)]
    if criteria := [*brief.criteria, *filter(None, [approach.finish])]:
        parts.append(prompt("task_criteria", criteria=_listed(criteria)))
    if approach.checks:
        parts.append(prompt("task_checks", checks=_listed([*approach.checks])))
    return {"brief": "\n\n".join(parts)}


def _handed_on(opened: OpenTask, assignment: Assignment) -> Iterator[tuple[str, str]]:
    """A reviewer hears nothing from those beside it, and one at a gate hears from nobody."""
    stage, plan = stage_named(opened.approach, assignment.stage), opened.detail.plan
    if stage.gate:
        return
    if background := opened.record.background:
        yield "background", prompt("task_background", record=background)
    if plan:
        yield "plan", prompt("task_plan", plan=plan)
    silent = stage.seats if stage.kind == Stage.KIND_REVIEW else [assignment.seat]
    for receipt in opened.detail.seats:
        if receipt.report not in ("", plan) and receipt.seat not in silent:
            text = prompt("task_report", seat=receipt.seat, report=receipt.report)
            yield f"report {receipt.seat}", text


def _guidance(opened: OpenTask, assignment: Assignment) -> dict[str, str]:
    mine = (each for each in opened.record.guidance if _is_for(each, assignment))
    return {f"guidance {each.entry}": each.text for each in mine}


def _is_for(guidance: Guidance, assignment: Assignment) -> bool:
    return guidance.seat in ("", assignment.seat)


def _listed(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
