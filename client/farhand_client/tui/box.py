"""The message box: the draft and its history. An open menu borrows the box for its filter."""

from collections.abc import Callable

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import History
from prompt_toolkit.layout import BufferControl, Dimension, Window
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput
from prompt_toolkit.layout.utils import explode_text_fragments

from farhand_client.tui.commands import as_message
from farhand_client.tui.lines import ACCENT, ASKING, BOLD, DIM
from farhand_client.tui.pastes import Pastes

_MOST_ROWS = 10
# A longer text that comes back to the box is folded like a paste, to keep typing quick.
_LONGEST = 20_000


class Box(Processor):
    def __init__(self, history: History) -> None:
        self.buffer = Buffer(history=history, on_text_changed=lambda _: self._edited())
        self.filter = Buffer(multiline=False)
        self.pastes = Pastes()
        # Told of a draft that was cleared or replaced without being sent.
        self.on_discard: Callable[[str], None] = lambda draft: None
        # The terminal's own cursor is elsewhere, so the box draws one.
        self.drawn_cursor = False
        self._before = ""
        self._control = BufferControl(self.buffer, input_processors=[self])
        self.container = Window(
            self._control, wrap_lines=True, dont_extend_height=True, get_line_prefix=self._prompt
        )

    @property
    def text(self) -> str:
        """The draft as it is shown, with chips for its large pastes."""
        return self.buffer.text

    @property
    def whole(self) -> str:
        return self.pastes.unfold(self.text)

    @property
    def is_shell(self) -> bool:
        # A Markdown image is no command.
        return self.text.startswith("!") and not self.text.startswith("![")

    @property
    def lent(self) -> bool:
        return self._control.buffer is self.filter

    def lend(self, wanted: bool) -> None:
        self.filter.reset()
        self._control.buffer = self.filter if wanted else self.buffer

    def take(self) -> None:
        """Empty the box. The up key brings its text back."""
        # A paste at its beginning must not come back as a command.
        whole = self.whole if self.text.startswith(("!", "/")) else as_message(self.whole)
        if whole and self.buffer.history.get_strings()[-1:] != [whole]:
            self.buffer.history.append_string(whole)
        self.use_up()

    def use_up(self) -> None:
        """Empty the box of what has served its purpose."""
        self._before = ""
        self.buffer.reset()
        self.buffer.on_text_changed.fire()

    def replace(self, text: str) -> None:
        self.buffer.save_to_undo_stack()
        if self.text != text and len(self.text.strip()) > 1:
            self.on_discard(self.text)
        self._before = ""
        self._put(text)

    def give_back(self, text: str) -> bool:
        """Make `text` the draft, unless there is one."""
        if self.text:
            return False
        self._put(text)
        return True

    def remember(self, text: str) -> None:
        if text not in self.buffer.history.get_strings():
            self.buffer.history.append_string(text)

    def chip_before_cursor(self) -> int:
        """Its length, or 0."""
        chips = self.pastes.chips(self.buffer.document.current_line_before_cursor)
        return next((len(chip[0]) for chip in chips if chip.end() == chip.endpos), 0)

    def height(self, width: int, rows: int) -> int:
        """Size the box for a terminal of `rows`, and say how many it takes."""
        self.container.height = Dimension(min=1, max=max(1, min(_MOST_ROWS, rows // 3)))
        return self.container.preferred_height(width, rows).preferred

    def apply_transformation(self, line: TransformationInput) -> Transformation:
        document = line.document
        text = document.lines[line.lineno]
        marks = [(ACCENT, *chip.span()) for chip in self.pastes.chips(text)]
        if self.drawn_cursor and line.lineno == document.cursor_position_row:
            marks.append(("reverse", at := document.cursor_position_col, at + 1))
        if not marks:
            return Transformation(line.fragments)
        after = (DIM, " type to filter") if self.lent and not text else ("", " ")
        cells = explode_text_fragments([*line.fragments, after])
        for style, start, end in marks:
            cells[start:end] = [(f"{cell[0]} {style}", cell[1]) for cell in cells[start:end]]
        return Transformation(list(cells))

    def _put(self, text: str) -> None:
        self.buffer.document = Document(self.pastes.fold(text) if len(text) > _LONGEST else text)

    def _prompt(self, line: int, wrapped: int) -> StyleAndTextTuples:
        colour = ASKING if self.is_shell and not self.lent else ACCENT
        return [(f"{BOLD} {colour}", "  " if line or wrapped else "❯ ")]

    def _edited(self) -> None:
        before, self._before = self._before, self.text
        # Backspacing to nothing discards one letter, and leaving the history discards nothing.
        cleared = not self.text and len(before.strip()) > 1
        if cleared and before not in self.buffer.history.get_strings():
            self.on_discard(before)
