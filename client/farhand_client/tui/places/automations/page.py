"""An automation's page: all that a review approves, and its history."""

from collections.abc import Sequence
from functools import partial

from farhand_client.automations import words
from farhand_client.automations.reading import detail_of
from farhand_client.plain import literal
from farhand_client.tui.lines import ACCENT, ASKING, BAD, BLANK, BOLD, DIM, Line, prose, wrap
from farhand_client.tui.marks import mark
from farhand_client.tui.places.automations.switches import Switches
from farhand_client.tui.places.live import Loaded, touches
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.rows import INDENT, Cell, age, columns
from farhand_client.tui.places.scrolling import Choices, Reader
from farhand_client.tui.places.tasks.acts import letter
from farhand_client.tui.places.tasks.page import open_task
from farhand_client.tui.places.tour import Scene
from farhand_proto import automations_pb2 as pb
from farhand_proto.automations_pb2 import Automation, AutomationRun
from farhand_proto.events_pb2 import Event

_MOST_HISTORY = 200
_LABEL = 12
_STYLES = {Automation.STATE_ENABLED: ACCENT, Automation.STATE_UNREVIEWED: ASKING}


class AutomationPage(Page):
    takes_arrows = True

    def __init__(self, scene: Scene, name: str, *, on_history: bool = False) -> None:
        self._scene, self._stage, self._name = scene, scene.stage, name
        self._switches = Switches(scene)
        self._runs, self._reader = Choices[AutomationRun](lambda run: run.number), Reader()
        load = partial(detail_of, scene.here.link, name, _MOST_HISTORY)
        self._detail = Loaded(self._stage, load, lambda detail: self._runs.set(detail.history))
        self._on_history = on_history

    def news(self, events: Sequence[Event] | None) -> None:
        self._switches.role.news(events)
        if is_news(events):
            self._detail.refresh()

    def keys(self) -> list[Key]:
        back = Key(("escape", "c-c"), partial(self._stage.close, self), "esc", "back")
        if not self._detail.value or self._detail.failure:
            return [back]
        row, run = self._detail.value.automation, self._runs.chosen
        keys = self._switches.keys(row)
        if self._on_history and run and run.task.key:
            see = partial(open_task, self._scene, run.task.key)
            keys.insert(0, Key(("enter",), see, "enter", f"open {run.task.key}"))
        may_review = self._switches.role.may_control and not self._on_history
        if may_review and row.state == Automation.STATE_UNREVIEWED:
            keys.insert(0, letter("a", "approve", self._switches.review, row))
        other = "what it does" if self._on_history else "history"
        keys.append(Key(("tab", "s-tab", "left", "right"), self._turn, "tab", other))
        return [*keys, *(self._runs if self._on_history else self._reader).keys(), back]

    def rows(self, width: int, height: int) -> list[Line]:
        if not (detail := self._detail.value) or self._detail.failure:
            return self._detail.instead(width)
        row = detail.automation
        head = [columns(width, Cell(f"{row.id} · {row.name}", 0, BOLD), state_cell(row)), BLANK]
        if not self._on_history:
            return head + self._reader.rows(height - len(head), _facts(detail, width))
        head += [*prose(words.runs(row), DIM, width), BLANK]
        if not (run := self._runs.chosen):
            return head + prose("It has not run yet.", DIM, width, INDENT)
        foot = [BLANK, *prose(f"{words.local(run.time)} · {run.text}", DIM, width)[:4]]
        room = height - len(head) - len(foot)
        return [*head, *self._runs.rows(room, partial(_run_row, width - 2)), *foot]

    def _turn(self) -> None:
        self._on_history = not self._on_history


def is_news(events: Sequence[Event] | None) -> bool:
    return touches(events, "automations") or any(e.task_changed.automation for e in events or ())


def state_cell(row: Automation) -> Cell:
    return Cell(words.state(row), 10, BAD if row.problem else _STYLES.get(row.state, DIM))


def _facts(detail: pb.AutomationDetail, width: int) -> list[Line]:
    margin: Line = (("", " " * _LABEL),)
    return [
        row
        for name, text in words.facts(detail)
        for at, line in enumerate(literal(text).split("\n"))
        for row in wrap(
            [(BAD if name in ("Problem", "Yolo") else "", line)],
            width,
            margin if at else ((DIM, name.ljust(_LABEL)),),
            margin,
        )
    ]


def _run_row(width: int, run: AutomationRun) -> list[Line]:
    style = mark(run.task)[0] if run.task.key else BAD if run.state == run.STATE_REFUSED else DIM
    cells = Cell(run.task.key, 10), Cell(words.outcome(run), 20, style), Cell(run.text)
    return [columns(width, *cells, Cell(age(run.time), -4, DIM))]
