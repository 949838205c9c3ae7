"""Small questions, asked at the foot of the page that they are about."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar

from prompt_toolkit.application import get_app

from farhand_client.tui.lines import BLANK, BOLD, DIM, Line, cells, prose
from farhand_client.tui.places.page import Field, Key, Page
from farhand_client.tui.places.rows import Cell, columns
from farhand_client.tui.places.scrolling import Choices
from farhand_client.tui.places.stage import Stage


class Dialog(Page):
    def __init__(self, stage: Stage[Any], question: str, about: str = "") -> None:
        self._stage = stage
        self._under = next(p for p in reversed(stage.pages) if not isinstance(p, Dialog))
        self._question = question
        self._about = about

    def close(self) -> None:
        self._stage.close(self)

    def finish(self, sentence: str) -> None:
        self.close()
        self._stage.say(sentence)

    def keys(self) -> list[Key]:
        return [Key(("escape", "c-c"), self.close, "esc", "cancel")]

    def rows(self, width: int, height: int) -> list[Line]:
        own = [((DIM, "─" * width),), *prose(self._question, BOLD, width)[:3]]
        own += prose(self._about, DIM, width) if self._about else []
        own += self._answer(width, max(2, height - len(own)))
        room = height - len(own)
        under = self._under.rows(width, room)[:room] if room > 0 else []
        return [*under, *[BLANK] * (room - len(under)), *own][-height:]

    def _answer(self, width: int, height: int) -> list[Line]:
        return []


class Ask(Dialog):
    """It stays open, with what was typed, until `answered` closes it: a refusal loses nothing."""

    field: Field

    def __init__(
        self,
        stage: Stage[Any],
        question: str,
        about: str,
        field: Field,
        answered: Callable[[Dialog, str], object],
    ) -> None:
        super().__init__(stage, question, about)
        self.field = field
        self._answered = answered

    def keys(self) -> list[Key]:
        enter = Key(("enter",), lambda: self._answered(self, self.field.text), "enter", "go on")
        return [enter, *super().keys()]

    def _answer(self, width: int, height: int) -> list[Line]:
        return [self.field.row()]


class Write(Ask):
    """For words of any length. What esc leaves unsent is there again the next time."""

    _MOST_ROWS = 8
    _unsent: ClassVar[dict[Hashable, str]] = {}

    def __init__(
        self,
        stage: Stage[Any],
        question: str,
        about: str,
        answered: Callable[[Dialog, str], object],
        purpose: Hashable,
        text: str = "",
    ) -> None:
        self._purpose = purpose, text
        field = Field(self._unsent.pop(self._purpose, text), tall=True)
        super().__init__(stage, question, about, field, answered)

    def finish(self, sentence: str) -> None:
        super().finish(sentence)
        self._unsent.pop(self._purpose, None)

    def closed(self) -> None:
        self._unsent[self._purpose] = self.field.buffer.text

    def keys(self) -> list[Key]:
        def enter() -> None:
            # In a paste that the terminal did not mark as one, it only ends a line.
            if get_app().key_processor.input_queue:
                new_line()
            else:
                self._answered(self, self.field.text)

        def new_line() -> None:
            self.field.buffer.insert_text("\n")

        return [
            Key(("enter",), enter, "enter", "go on"),
            Key(("escape enter", "c-j"), new_line, "alt+enter", "new line"),
            Key(("escape", "c-c"), self.close, "esc", "put aside"),
        ]

    def _answer(self, width: int, height: int) -> list[Line]:
        return self.field.rows(width, min(height, self._MOST_ROWS))


class Confirm(Dialog):
    """Enter is no yes, so that a key pressed twice destroys nothing."""

    def __init__(
        self, stage: Stage[Any], question: str, about: str, agreed: Callable[[Dialog], object]
    ) -> None:
        super().__init__(stage, question, about)
        self._agreed = agreed

    def keys(self) -> list[Key]:
        return [
            Key(("y", "Y"), lambda: self._agreed(self), "y", "yes", deliberate=True),
            Key(("n", "N"), self.close, "n", "no"),
            *super().keys(),
        ]


class Pick(Dialog):
    """One of some names, each with its meaning. A long list is narrowed by typing."""

    _SHORT = 8

    def __init__(
        self,
        stage: Stage[Any],
        question: str,
        options: Sequence[tuple[str, str]],
        picked: Callable[[Dialog, str], object],
        current: str = "",
    ) -> None:
        super().__init__(stage, question)
        self._options = options
        self._picked = picked
        self._choices = Choices[tuple[str, str]](lambda option: option[0])
        self._choices.set(options)
        self._choices.choose(current)
        self._widest = max((cells(name) for name, _ in options), default=1)
        if len(options) > self._SHORT:
            self.field = Field(placeholder="type to narrow the list")
            self.field.buffer.on_text_changed += lambda typed: self._narrow(typed.text)

    def keys(self) -> list[Key]:
        keys = [*self._choices.keys(), *super().keys()]
        if chosen := self._choices.chosen:
            pick = Key(("enter",), lambda: self._picked(self, chosen[0]), "enter", "choose", True)
            keys.insert(0, pick)
        return keys

    def _narrow(self, typed: str) -> None:
        words = typed.casefold().split()
        fitting = [each for each in self._options if all(w in each[0].casefold() for w in words)]
        self._choices.set(fitting, from_top=True)

    def _answer(self, width: int, height: int) -> list[Line]:
        def draw(option: tuple[str, str]) -> list[Line]:
            name = Cell(option[0], min(self._widest, width - 18) or 1)
            return [columns(width - 2, name, Cell(option[1], 0, DIM))]

        if not self.field:
            return self._choices.rows(height, draw)
        room = min(height - 1, self._SHORT + 1)
        rows = self._choices.rows(room, draw) or [((DIM, "  Nothing has those words."),)]
        return [self.field.row(), *rows, *[BLANK] * (room - len(rows))]
