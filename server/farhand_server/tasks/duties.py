"""What an assignment's turn is held to: its rights, its tools and the words on its role."""

from farhand_proto.approaches_pb2 import Approach, Stage
from farhand_proto.task_records_pb2 import Assignment
from farhand_proto.work_pb2 import Duty
from farhand_server.agents.prompt import prompt
from farhand_server.tasks.approaches import WORKING, seat_named, stage_named
from farhand_server.tasks.speaking import assignees, may_write
from farhand_server.tools.crew import Assign, GiveVerdict, Message, Report


def duty_of(approach: Approach, assignment: Assignment, *, is_automated: bool) -> Duty:
    seat, writes = seat_named(approach, assignment.seat), may_write(approach, assignment)
    duty = Duty(read_only=not writes, servers=seat.servers)
    parts = [prompt("seat_writing" if writes else "seat_reading")]
    if assignment.kind == Stage.KIND_REVIEW:
        duty.tools.append(GiveVerdict.name)
        parts.append(prompt("seat_reviewing"))
    elif is_lone(approach):
        parts.append(prompt("seat_lone"))
        if is_automated or not writes:
            duty.tools.append(Report.name)
    else:
        duty.tools.append(Report.name)
        parts.append(prompt("seat_in_a_team", seat=seat.name))
    if is_automated and Report.name in duty.tools:
        parts.append(prompt("seat_unread"))
    if others := assignees(approach, assignment):
        duty.tools.append(Assign.name)
        listed = "\n".join(f"- {name}: {seat_named(approach, name).role}" for name in others)
        leads = assignment.kind == Stage.KIND_SUPERVISE
        parts.append(prompt("seat_leading" if leads else "seat_helped", seats=listed))
    if assignment.kind in WORKING and len(stage_named(approach, assignment.stage).seats) > 1:
        duty.tools.append(Message.name)
    duty.instructions = "\n\n".join(filter(None, [*parts, seat.prompt.strip()]))
    return duty


def is_lone(approach: Approach) -> bool:
    """One seat does all the work, so its last message is its report. A gate changes nothing."""
    return len({seat for stage in approach.stages if not stage.gate for seat in stage.seats}) == 1
