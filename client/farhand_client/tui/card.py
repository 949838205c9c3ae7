"""The card of an open question, and answering it on purpose only.

Only Enter answers, and only once the keyboard has been still for a moment with the card in view.
"""

import time
from functools import partial

from farhand_client.errors import Refused
from farhand_client.plain import literal, one_line
from farhand_client.questions import send_answer
from farhand_client.tui import commands
from farhand_client.tui.box import Box
from farhand_client.tui.connection import Connection
from farhand_client.tui.entries import INDENT, question_body
from farhand_client.tui.lines import ASKING, BLANK, BOLD, DIM, WIDEST_PROSE, Line, width_of, wrap
from farhand_client.tui.screen import Screen
from farhand_client.tui.view import View
from farhand_client.words import count, span
from farhand_proto.events_pb2 import Question
from farhand_proto.inbox_pb2 import AnswerRequest
from farhand_proto.wire import as_text, new_id

_QUIET_SECONDS = 0.5
_OLD_SECONDS = 60
# One of the question, and one answer.
_FEWEST_ROWS = 2
_LETTERS = {"allow": "y", "always": "a", "deny": "n"}
_WORDS = {"yes": "allow", "no": "deny"} | {letter: choice for choice, letter in _LETTERS.items()}
_EDGE: Line = ((ASKING, "┃ "),)


def _is_marked(row: Line) -> bool:
    return any(ASKING in style for style, _ in row)


