"""What a stage shows: a page, its keys, and its one text to edit."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.layout import BufferControl
from prompt_toolkit.layout.processors import (
    AfterInput,
    ConditionalProcessor,
    PasswordProcessor,
)

from farhand_client.plain import literal
from farhand_client.tui.lines import DIM, Line, Span, cells
from farhand_proto.events_pb2 import Event
from farhand_proto.wire import as_text

# Begins a field's row. The stage puts the real thing in place of the last run of such rows.
FIELD: Span = ("class:field", "")


class Key(NamedTuple):
    # In prompt-toolkit's names. A space joins the keys of one sequence.
    presses: tuple[str, ...]
    run: Callable[[], object]
    # Its entry at the foot of the screen, if it has one.
    label: str = ""
    does: str = ""
    # It counts only when pressed on its own, never as part of a paste.
    deliberate: bool = False


class Field:
    """One line or, if it is `tall`, as many as are typed."""

    def __init__(
        self, text: str = "", placeholder: str = "", *, masked: bool = False, tall: bool = False
    ) -> None:
        self.buffer = Buffer(document=Document(literal(text)), multiline=tall)
        self.tall = tall
        self._placeholder = placeholder
        self._masked = masked
        self.control = BufferControl(
            self.buffer,
            input_processors=[
                ConditionalProcessor(PasswordProcessor("•"), masked),
                ConditionalProcessor(
                    AfterInput(placeholder, DIM), Condition(lambda: not self.buffer.text)
                ),
            ],
            include_default_input_processors=False,
        )

    @property
    def text(self) -> str:
        return as_text(self.buffer.text).strip()

    def row(self) -> Line:
        shown = "" if self._masked else self.buffer.text
        return (FIELD, (DIM, f"❯ {shown or self._placeholder}"))

    def rows(self, width: int, most: int) -> list[Line]:
        """Room for a tall one's text, and for the cursor behind it."""
        lines = self.buffer.text.split("\n")
        needed = sum(cells(line) // (width - 2) + 1 for line in lines[:most])
        return [(FIELD,)] * min(most, needed)


class Page:
    field: Field | None = None
    # `typed` gets all the text that is waiting, in one piece.
    takes_text = False
    # It has its own use for left and right.
    takes_arrows = False
    # What its call is doing, while it waits for one.
    doing = ""

    def rows(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def keys(self) -> list[Key]:
        """Those that would do something now."""
        return []

    def typed(self, text: str) -> None:
        """Text that is none of its keys, while it has no field."""

    def pasted(self, text: str) -> None:
        """A paste, while it has no field."""

    def news(self, events: Sequence[Event] | None) -> None:
        """From the engine's journal. None says that anything may have changed: load it all."""

    def closed(self) -> None:
        """It has been taken off the stage."""
