"""Puts finished lines into the terminal's scrollback and redraws the live rows below them."""

import os
import sys
from binascii import b2a_base64
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from prompt_toolkit.application import Application
from prompt_toolkit.data_structures import Point, Size
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.layout import Layout
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.renderer import Renderer
from prompt_toolkit.styles import Attrs, BaseStyle

from farhand_client.plain import literal
from farhand_client.tui.keyboard import learn_modified_keys
from farhand_client.tui.lines import Line, clip


def harmless(text: str) -> str:
    """The last step before the terminal, for text that a parser may have decoded since `plain`."""
    return literal(text).replace("\n", " ").replace("\t", "    ")


def fragments(rows: list[Line], width: int) -> StyleAndTextTuples:
    """`rows` for a window, each harmless and cut to `width`."""
    spans: StyleAndTextTuples = []
    for row in rows:
        spans += [*clip(tuple((style, harmless(text)) for style, text in row), width), ("", "\n")]
    return spans[:-1]


class Terminal(Vt100_Output):
    def __init__(self) -> None:
        depth = ColorDepth.DEPTH_1_BIT if os.environ.get("NO_COLOR") else ColorDepth.DEPTH_4_BIT
        super().__init__(
            sys.stdout, _size, default_color_depth=depth, enable_bell=False, enable_cpr=False
        )
        self._framing = False
        learn_modified_keys()

    @contextmanager
    def frame(self) -> Iterator[None]:
        """One write, which terminals with synchronized output show at once: nothing flickers."""
        self.write_raw("\x1b[?2026h")
        self._framing = True
        try:
            yield
        finally:
            self._framing = False
            self.write_raw("\x1b[?2026l")
            self.flush()

    def flush(self) -> None:
        if not self._framing:
            super().flush()

    # Whenever pastes are marked, xterm's modifyOtherKeys is at level 1: keys that have no code of
    # their own, such as shift+enter, are reported, and all others stay as they are.
    def enable_bracketed_paste(self) -> None:
        super().enable_bracketed_paste()
        self.write_raw("\x1b[>4;1m")

    def disable_bracketed_paste(self) -> None:
        super().disable_bracketed_paste()
        self.write_raw("\x1b[>4m\x1b[0m")

    def copy(self, text: str) -> None:
        """Offer `text` to the clipboard of the machine that the terminal is on (OSC 52)."""
        self._send(f"\x1b]52;c;{b2a_base64(text.encode(), newline=False).decode()}\a")

    def notify(self, words: str) -> None:
        """Ask for a desktop notice (OSC 9). Words that began with a number would mean more."""
        self._send(f"\x1b]9;Farhand {harmless(words)}\a")

    def ring(self) -> None:
        self._send("\a")

    def _send(self, code: str) -> None:
        self.write_raw(code)
        self.flush()

    def erase_down(self) -> None:
        # From the top left corner, tmux would first copy what is erased into the scrollback.
        self.write_raw("\r\x1b[K\x1b[C\x1b[J\r")


def _size() -> Size:
    columns = rows = 0
    with suppress(OSError):
        columns, rows = os.get_terminal_size(sys.stdout.fileno())
    return Size(rows=rows or 24, columns=columns or 80)


class ScrollbackRenderer(Renderer):
    """While `parked()`, the terminal's cursor rests hidden on the first live row.

    A terminal that is resized rewraps the live rows at a moment that no program can know. It does
    keep the cursor on its cell, so a parked cursor still marks where they begin.
    """

    def __init__(self, style: BaseStyle, terminal: Terminal, parked: Callable[[], bool]) -> None:
        super().__init__(style, terminal)
        self.finished: list[Line] = []
        # Another program has the terminal, and a resize is its business.
        self.suspended = False
        self._terminal = terminal
        self._parked = parked
        self._attributes: dict[str, Attrs] = {}

    def render(self, app: Application[Any], layout: Layout, is_done: bool = False) -> None:
        with self._terminal.frame():
            if self.finished or self._last_size != self.output.get_size():
                self._print()
            super().render(app, layout, is_done)
            if self._parked():
                self.output.hide_cursor()
                self._rise(self._cursor_pos.y)

    def erase(self, leave_alternate_screen: bool = True) -> None:
        if not self.suspended:
            self._print()
            super().erase(leave_alternate_screen)

    def _print(self) -> None:
        """Write the finished lines in place of the live rows."""
        output = self._terminal
        output.hide_cursor()
        self._rise(self._rows_above_cursor())
        output.erase_down()
        self._last_screen = None
        depth = output.get_default_color_depth()
        for line in self.finished:
            for style, text in line:
                if style not in self._attributes:
                    self._attributes[style] = self.style.get_attrs_for_style_str(style)
                output.set_attributes(self._attributes[style], depth)
                output.write(harmless(text))
            output.write_raw("\x1b[0m\r\n")
        self.finished.clear()

    def _rise(self, rows: int) -> None:
        self.output.write_raw("\r")
        self.output.cursor_up(rows)
        self._cursor_pos = Point(0, 0)

    def _rows_above_cursor(self) -> int:
        """How many live rows there are above the cursor, now that some may have been rewrapped."""
        x, y = self._cursor_pos
        if not self._last_screen:
            return y
        width = self.output.get_size().columns
        rows = (self._last_screen.data_buffer[row].items() for row in range(y))
        ends = (max((at for at, cell in row if cell.char != " "), default=0) for row in rows)
        return y + x // width + sum(end // width for end in ends)
