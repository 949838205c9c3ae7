"""A task's page: a pinned head, its feed, result, team and brief, and what can be done to it."""

from collections.abc import Sequence
from functools import partial

from farhand_client.plain import literal, one_line
from farhand_client.tasks.words import COLUMNS, has_ended, meter, seconds_used
from farhand_client.tui.lines import ACCENT, ASKING, BOLD, DIM, Line, Span, clip, width_of, wrap
from farhand_client.tui.marks import doing, mark
from farhand_client.tui.places.automating import automate
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.question import Reading
from farhand_client.tui.places.rows import INDENT, Cell, columns
from farhand_client.tui.places.scrolling import Blocks
from farhand_client.tui.places.tasks.acts import Acts, letter
from farhand_client.tui.places.tasks.approving import Deciding
from farhand_client.tui.places.tasks.remarks import Remarks
from farhand_client.tui.places.tasks.review import Review
from farhand_client.tui.places.tasks.sections import Entry, Sections
from farhand_client.tui.places.tasks.story import Story
from farhand_client.tui.places.tour import Scene
from farhand_proto.events_pb2 import Event, Question
from farhand_proto.tasks_pb2 import TaskResult
from farhand_proto.work_pb2 import Task

_TABS = ("Feed", "Result", "Team", "Brief")
_MOST_ACTIVITY_ROWS = 4