class _Open:
    """A question, from when its card was first drawn. An answer is an index into its choices."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.is_ask = question.kind == "ask"
        # The answer after the last choice: the draft's own words.
        self.own_words = len(question.choices)
        # The keyboard has been still for a moment since then, so the person has seen it.
        self.seen = False
        # The draft was begun after that, so it is meant for the card.
        self.draft_is_for_it = False
        self.picked: int | None = None
        self.answering: int | None = None
        # Its rows, and the width that they were laid out for.
        self.body: tuple[int, list[Line]] = (0, [])
        self.in_scrollback = False

    def label(self, answer: int) -> str:
        if answer == self.own_words:
            return "answer with your words" if self.is_ask else "deny with your words"
        choice = self.question.choices[answer]
        if self.is_ask:
            return one_line(choice)
        once = choice == "allow" and self.question.kind == "permission"
        return "allow once" if once else literal(choice)

    def named(self, draft: str) -> int | None:
        """The choice that a draft is the name, the letter or the number of."""
        word = draft.strip().lower()
        names = [choice.lower() for choice in self.question.choices]
        word = word if self.is_ask else _WORDS.get(word.rstrip(".!"), word)
        if word in names:
            return names.index(word)
        numbers = [str(number + 1) for number in range(len(names))]
        return numbers.index(word) if self.is_ask and word in numbers else None


class Card:
    def __init__(self, connection: Connection, screen: Screen, box: Box, view: View) -> None:
        self._connection = connection
        self._screen = screen
        self._box = box
        self._view = view
        self._open: _Open | None = None
        # When the draft last changed, Enter was pressed or a card appeared.
        self._stirred = 0.0
        self._draft = box.text
        self._uncovered = screen.uncovered
        # Keys that arrive together are a paste that the terminal did not mark as one.
        self._in_burst = False
        screen.app.key_processor.after_key_press += lambda _: self._key_done()
        box.buffer.on_text_changed += lambda _: self._edited()

    @property
    def is_open(self) -> bool:
        return self._current() is not None

    @property
    def is_a_list(self) -> bool:
        return bool((card := self._current()) and card.is_ask and card.question.choices)

    def pick(self, step: int) -> None:
        """Move along the answers. Enter then answers, even if there is a draft."""
        card = self._current()
        if card and card.seen and not self._in_burst and (answers := self._answers(card)):
            chosen = self._chosen(card)
            card.picked = (min(0, step) if chosen is None else chosen + step) % answers

    def pasted(self, as_whole_draft: bool) -> None:
        if (card := self._current()) and not card.is_ask:
            named = card.named(self._box.text) is not None
            card.draft_is_for_it &= not (as_whole_draft or named)

    def enter(self) -> bool:
        """Whether Enter was the card's. If not, it sends the draft."""
        card = self._current()
        answer = self._chosen(card) if card else None
        self._stirred = time.monotonic()
        if not card or answer is None or self._screen.app.key_processor.input_queue:
            return False
        request = AnswerRequest(command_id=new_id(), question=card.question.id)
        draft = ""
        if answer == card.own_words:
            draft, words = self._box.text, as_text(self._box.whole.strip())
            request.choice, request.words = (words, "") if card.is_ask else ("deny", words)
            self._box.take()
        else:
            request.choice = card.question.choices[answer]
            if card.picked is None:
                self._box.use_up()
        card.answering = answer
        self._screen.spawn(lambda: self._answer(card, request, draft))
        return True

    def rows(self, width: int, free: int) -> list[Line]:
        shown = self._view.shown
        question = next(iter(shown.replica.questions.values()), None)
        if question is None:
            self._open = None
        elif not self._open or self._open.question.id != question.id:
            self._open = _Open(question)
            self._stirred = time.monotonic()
        if not (card := self._current()) or self._box.lent:
            return []
        wait = _QUIET_SECONDS - self._still_for()
        card.seen |= wait <= 0
        self._screen.redraw(after=wait if wait > 0 else _OLD_SECONDS)

        age = (shown.now() - card.question.asked) / 1000
        asked = [((DIM, f"  Asked {span(age)} ago"),)] if age >= _OLD_SECONDS else []
        answers, keys = self._foot(card, width - 2)
        foot = [BLANK, *asked, *answers, *keys]
        if card.body[0] != width and not card.in_scrollback:
            card.body = width, question_body(card.question, width - 2)
        body = card.body[1]
        if len(body) + len(foot) + 1 > free and len(body) > 1 and not card.in_scrollback:
            card.in_scrollback = True
            shown.transcript.printed_diff = card.question.diff
            self._screen.show([BLANK, *((*_EDGE, *row) for row in body)])
        if card.in_scrollback:
            above = f" All {count(len(body), 'line')} of it are above: scroll up to read them."
            body = wrap([*body[0], (DIM, above)], width - 2)
        rows = body + foot
        if free < _FEWEST_ROWS:
            card.seen, card.picked, self._stirred = False, None, time.monotonic()
            rows = [((DIM, "A question needs more room."),)]
        elif len(rows) > free:
            # What Enter would answer stays in view, under the beginning of the question.
            at = next((at for at, row in enumerate(answers) if _is_marked(row)), 0)
            rows = answers[max(0, min(at, len(answers) + 1 - free)) :][: free - 1]
            rows = body[: free - len(rows)] + rows
        return [BLANK, *((*_EDGE, *row) for row in rows)]

    def _current(self) -> _Open | None:
        """The card. One that a menu, a place or an editor has covered must be seen afresh."""
        if self._uncovered != self._screen.uncovered:
            self._uncovered, self._stirred = self._screen.uncovered, time.monotonic()
            if card := self._open:
                card.seen, card.picked = False, None
        return self._open

    def _key_done(self) -> None:
        self._in_burst = bool(self._screen.app.key_processor.input_queue)

    def _still_for(self) -> float:
        return time.monotonic() - self._stirred

    def _edited(self) -> None:
        if card := self._current():
            card.picked = None
            if not self._draft:
                card.draft_is_for_it = card.seen and not self._in_burst
        self._draft = self._box.text
        self._stirred = time.monotonic()

    def _answers(self, card: _Open) -> int:
        """How many there are: the choices, and the draft if it could be one."""
        text = self._box.text
        is_words = text.strip() and not (self._box.is_shell or commands.is_attempt(text))
        takes_words = card.is_ask or "deny" in card.question.choices
        return card.own_words + bool(is_words and takes_words and card.named(text) is None)

    def _chosen(self, card: _Open) -> int | None:
        """What Enter would answer now, if anything."""
        if card.answering is not None or not card.seen:
            return None
        if card.picked is not None:
            return card.picked
        if not self._box.text:
            # Trust is for good, so it is never the answer that a bare Enter gives.
            has_default = card.question.choices and card.question.kind != "trust"
            return 0 if has_default and self._still_for() >= _QUIET_SECONDS else None
        if not card.draft_is_for_it:
            return None
        return (
            card.own_words if self._answers(card) > card.own_words else card.named(self._box.text)
        )

    def _foot(self, card: _Open, width: int) -> tuple[list[Line], list[Line]]:
        """The answers, and the keys."""
        if card.answering is not None:
            return [((DIM, f"Answering: {card.label(card.answering)}…"),)], []
        chosen = self._chosen(card)
        rows: list[Line] = []
        for answer in range(self._answers(card)):
            style = f"{BOLD} {ASKING}" if answer == chosen else "" if card.seen else DIM
            mark, label = "▸" if answer == chosen else " ", card.label(answer)
            if card.is_ask:
                number = "  " if answer == card.own_words else f"{answer + 1}."
                first, rest = ((style, f"{mark} {number} "),), (("", " " * 5),)
                rows += wrap([(style, label)], min(width, WIDEST_PROSE), first, rest)
            else:
                choice = "" if answer == card.own_words else card.question.choices[answer]
                letter = f" ({_LETTERS[choice]})" if choice in _LETTERS else ""
                words = (style, f"{mark} {label}{letter}")
                if rows and width_of(beside := (*rows[-1], ("", "   "), words)) <= width:
                    rows[-1] = beside
                else:
                    rows.append((words,))
        keys = ["tab chooses"] * bool(self._answers(card))
        keys += [
            "enter sends your message" if self._box.text and chosen is None else "enter answers"
        ]
        if not self._box.text:
            keys.append("or type an answer" if card.is_ask else "or type what to do instead")
        keys.append("esc stops")
        # They are offered once they work.
        hint = wrap([(DIM, " · ".join(keys) * card.seen)], width, INDENT, INDENT)
        return rows, hint

    def _answer(self, card: _Open, request: AnswerRequest, draft: str) -> None:
        try:
            self._connection.link.call(partial(send_answer, request))
        except Refused:
            self._screen.post(lambda: self._box.give_back(draft))
            # If somebody else was first, the journal says who, and nothing has gone wrong.
            if card.question.id in self._connection.open_questions():
                self._screen.post(lambda: setattr(card, "answering", None))
                raise
