"""Home: what needs you, what is running and where you work, on every known machine."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from farhand_client.link.known import known_roads
from farhand_client.link.local import LocalRoad
from farhand_client.link.road import Road
from farhand_client.plain import literal
from farhand_client.tasks.words import needs_person
from farhand_client.tui.lines import ACCENT, ASKING, BAD, DIM, Line, cells, prose
from farhand_client.tui.marks import doing
from farhand_client.tui.places.atlas import Destination
from farhand_client.tui.places.machines import Watched
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.rows import Cell, age, as_row, columns, folder, project
from farhand_client.tui.places.scrolling import Choices
from farhand_client.tui.places.tour import Scene
from farhand_client.words import count, dollars
from farhand_proto.events_pb2 import STATE_RUNNING, Conversation, Event
from farhand_proto.library_pb2 import OverviewReply
from farhand_proto.version import VERSION
from farhand_proto.wire import as_text
from farhand_proto.work_pb2 import Task


class _Row(NamedTuple):
    # Unique on its machine.
    name: str
    machine: Watched
    # Newest first within its section.
    time: int
    text: Cell
    # None for the rows that only begin something.
    conversation: Conversation | None = None
    lead: Cell | None = None


class Home(Page):
    takes_text = True

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._stage, self._here, self._ending = scene.stage, scene.here, scene.ending
        self._attached = Watched(self._stage, scene.here.link.road, self._gather)
        self._attached.feed = scene.feed
        self._machines = [self._attached]
        self._choices = Choices[_Row](lambda row: (row.machine.road.key, row.name))
        self._gathered_for: list[tuple[str, str]] = []
        self._stage.spawn(partial(known_roads, scene.here.home), self._dial, self._stage.complain)
        self._gather()

    def news(self, events: Sequence[Event] | None) -> None:
        self._attached.news(events)

    def keys(self) -> list[Key]:
        row = self._choices.chosen
        if row is None:
            return self._choices.keys()
        where = f" in {project(row.conversation)}" if row.conversation else ""
        where += "" if row.machine is self._attached else f" on {row.machine.road.machine}"
        # The chat dials afresh, with the terminal free for a password.
        begin = "begin" if row.machine.overview or row.machine is self._attached else "connect"
        return [
            Key(("enter",), self._open, "enter", "open" if row.conversation else begin),
            Key((), tuple, "type", f"to begin a conversation{where}"),
            *self._choices.keys(),
        ]

    def typed(self, text: str) -> None:
        row = self._choices.chosen
        if row and text.strip():
            known = row.conversation and not row.conversation.scratch
            workspace = row.conversation.workspace if row.conversation and known else ""
            draft = as_text(text.lstrip(" "))
            self._stage.leave(Destination(self._road(row), "", workspace, draft=draft))

    pasted = typed

    def rows(self, width: int, height: int) -> list[Line]:
        if self._gathered_for != [machine.state for machine in self._machines]:
            self._gather()
        row = self._choices.chosen
        cause = row.machine.state[1] if row and row.name == "machine" else ""
        foot = prose(cause, DIM, width)[:3] if cause else []
        online = [machine for machine in self._machines if machine.overview]
        widest = max((cells(machine.road.machine) for machine in online), default=0)
        named = 0 if online == [self._attached] else min(widest, 24 if width >= 120 else 16)
        rows = self._choices.rows(height - len(foot), lambda row: [_draw(row, width - 2, named)])
        return rows + [()] * (height - len(rows) - len(foot)) + foot

    def _dial(self, roads: list[Road]) -> None:
        for road in roads:
            if road.key == self._attached.road.key:
                continue
            machine = Watched(self._stage, road, self._gather)
            self._machines.append(machine)
            self._ending.callback(machine.close)
            machine.dial()

    def _road(self, row: _Row) -> Road | None:
        if row.machine is self._attached:
            return None
        # The road that was watched starts no engine.
        local = isinstance(row.machine.road, LocalRoad)
        return LocalRoad(self._here.home) if local else row.machine.road

    def _open(self) -> None:
        if not (row := self._choices.chosen):
            return
        known = row.conversation or Conversation()
        if known.task and row.machine is self._attached:
            from farhand_client.tui.places.tasks.page import open_task

            open_task(self._scene, known.task)
        elif row.name.startswith("?") and not known.id and row.machine is self._attached:
            self._stage.say("That question is in no conversation. Alt+3 opens the inbox.")
        else:
            there = Destination(self._road(row), known.id, known.workspace, task=known.task)
            self._stage.leave(there)

    def _gather(self) -> None:
        self._gathered_for = [machine.state for machine in self._machines]
        # One engine may be known by two roads.
        engines: dict[object, Watched] = {}
        for machine in self._machines:
            engines.setdefault(
                machine.feed.epoch if machine.feed and machine.overview else machine, machine
            )
        views = [(each, each.overview) for each in engines.values() if each.overview]
        items: list[_Row | str] = [_Row("new", self._attached, 0, Cell("New conversation"))]
        for title, find in (("Needs you", _questions), ("Running", _running)):
            rows = sorted((row for view in views for row in find(*view)), key=lambda row: row.time)
            items += ["", title, *rows] if rows else []
        today = f" · {_today([view for _, view in views])}" if len(views) > 1 else ""
        items += ["", f"Machines{today}", *map(_machine, engines.values())]
        rows = sorted((row for view in views for row in _projects(*view)), key=lambda r: -r.time)
        self._choices.set(items + (["", "Projects", *rows] if rows else []))


def _questions(machine: Watched, overview: OverviewReply) -> Iterator[_Row]:
    active = {row.id: row for row in overview.active}
    for question in overview.questions:
        row = active.get(question.conversation) or Conversation(id=question.conversation)
        if question.task:
            row = as_row(machine.tasks.get(question.task) or Task(key=question.task))
        text = Cell(literal(question.text[:1000]), 0, ASKING)
        lead = Cell(question.task or project(row))
        yield _Row(f"? {question.id}", machine, question.asked, text, row, lead)
    for task in machine.tasks.values():
        if needs_person(task) and not task.question and task.status != Task.STATUS_PAUSED:
            yield _task(machine, task, task.updated)


def _running(machine: Watched, overview: OverviewReply) -> Iterator[_Row]:
    for row in overview.active:
        if row.state == STATE_RUNNING and not row.task:
            text = Cell(row.title, 0, ACCENT)
            yield _Row(f"> {row.id}", machine, row.updated, text, row, Cell(project(row)))
    for task in machine.tasks.values():
        if task.status == Task.STATUS_RUNNING:
            yield _task(machine, task, task.created)


def _task(machine: Watched, task: Task, time: int) -> _Row:
    style, words = doing(task)
    text = Cell(f"{task.title} · {words}", 0, style)
    return _Row(f"# {task.key}", machine, time, text, as_row(task), Cell(task.key))


def _projects(machine: Watched, overview: OverviewReply) -> Iterator[_Row]:
    for each in overview.projects:
        name = Cell("~" if each.path == overview.home else folder(each.path))
        text = Cell(each.newest.title, 0, DIM)
        yield _Row(f"/ {each.path}", machine, each.newest.updated, text, each.newest, name)


def _machine(machine: Watched) -> _Row:
    word, cause = machine.state
    if machine.overview:
        text = Cell(_today([machine.overview]), 0, DIM)
        if machine.version not in ("", VERSION):
            other = f"runs Farhand {machine.version}, and this client {VERSION}"
            text = Cell(f"{other} · {text.text}", 0, ASKING)
    else:
        style = BAD if word in ("offline", "refused") else DIM
        text = Cell(f"{word} · {cause}" if style == BAD else word, 0, style)
    return _Row("machine", machine, 0, text, None, Cell(machine.road.machine))


def _today(overviews: list[OverviewReply]) -> str:
    known = sum(each.today_usd for each in overviews)
    if not (unpriced := sum(each.today_unpriced_calls for each in overviews)):
        return f"{dollars(known)} today"
    unknown = f"{count(unpriced, 'call')} of unknown cost"
    return f"{dollars(known)} today, and {unknown}" if known else f"{unknown} today"


def _draw(row: _Row, width: int, named: int) -> Line:
    """`named` is the width of the machine's column; 0 for none."""
    shown = [row.lead._replace(width=24 if width >= 118 else 18)] if row.lead else []
    shown.append(row.text)
    if row.conversation:
        shown += [Cell(row.machine.road.machine, named, DIM)] if named else []
        shown.append(Cell(age(row.time), -4, DIM))
    return columns(width, *shown)


make = Home