class TaskPage(Page):
    takes_arrows = True

    def __init__(self, scene: Scene, key: str) -> None:
        self._scene, self._stage = scene, scene.stage
        self._reading: Reading | None = None
        self._story = Story(scene, key, self._asked)
        self._sections = Sections(self._story)
        self._acts = Acts(scene)
        self._scrolls = {tab: Blocks(from_end=tab == "Feed") for tab in _TABS}
        self._deciding = Deciding(scene, self._story, self._to_the_news)
        self._tab = "Feed"
        self._entries: list[Entry] = []
        self._remarks: dict[tuple[int, str], Remarks] = {}

    def news(self, events: Sequence[Event] | None) -> None:
        self._story.news(events)
        self._acts.news(events)

    def closed(self) -> None:
        self._story.close()

    def keys(self) -> list[Key]:
        back = Key(("escape", "c-c"), partial(self._stage.close, self), "esc", "back")
        keys = self._keys() if self._story.loaded.value else []
        return keys if self._stage.pages[0] is self else [*keys, back]

    def rows(self, width: int, height: int) -> list[Line]:
        story = self._story
        if story.loaded.value is None:
            return story.loaded.instead(width)
        head = self._head(width)
        if self._tab == "Feed" and not story.is_whole:
            return [*head, ((DIM, "Loading…"),)]
        self._entries = self._sections.draw(self._tab, width - 2)
        blocks = [(entry.name, entry.rows) for entry in self._entries]
        if blocks and blocks[-1][1][-1:] == [()]:
            blocks[-1] = blocks[-1][0], blocks[-1][1][:-1]
        return [*head, *self._scrolls[self._tab].rows(height - len(head), blocks)]

    def _keys(self) -> list[Key]:
        story, acts, scroll = self._story, self._acts, self._scrolls[self._tab]
        task, result = story.task, story.detail.result
        chosen = next((e for e in self._entries if e.name == scroll.chosen), Entry(None, []))
        keys: list[Key] = []
        if question := self._question():
            keys.append(letter("q", "answer" if acts.may_approve else "read", self._read, question))
        if chosen.folds:
            is_open = chosen.name in self._sections.unfolded
            does = "fold" if is_open else "unfold"
            keys.append(Key(("enter",), partial(self._fold, chosen), "enter", does))
            if is_open and chosen.work:
                does = "less" if self._sections.in_full else "in full"
                keys.append(Key(("c-o",), self._in_full, "ctrl+o", does))
        elif chosen.result:
            does = f"diff {chosen.result}"
            keys.append(Key(("enter",), partial(self._review, chosen.result), "enter", does))
        if task.result or task.worktree:
            keys.append(letter("d", "diff", self._review, 0))
        if acts.may_approve:
            keys += self._deciding.keys(result, self._remarks_on(result))
        seat = chosen.seat if self._tab == "Team" and len(story.detail.seats) > 1 else ""
        if acts.may_control and not has_ended(task) and task.state != Task.STATE_IN_REVIEW:
            model = next((each.model for each in story.detail.seats if each.seat == seat), "")
            keys.append(letter("g", f"steer {seat}".strip(), acts.steer, task, seat))
            keys.append(letter("m", "model", acts.change_model, task, seat, model))
            keys.append(letter("+", "give more", acts.give_more, task))
        keys += acts.keys(task)
        if acts.may_control and not task.automation:
            keys.append(letter("u", "automate this", automate, self._scene, task))
        if acts.may_approve:
            about = chosen.result or task.result
            keys.append(letter("c", "comment", acts.comment, task, about, False))
            keys += [letter("t", "test note", acts.comment, task, about, True)] * bool(about)
        keys.append(Key(("right", "tab"), partial(self._turn, 1), "←→", "tabs"))
        return [*keys, Key(("left", "s-tab"), partial(self._turn, -1)), *scroll.keys()]

    def _head(self, width: int) -> list[Line]:
        task = self._story.task
        colour = mark(task)[0]
        column = COLUMNS.get(task.state, "")
        title = Cell(f"{task.key} · {task.title}", 0, BOLD)
        rows = [columns(width, title, Cell(column, -len(column) or 1, colour))]
        rows += self._pinned(task, width)
        if task.running_since:
            self._stage.redraw(after=1 - seconds_used(task) % 1)
        tabs: list[Span] = []
        for tab in _TABS:
            lit = tab == self._tab
            name = f"Result {task.result}" if tab == "Result" and task.result else tab
            rule = (DIM, "─")
            tabs += [rule, (f"{BOLD} reverse {ACCENT}" if lit else "", f" {name} "), rule]
        return [*rows, (*tabs, (DIM, "─" * (width - width_of(tabs))))]

    def _pinned(self, task: Task, width: int) -> list[Line]:
        """What it does or waits for, and at the right its time, cost and calls."""
        colour, sign = mark(task)
        lead, used = ((colour, f"{sign} "),), meter(task)
        words = doing(task)[1] or "It has not begun."
        if question := self._question():
            words, colour = one_line(literal(question.text[:1000])), f"{BOLD} {ASKING}"
        elif task.status == Task.STATUS_RUNNING:
            words = " · ".join(filter(None, [words, *(w.doing for w in self._story.at_work())]))
        # What changes by the second keeps to one row, so that the page below it stands still.
        if question or task.status == Task.STATUS_RUNNING:
            rows = [clip((*lead, (colour, words)), max(8, width - len(used) - 2))]
        else:
            rows = wrap([(colour, words)], width, lead, INDENT)[:_MOST_ACTIVITY_ROWS]
        if used and width_of(rows[-1]) + len(used) + 2 > width:
            rows.append(())
        return [*rows[:-1], (*rows[-1], (DIM, used.rjust(width - width_of(rows[-1]))))]

    def _question(self) -> Question | None:
        """A result has keys of its own, which name its hash."""
        return next((each for each in self._story.questions if each.kind != "result"), None)

    def _remarks_on(self, result: TaskResult) -> Remarks:
        if (name := (result.number, result.hash)) not in self._remarks:
            self._remarks[name] = Remarks(self._scene.here, self._story.task.key, result)
        return self._remarks[name]

    def _turn(self, step: int) -> None:
        self._tab = _TABS[(_TABS.index(self._tab) + step) % len(_TABS)]

    def _to_the_news(self) -> None:
        self._tab = "Feed"
        self._scrolls["Feed"].to_end()

    def _fold(self, entry: Entry) -> None:
        self._sections.unfolded ^= {entry.name}
        self._scrolls[self._tab].hold()
        if entry.work:
            entry.work.follow(self._story.epoch)

    def _in_full(self) -> None:
        self._sections.in_full = not self._sections.in_full

    def _review(self, number: int) -> None:
        self._stage.open(Review(self._scene, self._story, self._acts, self._remarks_on, number))

    def _asked(self, waiting: list[Question]) -> None:
        if self._reading:
            self._reading.check(waiting)

    def _read(self, question: Question) -> None:
        about = one_line(f"{question.kind} · {question.task} · {self._story.task.title}")
        self._reading = Reading(self._stage, question, about, self._acts.may_approve)
        self._stage.open(self._reading)


def open_task(scene: Scene, key: str) -> None:
    scene.open(TaskPage(scene, key))
