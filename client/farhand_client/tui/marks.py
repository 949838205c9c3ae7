"""A task's sign and colour. The sign alone tells its standing, for a terminal with no colour."""

from farhand_client.plain import one_line
from farhand_client.tasks.words import has_ended, standing
from farhand_client.tui.lines import ACCENT, ASKING, BAD, DIM, GOOD, Span
from farhand_proto.work_pb2 import Task

_BY_STATUS = {
    Task.STATUS_RUNNING: (ACCENT, "●"),
    Task.STATUS_PAUSED: (DIM, "‖"),
    Task.STATUS_INTERRUPTED: (BAD, "!"),
    Task.STATUS_EXHAUSTED: (BAD, "!"),
    Task.STATUS_FAILED: (BAD, "✗"),
}


def mark(task: Task) -> Span:
    if task.status:
        return _BY_STATUS.get(task.status, (ASKING, "◆"))
    if has_ended(task):
        return (GOOD, "✓") if task.state == Task.STATE_DONE else (DIM, "–")
    return DIM, "⊘" if task.blocked_by else "○"


def doing(task: Task) -> Span:
    """What it does or waits for, in the colour of its sign."""
    return mark(task)[0], one_line(task.activity[:1000]) or standing(task)
