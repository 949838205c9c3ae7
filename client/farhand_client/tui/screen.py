"""The terminal as the chat's parts see it: scrollback, live rows around the box, one UI loop."""

import asyncio
import signal
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import Literal

from prompt_toolkit.application import Application, in_terminal
from prompt_toolkit.enums import EditingMode
from prompt_toolkit.input.typeahead import get_typeahead, store_typeahead
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.key_binding.vi_state import InputMode
from prompt_toolkit.layout import FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.styles import Style

from farhand_client.errors import Failure
from farhand_client.tui.box import Box
from farhand_client.tui.keyboard import ESCAPE_SECONDS, new_keyboard
from farhand_client.tui.lines import BAD, BLANK, DIM, Line, prose
from farhand_client.tui.places.visit import Destination
from farhand_client.tui.renderer import ScrollbackRenderer, Terminal, fragments

# Given the width and the rows that are still free, it returns what it shows now.
Panel = Callable[[int, int], list[Line]]
# What follows a chat: one on another machine, the demo, or nothing.
Onward = Destination | Literal["demo"] | None

_FRAME_SECONDS = 1 / 30
# After a quiet spell, this many frames may follow each other at once.
_FRAMES_IN_HAND = 5
# The longest that drawing keeps a keystroke waiting.
_SLICE_SECONDS = 0.004


