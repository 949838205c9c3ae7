"""Where the demo draws: finished lines, and on a terminal a few live rows below them."""

import sys
import time
from collections.abc import Iterable, Sequence

from prompt_toolkit.styles import Style

from farhand_client.cli.output import columns
from farhand_client.tui.lines import BLANK, BOLD, DIM, GOOD, Line, Span, clip, prose, wrap
from farhand_client.tui.renderer import Terminal, harmless

_WIDEST = 100
_MOST_LIVE_ROWS = 10
_STYLE = Style([])


class Stage:
    def __init__(self) -> None:
        self._terminal = Terminal() if sys.stdout.isatty() else None
        # Without a person watching there is nobody to wait for.
        self.paced = self._terminal is not None
        self._live_rows = 0

    @property
    def width(self) -> int:
        return min(columns() or 80, _WIDEST) - 1

    def draw(self, finished: Iterable[Line] = (), live: Sequence[Line] = ()) -> None:
        if not (terminal := self._terminal):
            for line in finished:
                print("".join(harmless(text) for _, text in line), flush=True)
            return
        live = [clip(row, self.width) for row in live[-_MOST_LIVE_ROWS:]]
        with terminal.frame():
            terminal.cursor_up(self._live_rows)
            terminal.erase_down()
            self._live_rows = len(live)
            for line in (*finished, *live):
                for style, text in line:
                    attributes = _STYLE.get_attrs_for_style_str(style)
                    terminal.set_attributes(attributes, terminal.get_default_color_depth())
                    terminal.write(harmless(text))
                terminal.reset_attributes()
                terminal.write("\n")

    def pause(self, seconds: float) -> None:
        time.sleep(seconds if self.paced else 0)

    def prose(self, text: str, style: str = "") -> list[Line]:
        return [BLANK, *prose(text, style, self.width)]

    def point(self, name: str, text: str, mark: Span = (GOOD, "✓")) -> list[Line]:
        first: Line = (mark, (BOLD, f" {name:<8}"))
        return wrap([("", text)], self.width, first, (("", " " * 10),))

    def working(self, name: str, text: str) -> None:
        self.draw(live=self.point(name, f"{text}…", (DIM, "·")))

    def done(self, name: str, text: str) -> None:
        self.draw(self.point(name, text))
        self.pause(0.5)
