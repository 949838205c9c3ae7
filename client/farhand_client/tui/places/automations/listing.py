"""Every automation of the machine, by project, with its next run."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from farhand_client.automations import words
from farhand_client.automations.reading import rows_of
from farhand_client.tui.lines import BAD, BLANK, DIM, Line, prose
from farhand_client.tui.places.automations.page import AutomationPage, is_news, state_cell
from farhand_client.tui.places.automations.switches import Switches
from farhand_client.tui.places.live import Loaded
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.rows import INDENT, Cell, columns, folder
from farhand_client.tui.places.scrolling import Choices
from farhand_client.tui.places.tasks.acts import letter
from farhand_client.tui.places.tour import Scene
from farhand_proto.automations_pb2 import Automation
from farhand_proto.events_pb2 import Event

_NONE = 'There are no automations. On a task\'s page, "u" makes one, and so does /automate GOAL.'


class Listing(Page):
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._switches = Switches(scene)
        self._choices = Choices[Automation](lambda row: row.id)
        self._rows = Loaded(scene.stage, partial(rows_of, scene.here.link, None), self._show)

    def news(self, events: Sequence[Event] | None) -> None:
        self._switches.role.news(events)
        if is_news(events):
            self._rows.refresh()

    def keys(self) -> list[Key]:
        if not (row := self._choices.chosen):
            return []
        does = "review" if row.state == Automation.STATE_UNREVIEWED else "open"
        return [
            Key(("enter",), partial(self._open, row, False), "enter", does),
            letter("h", "history", self._open, row, True),
            *self._switches.keys(row),
            *self._choices.keys(),
        ]

    def rows(self, width: int, height: int) -> list[Line]:
        if self._rows.value is None or self._rows.failure:
            return self._rows.instead(width)
        if not (row := self._choices.chosen):
            return prose(_NONE, DIM, width, INDENT)
        about = f"{row.id} · {words.whole_trigger(row.trigger)}".replace("\n", " · ")
        foot = [BLANK, *prose(about, DIM, width)[:2], *prose(words.runs(row), DIM, width)]
        foot += prose(row.problem, BAD, width)[:3] if row.problem else []
        return [*self._choices.rows(height - len(foot), partial(_row, width - 2)), *foot]

    def _show(self, rows: list[Automation]) -> None:
        here = self._scene.here.place.workspace
        items: list[Automation | str] = []
        ordered = sorted(rows, key=lambda row: row.project != here)
        for project, its in groupby(ordered, lambda row: row.project):
            items += ["", f"{folder(project)} {project}", *its]
        self._choices.set(items[1:])

    def _open(self, row: Automation, on_history: bool) -> None:
        self._scene.open(AutomationPage(self._scene, row.id, on_history=on_history))


def _row(width: int, row: Automation) -> list[Line]:
    trigger = [Cell(words.brief_trigger(row.trigger), 26, DIM)] * (width >= 90)
    cells = Cell(words.next_run(row), 17), *trigger, Cell(f"{row.finished}/{row.started}", -7, DIM)
    return [columns(width, Cell(row.name), state_cell(row), *cells)]
