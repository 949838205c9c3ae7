"""What a seat at work can say to its team."""

from collections.abc import Callable
from dataclasses import dataclass

from farhand_proto.approaches_pb2 import Approach, Stage
from farhand_proto.task_records_pb2 import Assignment
from farhand_proto.work_pb2 import FeedEntry, Verdict
from farhand_server.agents.prompt import prompt
from farhand_server.errors import Refusal
from farhand_server.store.store import Change
from farhand_server.tasks.approaches import WORKING, seat_named, stage_named
from farhand_server.tasks.opened import OpenTask

_MOST_MESSAGES = 24


@dataclass(frozen=True)
class Speaking:
    opened: OpenTask
    assignment: Assignment
    pass_on: Callable[[Change], None]

    def report(self, summary: str, *, found: bool) -> None:
        if self.assignment.parts:
            raise Refusal("You have assigned work. End your turn, and report once it is back.")
        self.opened.record.found |= found
        self._hand_over(summary)

    def verdict(self, decision: Verdict.Decision.ValueType, findings: str) -> None:
        self.assignment.verdict.decision = decision
        self._hand_over(findings)

    def assign(self, seat: str, brief: str) -> None:
        own = self.assignment
        if seat not in (seats := assignees(self.opened.approach, own)):
            raise Refusal(f"You can assign work to: {', '.join(seats)}.")
        if own.reported:
            raise Refusal("You have reported already.")
        if any(part.seat == seat for part in own.parts):
            raise Refusal(f"{seat} has its assignment already. Add to that with a message.")
        text = prompt("task_assigned", seat=own.seat, brief=brief)
        own.parts.add(seat=seat, text=text, stage=own.stage, kind=Stage.KIND_WORK)
        self.opened.commit_soon(Change())

    def message(self, seat: str, text: str) -> None:
        opened, author = self.opened, self.assignment.seat
        if seat_named(opened.approach, seat).name == author:
            raise Refusal("That is your own seat.")
        if sum(bool(each.author) for each in opened.record.guidance) >= _MOST_MESSAGES:
            raise Refusal(
                f"The team has sent its {_MOST_MESSAGES} messages. Put it in your report."
            )
        entry = FeedEntry(kind=FeedEntry.KIND_MESSAGE, seat=author, text=f"To {seat}: {text}")
        number = opened.note(change := Change(), entry)
        said = prompt("task_message", seat=author, text=text)
        opened.record.guidance.add(entry=number, text=said, seat=seat, author=author)
        self.pass_on(change)
        opened.commit_soon(change)

    def _hand_over(self, report: str) -> None:
        self.assignment.reported, self.assignment.report = True, report
        self.opened.commit_soon(Change())


def may_write(approach: Approach, assignment: Assignment) -> bool:
    return assignment.kind in WORKING and seat_named(approach, assignment.seat).writes


def assignees(approach: Approach, assignment: Assignment) -> list[str]:
    if assignment.kind == Stage.KIND_SUPERVISE:
        return stage_named(approach, assignment.stage).seats[1:]
    helper = seat_named(approach, assignment.seat).helper
    return [helper] if helper and may_write(approach, assignment) else []
