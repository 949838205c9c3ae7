"""The chat's entry point. The box is drawn first, and all that needs the engine loads behind it."""

import functools
import gc
import importlib
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from farhand_client.tui import keys
from farhand_client.tui.box import Box
from farhand_client.tui.commands import CommandCompleter
from farhand_client.tui.help import help_lines
from farhand_client.tui.history import PrivateHistory
from farhand_client.tui.screen import Screen
from farhand_client.tui.start import Start

if TYPE_CHECKING:
    from farhand_client.tui.parts import Parts

__all__ = ["Start", "run"]


def run(start: Start) -> int:
    # A keystroke takes the interpreter back from a busy thread several times before it is echoed.
    sys.setswitchinterval(0.0005)
    box = Box(PrivateHistory(start.home), CommandCompleter())
    screen = Screen(box)

    @functools.cache
    def parts() -> "Parts":
        from farhand_client.tui.parts import assemble

        return assemble(start, screen, box, lambda: screen.show(help_lines(screen.width)))

    def load() -> None:
        importlib.import_module("farhand_client.tui.parts")
        # The imports are over. From here, each frame's garbage is collected while it is small.
        gc.freeze()
        gc.set_threshold(5000)
        screen.post(parts)

    keys.bind(screen, parts)
    try:
        with suppress(EOFError):  # The terminal has gone.
            screen.run(once_drawn=lambda: screen.spawn(load, vital=True))
    finally:
        box.take()
    return 0
