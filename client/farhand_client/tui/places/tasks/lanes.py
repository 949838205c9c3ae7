"""Draws the board's columns: side by side as cards, or in a narrow window one under another."""

from collections.abc import Sequence
from itertools import zip_longest

from farhand_client.plain import one_line
from farhand_client.tasks.words import COLUMNS, standing
from farhand_client.tui.lines import ACCENT, BLANK, BOLD, DIM, GOOD, Line, clip, width_of, wrap
from farhand_client.tui.marks import mark
from farhand_client.tui.places.rows import INDENT, Cell, columns
from farhand_client.tui.places.scrolling import CURSOR, Choices
from farhand_proto.tasks_pb2 import Milestone
from farhand_proto.work_pb2 import Task

WIDE = 108
_CARD_ROWS = 4
_BAR = 6
_CARRIED = (f"{BOLD} reverse {ACCENT}", "↕ ")


class Lane:
    """One column, and its own cursor."""

    def __init__(self, state: "Task.State.ValueType") -> None:
        self.state = state
        self.tasks: Sequence[Task] = ()
        self.count = 0
        self.choices = Choices[Task](lambda task: task.key)
        self._top = 0

    def show(self, tasks: Sequence[Task], count: int) -> None:
        self.tasks, self.count = tasks, count
        self.choices.set(tasks)

    def window(self, fit: int) -> tuple[Sequence[Task], int]:
        """The tasks in view, and how many are below them."""
        at = self.choices.at
        self._top = max(0, at - fit + 1, min(self._top, at, len(self.tasks) - fit))
        return self.tasks[self._top : self._top + fit], max(0, self.count - self._top - fit)

    def title(self, *, lit: bool) -> Line:
        style = f"{BOLD} {ACCENT}" if lit else BOLD
        return (style, COLUMNS[self.state]), (DIM, f" {self.count:,}")


def side_by_side(
    lanes: list[Lane], lit: Lane, carrying: bool, width: int, height: int
) -> list[Line]:
    each = (width + 2) // len(lanes) - 2
    drawn: list[list[Line]] = []
    for lane in lanes:
        rule = (ACCENT, "━" * each) if lane is lit else (DIM, "─" * each)
        rows = [lane.title(lit=lane is lit), (rule,)]
        tasks, below = lane.window(max(1, (height - 2) // _CARD_ROWS))
        for task in tasks:
            chosen = lane is lit and task is lane.choices.chosen
            rows += [*_card(task, each, _cursor(chosen, carrying)), BLANK]
        if below:
            rows[-1] = ((DIM, f"  ↓ {below:,} more"),)
        drawn.append(rows)
    return [
        tuple(span for part in row for span in _padded(clip(part or BLANK, each), each + 2))[:-1]
        for row in zip_longest(*drawn)
    ]


def stacked(lanes: list[Lane], lit: Lane, carrying: bool, width: int, height: int) -> list[Line]:
    # Every column gets two rows if it can, the one with the cursor what it needs, then the others.
    shares = dict.fromkeys(lanes, 0)
    room = height - len(lanes)
    others = [lane for lane in reversed(lanes) if lane is not lit]
    turns = [lit, *[lit, *others] * 2, *[lit] * height, *others * height]
    for lane in turns:
        if shares[lane] < len(lane.tasks) and (room > 0 or (lane is lit and not shares[lit])):
            shares[lane], room = shares[lane] + 1, room - 1
    keys = max(
        (len(task.key) for lane in lanes for task in lane.window(shares[lane] or 1)[0]), default=0
    )
    rows: list[Line] = []
    for lane in lanes:
        tasks, below = lane.window(shares[lane]) if shares[lane] else ((), lane.count)
        rows += [BLANK] * (room >= len(lanes))
        title, more = lane.title(lit=lane is lit), f" ↓ {below:,} more" * bool(below)
        rule = ("━" if lane is lit else "─") * (width - width_of(title) - len(more) - 1)
        rows.append((*title, (ACCENT if lane is lit else DIM, f" {rule}"), (DIM, more)))
        for task in tasks:
            chosen = lane is lit and task is lane.choices.chosen
            rows.append(
                (*_cursor(chosen, carrying), *task_row(task, width - 2, keys, BOLD * chosen))
            )
    return rows if room >= 0 else rows[min(-room, lanes.index(lit)) :]


def task_row(task: Task, width: int, keys: int, style: str = "", *more: Cell) -> Line:
    """`keys` is the width of the longest key."""
    colour, sign = mark(task)
    note = " · ".join(filter(None, [standing(task), task.milestone]))
    last = more or (Cell(note, -min(len(note), width // 3), colour),) * bool(note)
    lead = ((colour, f"{sign} "), (style or DIM, task.key.ljust(keys + 2)))
    return (*lead, *columns(width - width_of(lead), Cell(task.title, 0, style), *last))


def progress(milestone: Milestone) -> Line:
    done = _BAR * milestone.done // max(1, milestone.tasks)
    count = f" {milestone.done}/{milestone.tasks}"
    return (
        ("", f"{one_line(milestone.name)} "),
        (GOOD, "█" * done),
        (DIM, "░" * (_BAR - done) + count),
    )


def _cursor(chosen: bool, carrying: bool) -> Line:
    return (_CARRIED if carrying else CURSOR,) if chosen else INDENT


def _card(task: Task, width: int, cursor: Line) -> list[Line]:
    colour, sign = mark(task)
    style = BOLD * (cursor != INDENT)
    note = standing(task) or one_line(task.milestone)
    head = (*cursor, (colour, f"{sign} "), (style or DIM, task.key), (colour, f" {note}"))
    first, *rest = wrap([(style, one_line(task.title))], width - 2)
    second = " ".join("".join(text for _, text in row) for row in rest)
    return [head, (*INDENT, *first), (*INDENT, (style, second))]


def _padded(row: Line, width: int) -> Line:
    return (*row, ("", " " * (width - width_of(row))))
