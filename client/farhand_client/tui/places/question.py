"""Reading a question whole, and answering it."""

from collections.abc import Sequence
from functools import partial

from farhand_client.plain import literal, one_line
from farhand_client.questions import send_answer
from farhand_client.tui.entries import question_body
from farhand_client.tui.lines import ASKING, BLANK, BOLD, DIM, Line, prose, wrap
from farhand_client.tui.places.atlas import Destination
from farhand_client.tui.places.page import Field, Key, Page
from farhand_client.tui.places.scrolling import Reader
from farhand_client.tui.places.stage import Stage
from farhand_proto.events_pb2 import Event, Question
from farhand_proto.inbox_pb2 import AnswerRequest
from farhand_proto.wire import new_id

_LABELS = {"allow": "allow once", "request-changes": "request changes"}
# Stands among the choices for the person's own words.
_WORDS = "\0words"


class Reading(Page):
    """No answer is chosen at first, so that Enter pressed twice allows nothing."""

    def __init__(
        self,
        stage: Stage[Destination | None],
        question: Question,
        about: str,
        may_answer: bool,
        ways_on: Sequence[Key] = (),
    ) -> None:
        self._stage = stage
        self._question, self._about, self._ways_on = question, about, ways_on
        self._reader = Reader()
        self._body: tuple[int, list[Line]] = (0, [])
        self._asks = question.kind == "ask"
        takes_words = self._asks or ("deny" in question.choices and not question.worded)
        self._options = [*question.choices, *[_WORDS] * takes_words] if may_answer else []
        self._picked = ""
        wanted = "your answer" if self._asks else "what to do instead"
        self._words = Field(placeholder="what should change" if question.worded else wanted)
        if self._options == [_WORDS]:
            self._picked, self.field = _WORDS, self._words

    def news(self, events: Sequence[Event] | None) -> None:
        for closed in (event.question_closed for event in events or ()):
            if closed.id == self._question.id:
                choice = _LABELS.get(closed.choice, closed.choice)
                answered = f'{one_line(closed.device)} answered "{one_line(choice[:200])}".'
                self._end(answered if closed.choice else "The question was withdrawn.")

    def check(self, waiting: Sequence[Question]) -> None:
        """It may have been closed while the link was cut."""
        if all(each.id != self._question.id for each in waiting):
            self._end("That question has been closed.")

    def _end(self, sentence: str) -> None:
        if self in self._stage.pages:
            self._stage.close(self)
            self._stage.say(sentence)

    def keys(self) -> list[Key]:
        keys: list[Key] = []
        if self._picked and (self._picked != _WORDS or self._words.text):
            keys.append(Key(("enter",), self._answer, "enter", "answer", deliberate=True))
        if len(self._options) > 1:
            keys.append(Key(("tab",), partial(self._step, 1), "tab", "choose an answer", True))
            keys.append(Key(("s-tab",), partial(self._step, -1), deliberate=True))
        if self.field is None:
            keys += self._ways_on
            for number, option in enumerate(self._options[:9], 1):
                keys.append(Key((str(number),), partial(self._pick, option), deliberate=True))
        back = Key(("escape", "c-c"), partial(self._stage.close, self), "esc", "back")
        return [*keys, *self._reader.keys(), back]

    def rows(self, width: int, height: int) -> list[Line]:
        if self._body[0] != width:
            self._body = width, question_body(self._question, width)
        head = [((DIM, self._about),), BLANK]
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
        worded = option == _WORDS or option in self._question.worded
        self._picked, self.field = option, self._words if worded else None
        self._stage.focus()

    def _answer(self) -> None:
        request = AnswerRequest(
            command_id=new_id(), question=self._question.id, choice=self._picked
        )
        if self.field and self._asks:
            request.choice = self.field.text
        elif self.field:
            request.choice = "deny" if self._picked == _WORDS else self._picked
            request.words = self.field.text
        # The journal then tells who answered, which ends this page.
        self._stage.do("Answering…", partial(send_answer, request), bool)
