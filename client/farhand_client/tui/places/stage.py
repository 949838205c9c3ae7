"""A full-screen application that shows a stack of pages, and runs their calls off its loop."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, Generic, TypeVar

from prompt_toolkit.application import Application
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import DynamicKeyBindings, KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import FormattedTextControl, HSplit, Layout, VSplit, Window
from prompt_toolkit.renderer import Renderer
from prompt_toolkit.styles import Style

from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.plain import plain
from farhand_client.tui.keyboard import ESCAPE_SECONDS, new_keyboard
from farhand_client.tui.lines import ACCENT, BAD, BLANK, BOLD, DIM, GOOD, Line, prose
from farhand_client.tui.places.page import FIELD, Key, Page
from farhand_client.tui.places.rows import FLUSH, hints
from farhand_client.tui.renderer import Terminal, fragments

T = TypeVar("T")
Result = TypeVar("Result")

# A row any wider parts its two ends too far for the eye.
_WIDEST = 140
_MOST_NOTICE_ROWS = 5
_LONGEST_PASTE = 20_000
_LONGEST_TEXT = 64_000


class _WholeFrames(Renderer):
    output: Terminal

    def render(self, app: Application[Any], layout: Layout, is_done: bool = False) -> None:
        with self.output.frame():
            super().render(app, layout, is_done)


class Stage(Generic[Result]):
    """Only `post` and `spawn` may be called from other threads."""

    def __init__(self, link: Link) -> None:
        self.pages: list[Page] = []
        self.header: Callable[[int], list[Line]] = lambda width: []
        # For every page, unless it has its own use for them.
        self.keys: Callable[[], list[Key]] = list
        self._link = link
        self._terminal = Terminal()
        self._notice = ("", "")
        self._loop = asyncio.get_running_loop()
        self._in_burst = False
        self._upper, self._lower = Window(), Window()
        self._no_field = FormattedTextControl("", focusable=True, show_cursor=False)
        self._field = Window(self._no_field, wrap_lines=Condition(self._field_is_tall))
        prompt = Window(FormattedTextControl([(f"{BOLD} {ACCENT}", " ❯ ")]), width=3)
        self._field_row = VSplit([prompt, self._field])
        self._timer: asyncio.TimerHandle | None = None
        bindings = cache(self._bindings)
        self._app: Application[Result] = Application(
            Layout(HSplit([self._upper, self._field_row, self._lower]), self._field),
            key_bindings=DynamicKeyBindings(lambda: bindings(tuple(self._pressable()))),
            include_default_pygments_style=False,
            max_render_postpone_time=None,
            min_redraw_interval=1 / 60,
            terminal_size_polling_interval=None,
            refresh_interval=60,  # Ages are shown in minutes.
            before_render=lambda _: self._compose(),
            input=new_keyboard(),
            output=self._terminal,
        )
        self._app.renderer = _WholeFrames(Style([]), self._terminal, full_screen=True)
        self._app.ttimeoutlen = ESCAPE_SECONDS
        self._app.key_processor.after_key_press += lambda _: self._key_done()

    async def run(self) -> Result:
        outer = self._loop.get_exception_handler()
        self._loop.set_exception_handler(lambda _, why: self._crash(why))
        try:
            return await self._app.run_async(set_exception_handler=False, handle_sigint=False)
        finally:
            self._loop.set_exception_handler(outer)
            self.close(self.pages[0])

    def leave(self, result: Result) -> None:
        if self._app.is_running and not self._app.is_done:
            self._app.exit(result=result)

    def open(self, page: Page) -> None:
        self.pages.append(page)
        self.focus()

    def close(self, page: Page) -> None:
        """Take away `page` and all above it."""
        while page in self.pages:
            self.pages.pop().closed()
        self.focus()

    def show_only(self, page: Page) -> None:
        if self.pages:
            self.close(self.pages[0])
        self.open(page)

    def focus(self) -> None:
        """Give the keyboard to the top page's field."""
        field = self.pages[-1].field if self.pages else None
        self._field.content = field.control if field else self._no_field

    def redraw(self, after: float) -> None:
        """Ask for one more frame, for a clock that is on the screen."""
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(after, self._app.invalidate)

    def copy(self, text: str) -> None:
        self._terminal.copy(text)
        self.say("Copied, if this terminal lets programs do that.")

    def say(self, sentence: str) -> None:
        """Shown until the next key."""
        self._notice = (sentence, GOOD)

    def complain(self, failure: Exception | str) -> None:
        self._notice = (str(failure), BAD)

    def do(self, doing: str, rpc: Callable[[Api], T], then: Callable[[T], object]) -> None:
        """Make a call for the top page, which makes no other until it has ended.

        A dialog's call that a cut link holds up is given up with the dialog: esc means no.
        """
        page, is_dialog = self.pages[-1], len(self.pages) > 1
        if page.doing:
            return
        page.doing = doing

        def unless_given_up(api: Api) -> T:
            if is_dialog and page not in self.pages:
                raise Failure("What you cancelled during the cut was not sent again.")
            return rpc(api)

        def ended(outcome: Callable[[Any], object], value: object) -> None:
            page.doing = ""
            outcome(value)

        work = partial(self._link.call, unless_given_up)
        self.spawn(work, partial(ended, then), partial(ended, self.complain))

    def spawn(
        self,
        work: Callable[[], T],
        then: Callable[[T], object],
        failed: Callable[[Exception], object],
    ) -> None:
        """`work` runs in a thread; `then` or `failed` follows on the loop."""

        def run() -> None:
            try:
                self.post(partial(then, work()))
            except (Failure, OSError) as failure:
                self.post(partial(failed, failure))
            except Exception as error:
                self.post(partial(self._crash, {"exception": error}))

        threading.Thread(target=run, daemon=True).start()

    def post(self, action: Callable[[], object]) -> None:
        def run() -> None:
            if self._app.is_running and not self._app.is_done:
                action()
                self._app.invalidate()

        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(run)

    def _crash(self, why: dict[str, Any]) -> None:
        if self._app.is_running and not self._app.is_done:
            self._app.exit(exception=why.get("exception") or RuntimeError(why["message"]))

    def _keys(self) -> list[Key]:
        return [*self.pages[-1].keys(), *self.keys()]

    def _pressable(self) -> dict[str, Key]:
        return {press: key for key in reversed(self._keys()) for press in key.presses}

    def _bindings(self, presses: tuple[str, ...]) -> KeyBindings:
        bindings = KeyBindings()
        # Alt and a key arrive together. An escape that came alone need not wait for a second key.
        alone = Condition(lambda: not self._app.key_processor.input_queue)
        for press in presses:
            eager = alone if press == "escape" else True
            bindings.add(*press.split(), eager=eager)(partial(self._pressed, press))
        no_field = Condition(lambda: self.pages[-1].field is None)
        bindings.add(Keys.Any, filter=no_field)(self._typed)
        bindings.add(Keys.BracketedPaste)(self._pasted)
        bindings.add("c-z")(lambda event: event.app.suspend_to_background())
        return bindings

    def _pressed(self, press: str, event: KeyPressEvent) -> None:
        key = self._pressable()[press]
        # Keys that arrive together may be a paste that the terminal did not mark as one.
        if key.deliberate and (self._in_burst or event.key_processor.input_queue):
            return
        self._notice = ("", "")
        try:
            key.run()
        except Failure as failure:
            self.complain(failure)

    def _typed(self, event: KeyPressEvent) -> None:
        if not event.data.isprintable():
            return
        text, waiting = event.data, event.key_processor.input_queue
        while self.pages[-1].takes_text and waiting and len(waiting[0].key) == 1:
            text += waiting.popleft().data
        self.pages[-1].typed(text)

    def _pasted(self, event: KeyPressEvent) -> None:
        self._notice = ("", "")
        page, text = self.pages[-1], event.data.replace("\r\n", "\n").replace("\r", "\n")
        tall = self._field_is_tall()
        what, most = ("text", _LONGEST_TEXT) if tall else ("line", _LONGEST_PASTE)
        if len(text) > most and not page.takes_text:
            self.complain(f"That paste is too long: a {what} here takes {most:,} characters.")
        elif page.field:
            text = plain(text).strip("\n")
            page.field.buffer.insert_text(text if tall else text.replace("\n", " "))
        else:
            page.pasted(text)

    def _field_is_tall(self) -> bool:
        return bool(self.pages and (field := self.pages[-1].field) and field.tall)

    def _key_done(self) -> None:
        self._in_burst = bool(self._app.key_processor.input_queue)

    def _compose(self) -> None:
        height, columns = self._app.output.get_size()
        width = max(20, min(columns - 2, _WIDEST))
        page = self.pages[-1]
        sentence, style = (page.doing, DIM) if page.doing else self._notice
        notice = prose(sentence, style, width)[:_MOST_NOTICE_ROWS] if sentence else [BLANK]
        head = self.header(width)

        def lay_out(foot: list[Line]) -> tuple[int, list[Line], list[Line]]:
            room = max(1, height - len(head) - len(foot))
            return room, page.rows(width, room)[:room], foot

        def footer() -> list[Line]:
            named: dict[str, str] = {}
            for key in self._keys():  # Of two with one label, the first is the one that works.
                named.setdefault(key.label, key.does)
            return [*notice, *hints(named.items(), width)]

        room, body, foot = lay_out(footer())
        if foot != (newer := footer()):  # Drawing has moved the cursor, on which keys depend.
            room, body, foot = lay_out(newer)
        rows = [*head, *body, *[BLANK] * (room - len(body)), *foot][:height]
        fields = [at for at, row in enumerate(rows) if row[:1] == (FIELD,)]
        at = end = fields[-1] + 1 if page.field and fields else len(rows)
        while page.field and at - 1 in fields:
            at -= 1
        self._field_row.height = self._field.height = end - at
        for window, shown in ((self._upper, rows[:at]), (self._lower, rows[end:])):
            set_in = [row if row[:1] == (FLUSH,) else (("", " "), *row) for row in shown]
            window.content = FormattedTextControl(fragments(set_in, width + 1))
            window.height = len(shown)
