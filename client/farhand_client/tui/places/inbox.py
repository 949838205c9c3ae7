"""The inbox: the questions that wait, and reading one whole before answering it."""

from collections.abc import Sequence
from functools import partial

from farhand_client.plain import literal, one_line
from farhand_client.questions import open_questions, send_answer
from farhand_client.tui.entries import question_body
from farhand_client.tui.lines import ASKING, BLANK, BOLD, DIM, Line, prose, wrap
from farhand_client.tui.places.atlas import Destination
from farhand_client.tui.places.live import Loaded, touches
from farhand_client.tui.places.page import Field, Key, Page
from farhand_client.tui.places.rows import INDENT, Cell, age, columns, project
from farhand_client.tui.places.scrolling import Choices, Reader
from farhand_client.tui.places.stage import Stage
from farhand_client.tui.places.tour import Scene
from farhand_proto.engine_pb2 import StatusRequest
from farhand_proto.events_pb2 import Conversation, Event, Question
from farhand_proto.inbox_pb2 import AnswerRequest
from farhand_proto.library_pb2 import OverviewRequest
from farhand_proto.roles_pb2 import ROLE_APPROVE
from farhand_proto.wire import new_id

_Waiting = tuple[Question, Conversation]

_LABELS = {"allow": "allow once"}
# Stands among the choices for the person's own words.
_WORDS = "\0words"


class Inbox(Page):
    def __init__(self, scene: Scene) -> None:
        self._stage, self._link = scene.stage, scene.here.link
        self._choices = Choices[_Waiting](lambda waiting: waiting[0].id)
        self._waiting = Loaded(self._stage, self._load, self._loaded)
        self._may_answer = False
        self._reading: _Reading | None = None

    def news(self, events: Sequence[Event] | None) -> None:
        if touches(events, "question_asked", "question_closed", "device_activity"):
            self._waiting.refresh()

    def keys(self) -> list[Key]:
        chosen = self._choices.chosen
        if chosen is None:
            return []
        return [
            Key(("enter",), partial(self._read, *chosen), "enter", "read"),
            _open_key(self._stage, chosen[1]),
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
        return [(q, rows.get(q.conversation) or Conversation(id=q.conversation)) for q in questions]

    def _loaded(self, waiting: list[_Waiting]) -> None:
        self._choices.set(waiting)
        # It was closed while the link was cut.
        if self._reading and all(each.id != self._reading.question.id for each, _ in waiting):
            self._reading.end("That question has been closed.")

    def _read(self, question: Question, row: Conversation) -> None:
        self._reading = _Reading(self._stage, question, row, self._may_answer)
        self._stage.open(self._reading)


class _Reading(Page):
    """No answer is chosen at first, so that Enter pressed twice allows nothing."""

    def __init__(
        self,
        stage: Stage[Destination | None],
        question: Question,
        row: Conversation,
        may_answer: bool,
    ) -> None:
        self._stage = stage
        self.question, self._row = question, row
        self._reader = Reader()
        self._body: tuple[int, list[Line]] = (0, [])
        self._asks = question.kind == "ask"
        takes_words = self._asks or "deny" in question.choices
        self._options = [*question.choices, *[_WORDS] * takes_words] if may_answer else []
        self._picked = ""
        self._words = Field(placeholder="your answer" if self._asks else "what to do instead")
        if self._options == [_WORDS]:
            self._picked, self.field = _WORDS, self._words

    def news(self, events: Sequence[Event] | None) -> None:
        for closed in (event.question_closed for event in events or ()):
            if closed.id == self.question.id:
                choice = _LABELS.get(closed.choice, closed.choice)
                answered = f'{one_line(closed.device)} answered "{one_line(choice[:200])}".'
                self.end(answered if closed.choice else "The question was withdrawn.")

    def end(self, sentence: str) -> None:
        if self in self._stage.pages:
            self._stage.close(self)
            self._stage.say(sentence)

    def keys(self) -> list[Key]:
        keys: list[Key] = []
        if self._picked and (self.field is None or self.field.text):
            keys.append(Key(("enter",), self._answer, "enter", "answer", deliberate=True))
        if len(self._options) > 1:
            keys.append(Key(("tab",), partial(self._step, 1), "tab", "choose an answer", True))
            keys.append(Key(("s-tab",), partial(self._step, -1), deliberate=True))
        if self.field is None:
            keys.append(_open_key(self._stage, self._row))
            for number, option in enumerate(self._options[:9], 1):
                keys.append(Key((str(number),), partial(self._pick, option), deliberate=True))
        back = Key(("escape", "c-c"), partial(self._stage.close, self), "esc", "back")
        return [*keys, *self._reader.keys(), back]

    def rows(self, width: int, height: int) -> list[Line]:
        if self._body[0] != width:
            self._body = width, question_body(self.question, width)
        head = [((DIM, _about(self.question, self._row)),), BLANK]
        answers = self._answers(width)
        # However many and long the answers are, the question keeps half of the screen.
        most = max(2, height // 2)
        at = max((n for n, row in enumerate(answers) if row[0][1].startswith("▸")), default=0)
        foot = [BLANK, *answers[max(0, min(at, len(answers) - most)) :][:most]]
        foot += [self.field.row()] if self.field else []
        return [*head, *self._reader.rows(height - len(head) - len(foot), self._body[1]), *foot]

    def _answers(self, width: int) -> list[Line]:
        if not self._options:
            return prose("This device may watch, but not answer.", DIM, width)
        rows: list[Line] = []
        for number, option in enumerate(self._options, 1):
            label = option if self._asks else _LABELS.get(option, option)
            if option == _WORDS:
                label = "answer in your own words" if self._asks else "deny, and say why"
            style = f"{BOLD} {ASKING}" if option == self._picked else ""
            first = ((style, "▸ " if style else "  "), (DIM, f"{number} "))
            rows += wrap([(style, literal(label))], width, first, (("", "    "),))
        return rows

    def _step(self, step: int) -> None:
        at = self._options.index(self._picked) + step if self._picked else min(0, step)
        self._pick(self._options[at % len(self._options)])

    def _pick(self, option: str) -> None:
        self._picked, self.field = option, self._words if option == _WORDS else None
        self._stage.focus()

    def _answer(self) -> None:
        request = AnswerRequest(command_id=new_id(), question=self.question.id, choice=self._picked)
        if self.field and self._asks:
            request.choice = self.field.text
        elif self.field:
            request.choice, request.words = "deny", self.field.text
        # The journal then tells who answered, which ends this page.
        self._stage.do("Answering…", partial(send_answer, request), bool)


def _about(question: Question, row: Conversation) -> str:
    return one_line(" · ".join(filter(None, [question.kind, project(row), row.title])))


def _open_key(stage: Stage[Destination | None], row: Conversation) -> Key:
    there = Destination(conversation=row.id, workspace=row.workspace)
    return Key(("o",), partial(stage.leave, there), "o", "open its conversation", deliberate=True)


make = Inbox
