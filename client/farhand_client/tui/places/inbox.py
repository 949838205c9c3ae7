"""The inbox: the questions that wait, and the results that wait for a review."""

from collections.abc import Sequence
from functools import partial

from farhand_client.plain import literal, one_line
from farhand_client.questions import open_questions
from farhand_client.tui import underway
from farhand_client.tui.lines import ASKING, DIM, Line, prose
from farhand_client.tui.places.atlas import Destination
from farhand_client.tui.places.live import Loaded, touches
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.question import Reading
from farhand_client.tui.places.rows import INDENT, Cell, age, as_row, columns, project
from farhand_client.tui.places.scrolling import Choices
from farhand_client.tui.places.tasks.page import open_task
from farhand_client.tui.places.tour import Scene
from farhand_proto.engine_pb2 import StatusRequest
from farhand_proto.events_pb2 import Conversation, Event, Question
from farhand_proto.library_pb2 import OverviewRequest
from farhand_proto.roles_pb2 import ROLE_APPROVE

_Waiting = tuple[Question, Conversation]


class Inbox(Page):
    def __init__(self, scene: Scene) -> None:
        self._scene, self._stage, self._link = scene, scene.stage, scene.here.link
        self._choices = Choices[_Waiting](lambda waiting: waiting[0].id)
        self._waiting = Loaded(self._stage, self._load, self._loaded)
        self._may_answer = False
        self._reading: Reading | None = None

    def news(self, events: Sequence[Event] | None) -> None:
        if touches(events, "question_asked", "question_closed", "device_activity"):
            self._waiting.refresh()

    def keys(self) -> list[Key]:
        chosen = self._choices.chosen
        if chosen is None:
            return []
        return [
            Key(("enter",), partial(self._read, *chosen), "enter", "read"),
            *_open_keys(self._scene, *chosen),
            *self._choices.keys(),
        ]

    def rows(self, width: int, height: int) -> list[Line]:
        def draw(waiting: _Waiting) -> list[Line]:
            question, row = waiting
            text = Cell(literal(question.text[:1000]), 0, ASKING)
            return [
                columns(width - 2, text, Cell(age(question.asked), -4, DIM)),
                ((DIM, f"  {_about(question, row)}"),),
            ]

        return (
            self._waiting.instead(width)
            or self._choices.rows(height, draw, tall=2)
            or prose("Nothing waits for you.", DIM, width, INDENT)
        )

    def _load(self) -> list[_Waiting]:
        questions = open_questions(self._link)
        if not questions:
            return []
        # Known before any question is shown, so that none offers an answer that would be refused.
        role = self._link.call(lambda api: api.engine.Status(StatusRequest())).role
        self._may_answer = role >= ROLE_APPROVE
        overview = self._link.call(lambda api: api.library.Overview(OverviewRequest()))
        rows = {row.id: row for row in overview.active}
        tasks = underway.fetch(self._link) if any(each.task for each in questions) else []
        rows |= {task.key: as_row(task) for task in tasks}
        return [
            (q, rows.get(q.task or q.conversation) or Conversation(id=q.conversation))
            for q in questions
        ]

    def _loaded(self, waiting: list[_Waiting]) -> None:
        self._choices.set(waiting)
        if self._reading:
            self._reading.check([question for question, _ in waiting])

    def _read(self, question: Question, row: Conversation) -> None:
        about, ways_on = _about(question, row), _open_keys(self._scene, question, row)
        self._reading = Reading(self._stage, question, about, self._may_answer, ways_on)
        self._stage.open(self._reading)


def _about(question: Question, row: Conversation) -> str:
    return one_line(
        " · ".join(filter(None, [question.kind, question.task, project(row), row.title]))
    )


def _open_keys(scene: Scene, question: Question, row: Conversation) -> list[Key]:
    if question.task:
        does = "review it on its page" if question.kind == "result" else "open its task"
        return [Key(("o",), partial(_open_task, scene, question.task), "o", does, deliberate=True)]
    if not question.conversation:
        return []
    there = Destination(conversation=row.id, workspace=row.workspace)
    leave = partial(scene.stage.leave, there)
    return [Key(("o",), leave, "o", "open its conversation", deliberate=True)]


def _open_task(scene: Scene, key: str) -> None:
    # The question's own page would take the task's with it when it is answered.
    for reading in scene.stage.pages[1:2]:
        scene.stage.close(reading)
    open_task(scene, key)


make = Inbox
