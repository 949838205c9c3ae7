"""What a project's tasks came to, newest first."""

from collections.abc import Sequence
from functools import partial

from farhand_client.tasks.words import OUTCOMES, cost, meter
from farhand_client.tui.lines import BLANK, BOLD, DIM, Line, prose
from farhand_client.tui.marks import mark
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.rows import INDENT, Cell, age, folder
from farhand_client.tui.places.scrolling import Choices
from farhand_client.tui.places.tasks.lanes import task_row
from farhand_client.tui.places.tasks.page import open_task
from farhand_client.tui.places.tasks.roster import Roster
from farhand_client.tui.places.tour import Scene
from farhand_proto.events_pb2 import Event
from farhand_proto.work_pb2 import Task

_ENDED = (Task.STATE_DONE, Task.STATE_CANCELLED)


class History(Page):
    def __init__(self, scene: Scene) -> None:
        self._scene, self._stage = scene, scene.stage
        self._roster = Roster(scene, self._gather)
        self._choices = Choices[Task](lambda task: task.key)
        self._keys_wide = 0

    def news(self, events: Sequence[Event] | None) -> None:
        self._roster.news(events)

    def keys(self) -> list[Key]:
        keys = self._choices.keys(self._read_on)
        if task := self._choices.chosen:
            keys.append(Key(("enter",), partial(open_task, self._scene, task.key), "enter", "open"))
        back = Key(("escape", "c-c"), partial(self._stage.close, self), "esc", "back")
        return keys if self._stage.pages[0] is self else [*keys, back]

    def rows(self, width: int, height: int) -> list[Line]:
        roster = self._roster
        if instead := roster.first.instead(width):
            return instead
        done, cancelled = map(roster.count, _ENDED)
        sums = f" · {done:,} done · {cancelled:,} cancelled"
        head: list[Line] = [
            ((BOLD, f"History of {folder(roster.board.project)}"), (DIM, sums)),
            BLANK,
        ]
        if not (task := self._choices.chosen):
            return head + prose("No task has ended yet.", DIM, width, INDENT)
        facts = [task.activity, task.milestone, task.approach, meter(task)]
        foot = [BLANK, *prose(" · ".join(filter(None, facts)), DIM, width)[:2]]
        room = height - len(head) - len(foot)
        rows = self._choices.rows(room, partial(self._row, width - 2))
        return [*head, *rows, *[BLANK] * (room - len(rows)), *foot]

    def _row(self, width: int, task: Task) -> list[Line]:
        outcome = Cell(
            OUTCOMES.get(task.outcome, "Cancelled"), 25 if width > 100 else 18, mark(task)[0]
        )
        wide = [Cell(task.commit[:8], 8, DIM), Cell(cost(task.used), -12, DIM)] * (width > 100)
        when = Cell(age(task.updated), -4, DIM)
        return [task_row(task, width, self._keys_wide, "", outcome, *wide, when)]

    def _gather(self) -> None:
        roster = self._roster
        edge = min(map(roster.whole_to, _ENDED))
        tasks = [task for state in _ENDED for task in roster.column(state) if task.rank <= edge]
        self._keys_wide = max((len(task.key) for task in tasks), default=0)
        self._choices.set(sorted(tasks, key=lambda task: task.rank))

    def _read_on(self) -> None:
        if task := self._choices.chosen:
            self._roster.read_on(min(_ENDED, key=self._roster.whole_to), task.rank)