class Screen:
    """Only `post` and `spawn` may be called from other threads."""

    def __init__(self, box: Box) -> None:
        self.keys = KeyBindings()
        # Top to bottom. The lower a panel, the earlier it gets its rows.
        self.above: list[Panel] = []
        self.below: list[Panel] = []
        # These two are under the box until the next key, which is told what there was.
        self.hint = self.last_hint = ""
        self.keys_shown: Panel | None = None
        self.had_keys_shown = False
        # When a key was last pressed, on the monotonic clock; 0 before the first.
        self.last_key = 0.0
        # How many times a menu or another program has given the screen back.
        self.uncovered = 0
        self.onward: Onward = None
        self.box = box
        self._away: asyncio.Task[None] | None = None
        self._loop = asyncio.new_event_loop()
        self._waiting: deque[Iterator[Line]] = deque()
        self._after_blank = False
        self._timer: asyncio.TimerHandle | None = None
        self._next_frame = 0.0
        self._upper, self._lower = Window(), Window()
        terminal = self.terminal = Terminal()
        keyboard = self._keyboard = new_keyboard()
        self.app: Application[None] = Application(
            Layout(HSplit([self._upper, box.container, self._lower, Window()]), box.buffer),
            key_bindings=self.keys,
            include_default_pygments_style=False,
            erase_when_done=True,
            max_render_postpone_time=None,
            terminal_size_polling_interval=None,
            before_render=lambda _: self._compose(),
            input=keyboard,
            output=terminal,
        )
        self._renderer = ScrollbackRenderer(
            Style([("selected", "reverse")]), terminal, lambda: box.drawn_cursor
        )
        self.app.renderer = self._renderer
        self.app.ttimeoutlen = ESCAPE_SECONDS
        self.app.key_processor.before_key_press += lambda _: self._key_pressed()

    @property
    def width(self) -> int:
        return self.app.output.get_size().columns

    @property
    def height(self) -> int:
        return self.app.output.get_size().rows

    @property
    def is_away(self) -> bool:
        return self._renderer.suspended

    @property
    def vi_is_navigating(self) -> bool:
        is_vi = self.app.editing_mode == EditingMode.VI
        return is_vi and self.app.vi_state.input_mode == InputMode.NAVIGATION

    @property
    def vi_is_editing(self) -> bool:
        """Whether vi has a use for esc."""
        half_done = self.app.vi_state.operator_func or self.box.buffer.selection_state
        is_vi = self.app.editing_mode == EditingMode.VI
        return is_vi and bool(half_done or not self.vi_is_navigating)

    def run(self, typed: str, once_drawn: Callable[[], object]) -> None:
        """Go on from what was `typed`. Return when the chat is left, or raise what ended it."""
        self._loop.set_exception_handler(lambda _, why: self.leave(why.get("exception")))
        for ending in (signal.SIGTERM, signal.SIGHUP):
            self._loop.add_signal_handler(ending, self.leave)
        keyboard = self._keyboard
        keyboard.vt100_parser.feed(typed)
        store_typeahead(keyboard, keyboard.flush_keys())
        self._loop.run_until_complete(
            self.app.run_async(lambda: self.post(once_drawn), set_exception_handler=False)
        )

    def leave(self, error: BaseException | None = None) -> None:
        if self.app.future is None or self.app.future.done():
            return
        if self._away and not self._away.done():
            self._away.add_done_callback(lambda _: self.leave(error))
            self._away.cancel()
            return
        while self._waiting and (error is None or isinstance(error, Failure)):
            self._draw_waiting()
        if error:
            self.app.exit(exception=error)
        else:
            self.app.exit()

    def away(self, work: Callable[[], Awaitable[None]], *, raw: bool = True) -> None:
        """Lend the terminal to a place or an editor. What happens meanwhile is printed after."""

        async def run() -> None:
            while self._waiting:
                self._draw_waiting()
            async with in_terminal():
                self._renderer.suspended = True
                store_typeahead(self._keyboard, self._keyboard.flush_keys())
                try:
                    # Raw throughout, so that no key is echoed while a place opens or closes.
                    with self.app.input.raw_mode() if raw else nullcontext():
                        await work()
                except (Failure, OSError) as failure:
                    self.complain(failure)
                finally:
                    self._renderer.suspended = False
                    self.uncovered += 1
            self._away = None  # These keys may lead away again.
            self.app.key_processor.feed_multiple(get_typeahead(self.app.input))
            self.app.key_processor.process_keys()

        if not self._away or self._away.done():
            # Keys that came with the one that leads away are meant for where it leads.
            store_typeahead(self._keyboard, self.app.key_processor.empty_queue())
            self._away = self.app.create_background_task(run())

    def show(self, lines: Iterable[Line]) -> None:
        """Add to the scrollback, in order. A generator is run in slices, between keystrokes."""
        if not self._waiting:
            self._loop.call_soon(self._draw_waiting)
        self._waiting.append(iter(lines))

    def say(self, text: str, style: str = DIM) -> None:
        self.show([BLANK, *prose(text, style, self.width), BLANK])

    def complain(self, failure: Exception | str) -> None:
        self.say(str(failure), BAD)

    def redraw(self, after: float = 0) -> None:
        """Ask for a frame in `after` seconds. Only keystrokes may beat the frame rate."""
        when = max(self._loop.time() + after, self._next_frame)
        if self._timer and self._timer.when() <= when:
            return
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_at(when, self.app.invalidate)

    def post(self, action: Callable[[], object]) -> None:
        """Run `action` on the UI loop, and draw what it changed."""

        def run() -> None:
            self.attempt(action)
            self.redraw()

        self._loop.call_soon_threadsafe(run)

    def later(self, seconds: float, action: Callable[[], object]) -> None:
        self._loop.call_later(seconds, action)

    def attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except (Failure, OSError) as failure:
            self.complain(failure)

    def spawn(self, work: Callable[[], object], *, vital: bool = False) -> threading.Thread:
        """Run `work` in a thread. Its Failure is shown, or ends the chat if it is `vital`."""

        def run() -> None:
            try:
                work()
            except Exception as error:
                cause = error
                shown = isinstance(error, Failure | OSError) and not vital
                self.post(lambda: self.complain(cause) if shown else self.leave(cause))

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        return thread

    def _key_pressed(self) -> None:
        self.last_hint, self.had_keys_shown = self.hint, bool(self.keys_shown)
        self.hint, self.keys_shown, self.last_key = "", None, time.monotonic()

    def _draw_waiting(self) -> None:
        end = time.monotonic() + _SLICE_SECONDS
        while self._waiting and time.monotonic() < end:
            line = next(self._waiting[0], None)
            if line is None:
                self._waiting.popleft()
            elif line or not self._after_blank:
                self._renderer.finished.append(line)
                self._after_blank = not line
        if self._waiting:
            self._loop.call_soon(self._draw_waiting)
        self.redraw()

    def _compose(self) -> None:
        if self._timer:
            self._timer.cancel()
        # A panel that still needs a later frame asks again below.
        self._timer, now = None, self._loop.time()
        earned = max(self._next_frame, now - _FRAMES_IN_HAND * _FRAME_SECONDS)
        self._next_frame = min(earned, now) + _FRAME_SECONDS
        rows, width = self.app.output.get_size()
        free = rows - self.box.height(width, rows) - 2
        hint = prose(self.hint, DIM, width, (("", "  "),)) if self.hint else []
        below = [self.keys_shown, *self.below] if self.keys_shown else self.below
        lower = hint + _stack(below, width, free - len(hint))
        upper = _spaced([*_stack(self.above, width, free - len(lower)), BLANK], self._after_blank)
        # An input method shows its candidates at the real cursor, so such a draft keeps that.
        self.box.drawn_cursor = any(upper) and self.app.current_buffer.text.isascii()
        for window, shown in ((self._upper, upper), (self._lower, lower)):
            window.content = FormattedTextControl(fragments(shown, width))
            window.height = len(shown)


def _stack(panels: list[Panel], width: int, free: int) -> list[Line]:
    rows: list[Line] = []
    for panel in reversed(panels):
        room = max(0, free - len(rows))
        shown = panel(width, room)
        rows[:0] = shown[max(0, len(shown) - room) :]
    return rows


def _spaced(rows: list[Line], after_blank: bool) -> list[Line]:
    """`rows`, with no blank row after another."""
    before = [not after_blank, *map(bool, rows)]
    return [row for row, apart in zip(rows, before, strict=False) if row or apart]
