"""The message box: the draft, its history and its completions."""

from collections.abc import Callable

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer
from prompt_toolkit.document import Document
from prompt_toolkit.history import History
from prompt_toolkit.layout import BufferControl, Dimension, Window
from prompt_toolkit.layout.processors import Processor, Transformation, TransformationInput

from farhand_client.tui.lines import ACCENT, BOLD, DIM, Line

_MOST_ROWS = 10


class _DrawnCursor(Processor):
    def __init__(self, wanted: Callable[[], bool]) -> None:
        self._wanted = wanted

    def apply_transformation(self, line: TransformationInput) -> Transformation:
        document = line.document
        if not self._wanted() or line.lineno != document.cursor_position_row:
            return Transformation(line.fragments)
        text, at = document.current_line, document.cursor_position_col
        under = text[at : at + 1] or " "
        return Transformation([("", text[:at]), ("reverse", under), ("", text[at + 1 :])])


class Box:
    def __init__(self, history: History, completer: Completer) -> None:
        self.buffer = Buffer(history=history, completer=completer, complete_while_typing=True)
        # The terminal's own cursor is elsewhere, so the box draws one.
        self.drawn_cursor = False
        self.container = Window(
            BufferControl(self.buffer, input_processors=[_DrawnCursor(lambda: self.drawn_cursor)]),
            wrap_lines=True,
            dont_extend_height=True,
            get_line_prefix=lambda line, wrapped: [
                (f"{BOLD} {ACCENT}", "  " if line or wrapped else "❯ ")
            ],
        )

    @property
    def text(self) -> str:
        return self.buffer.text

    def take(self) -> str:
        """Empty the box. The up key brings its text back."""
        text = self.text
        self.buffer.reset(append_to_history=True)
        self.buffer.on_text_changed.fire()
        return text

    def give_back(self, text: str) -> bool:
        """Make `text` the draft, unless there is one."""
        if self.text:
            return False
        self.buffer.document = Document(text)
        return True

    def remember(self, text: str) -> None:
        if text not in self.buffer.history.get_strings():
            self.buffer.history.append_string(text)

    def height(self, width: int, rows: int) -> int:
        """Size the box for a terminal of `rows`, and say how many it takes."""
        self.container.height = Dimension(min=1, max=max(1, min(_MOST_ROWS, rows // 3)))
        return self.container.preferred_height(width, rows).preferred

    def completions(self, width: int, free: int) -> list[Line]:
        state = self.buffer.complete_state
        if not state:
            return []
        column = max(len(found.display_text) for found in state.completions) + 2
        rows: list[Line] = [
            (
                ("", "  "),
                ("reverse" if found is state.current_completion else "", found.display_text),
                (DIM, " " * (column - len(found.display_text)) + found.display_meta_text),
            )
            for found in state.completions
        ]
        most = max(1, min(_MOST_ROWS, free))
        return rows[max(0, (state.complete_index or 0) + 1 - most) :][:most]
