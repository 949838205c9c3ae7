"""The card of an open question, and answering it on purpose only.

Only Enter answers, and only once the keyboard has been still for a moment with the card in view.
"""

import time

from farhand_client.errors import Refused
from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.plain import literal
from farhand_client.tui import entries
from farhand_client.tui.box import Box
from farhand_client.tui.lines import ASKING, BLANK, BOLD, DIM, Line, Span, wrap
from farhand_client.tui.screen import Screen
from farhand_client.tui.view import View
from farhand_client.words import ago, count
from farhand_proto.events_pb2 import Question
from farhand_proto.inbox_pb2 import AnswerRequest, InboxRequest
from farhand_proto.wire import new_id, now

_QUIET_SECONDS = 0.5
_OLD_MILLISECONDS = 60_000
_LABELS = {"allow": "allow once"}
_LETTERS = {"allow": "y", "always": "a", "deny": "n"}
_WORDS = {"yes": "allow", "no": "deny"} | {letter: choice for choice, letter in _LETTERS.items()}
_EDGE: Line = ((ASKING, "┃ "),)


class _Open:
    """A question, from when its card was first drawn."""

    def __init__(self, question: Question) -> None:
        self.question = question
        # The keyboard has been still for a moment since then, so the person has seen it.
        self.seen = False
        # The draft was begun after that, so a word such as "yes" is meant for the card.
        self.draft_is_for_it = False
        self.picked = ""
        self.answering = ""
        # Its rows, and the width that they were laid out for.
        self.body: tuple[int, list[Line]] = (0, [])
        self.in_scrollback = False


class Card:
    def __init__(self, link: Link, screen: Screen, box: Box, view: View) -> None:
        self._link = link
        self._screen = screen
        self._box = box
        self._view = view
        self._open: _Open | None = None
        # When the draft last changed, Enter was pressed or a card appeared.
        self._stirred = 0.0
        self._draft = box.text
        # Keys that arrive together are a paste that the terminal did not mark as one.
        self._in_burst = False
        screen.app.key_processor.after_key_press += lambda _: self._key_done()
        box.buffer.on_text_changed += lambda _: self._edited()

    @property
    def is_open(self) -> bool:
        return self._open is not None

    def pick(self, step: int) -> None:
        """Move along the choices. Enter then answers, even if there is a draft."""
        if (card := self._open) and card.seen and not self._in_burst:
            choices = list(card.question.choices)
            at = choices.index(chosen) + step if (chosen := self._chosen(card)) else min(0, step)
            card.picked = choices[at % len(choices)]

    def pasted(self) -> None:
        if self._open:
            self._open.draft_is_for_it = False

    def enter(self) -> bool:
        """Whether Enter was the card's. If not, it sends the draft."""
        card = self._open
        choice = self._chosen(card) if card else ""
        self._stirred = time.monotonic()
        if not card or not choice or self._screen.app.key_processor.input_queue:
            return False
        if not card.picked:
            self._box.buffer.text = ""
        card.answering = choice
        self._screen.spawn(lambda: self._answer(card, choice))
        return True

    def rows(self, width: int, free: int) -> list[Line]:
        question = next(iter(self._view.shown.replica.questions.values()), None)
        if question is None:
            self._open = None
            return []
        if not self._open or self._open.question.id != question.id:
            self._open = _Open(question)
            self._stirred = time.monotonic()
        card = self._open
        wait = _QUIET_SECONDS - self._still_for()
        card.seen |= wait <= 0
        self._screen.redraw(after=wait if wait > 0 else 60)

        old = now() - question.asked >= _OLD_MILLISECONDS
        age = [((DIM, f"  Asked {ago(question.asked)}"),)] if old else []
        foot = [BLANK, *age, *self._choices(card, width - 2)]
        if card.body[0] != width and not card.in_scrollback:
            card.body = width, entries.question_body(question, width - 2)
        body = card.body[1]
        if len(body) + len(foot) + 1 > free and not card.in_scrollback:
            card.in_scrollback = True
            self._view.shown.transcript.printed_diff = question.diff
            self._screen.show([BLANK, *((*_EDGE, *row) for row in body)])
        if card.in_scrollback:
            above = f" All {count(len(body), 'line')} of it are above: scroll up to read them."
            body = wrap([*body[0], (DIM, above)], width - 2)
        return [BLANK, *((*_EDGE, *row) for row in body + foot)]

    def _key_done(self) -> None:
        self._in_burst = bool(self._screen.app.key_processor.input_queue)

    def _still_for(self) -> float:
        return time.monotonic() - self._stirred

    def _edited(self) -> None:
        if card := self._open:
            card.picked = ""
            if not self._draft:
                card.draft_is_for_it = card.seen and not self._in_burst
        self._draft = self._box.text
        self._stirred = time.monotonic()

    def _chosen(self, card: _Open) -> str:
        """What Enter would answer now, if anything."""
        choices = card.question.choices
        if card.answering or not card.seen:
            return ""
        if card.picked:
            return card.picked
        if not self._box.text:
            return choices[0] if self._still_for() >= _QUIET_SECONDS else ""
        word = self._box.text.strip().lower()
        word = _WORDS.get(word, word)
        return word if card.draft_is_for_it and word in choices else ""

    def _choices(self, card: _Open, width: int) -> list[Line]:
        if card.answering:
            return [((DIM, f"Answering: {_LABELS.get(card.answering, card.answering)}…"),)]
        chosen = self._chosen(card)
        spans: list[Span] = []
        for choice in card.question.choices:
            label = literal(_LABELS.get(choice, choice))
            label += f" ({_LETTERS[choice]})" if choice in _LETTERS else ""
            style = f"{BOLD} {ASKING}" if choice == chosen else "" if card.seen else DIM
            spans.append((style, f"{'▸' if choice == chosen else ' '} {label}   "))
        keys = "enter sends your message" if self._box.text and not chosen else "enter answers"
        return [*wrap(spans, width), ((DIM, f"  tab chooses · {keys} · esc interrupts"),)]

    def _answer(self, card: _Open, choice: str) -> None:
        request = AnswerRequest(command_id=new_id(), question=card.question.id, choice=choice)

        def rpc(api: Api) -> None:
            request.environment.CopyFrom(api.environment)
            api.inbox.Answer(request)

        try:
            self._link.call(rpc)
        except Refused:
            # If somebody else was first, the journal says who, and nothing has gone wrong.
            if self._still_open(card.question.id):
                self._screen.post(lambda: setattr(card, "answering", ""))
                raise

    def _still_open(self, question: str) -> bool:
        request = InboxRequest()
        while True:
            reply = self._link.call(lambda api: api.inbox.List(request))
            if any(found.id == question for found in reply.questions):
                return True
            if not reply.next_page:
                return False
            request.page = reply.next_page
