"""A command in a real pseudo-terminal, with pyte playing the terminal."""

import os
import re
import signal
import subprocess
import sys
import termios
import threading

import pyte

from harness import forking
from harness.litter import remove_left_by
from harness.machine import FARHAND

ENTER, ESC, TAB = "\r", "\x1b", "\t"
UP, DOWN, RIGHT, LEFT = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D"
BACKSPACE = "\x7f"
ALT_ENTER, SHIFT_ENTER = "\x1b\r", "\x1b[27;2;13~"

# Makes the terminal the command's own, so that it gets a hang-up and resizes. A preexec_fn would do
# it too, but is not safe in a process that uses gRPC.
_TAKE_TERMINAL = 'exec 3<>"$0" 3>&-; exec "$@"'
_TAKE_TERMINAL_ON_MACOS = (
    "import fcntl, os, sys, termios; fcntl.ioctl(0, termios.TIOCSCTTY); "
    "os.execvp(sys.argv[1], sys.argv[1:])"
)
_ALTERNATE_SCREEN = 1049
# Asks for modified keys. pyte would take it for a colour.
_KEY_MODE = re.compile(rb"\x1b\[>4(;\d)?m")


def alt(key):
    return ESC + key


def ctrl(letter):
    return chr(ord(letter) & 0x1F)


class _Screen(pyte.Screen):
    """Keeps the rows that scroll off the top, and does not rewrap on a resize, like xterm."""

    def __init__(self, columns, rows):
        super().__init__(columns, rows)
        self.scrolled = []
        # The main screen's rows and cursor, while the alternate screen is shown.
        self.main = None
        self.bells = 0

    def select_graphic_rendition(self, *codes, **options):
        # pyte has no dim, so a dim cell has `blink`, which the chat never uses.
        super().select_graphic_rendition(*(5 if code == 2 else code for code in codes), **options)

    def bell(self, *_):
        self.bells += 1

    def set_mode(self, *modes, **options):
        if _ALTERNATE_SCREEN in modes and not self.main:
            self.main = dict(self.buffer), self.cursor.x, self.cursor.y
            self.buffer.clear()
        super().set_mode(*modes, **options)

    def reset_mode(self, *modes, **options):
        if _ALTERNATE_SCREEN in modes and self.main:
            (rows, self.cursor.x, self.cursor.y), self.main = self.main, None
            self.buffer.clear()
            self.buffer.update(rows)
            self.ensure_vbounds()
        super().reset_mode(*modes, **options)

    def row(self, y):
        cells = self.buffer[y]
        return "".join(cells[x].data for x in range(self.columns)).rstrip()

    def index(self):
        if self.cursor.y == self.lines - 1 and not self.main:
            self.scrolled.append(self.row(0))
        super().index()

    def resize(self, lines, columns):
        # pyte would drop the top rows. Terminals drop those below the cursor, and keep the rest.
        y, x = self.cursor.y, self.cursor.x
        self.cursor.y = self.lines - 1
        for _ in range(y + 1 - lines):
            self.index()
        for below in range(lines, self.lines):
            self.buffer.pop(below, None)
        self.lines = min(self.lines, lines)
        self.set_margins()
        super().resize(lines, columns)
        self.cursor.y, self.cursor.x = min(y, lines - 1), min(x, columns - 1)


class Terminal:
    """`env` is the command's whole environment, but for TERM."""

    def __init__(self, command, *, env, cwd=None, columns=80, rows=24, popen=subprocess.Popen):
        self._screen = _Screen(columns, rows)
        self._stream = pyte.ByteStream(self._screen)
        self._changed = threading.Condition()
        self._ended = False
        self._unparsed = b""
        # Every byte that the command wrote.
        self.output = bytearray()
        self._master, slave = os.openpty()
        termios.tcsetwinsize(self._master, (rows, columns))
        wrapper = (
            [sys.executable, "-c", _TAKE_TERMINAL_ON_MACOS]
            if sys.platform == "darwin"
            else ["/bin/sh", "-c", _TAKE_TERMINAL, os.ttyname(slave)]
        )
        self.process = popen(
            # A forked command takes the terminal by itself.
            [*(wrapper if popen is subprocess.Popen else ()), *map(str, command)],
            env={"TERM": "xterm-256color", **env},
            cwd=cwd,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
        )
        os.close(slave)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @classmethod
    def chat(cls, machine, *words, env=None, **size):
        """The installed command on a test's machine, once its conversation is open."""
        env = machine.environment | (env or {})
        popen = machine.popen(forking.CHAT, env)
        terminal = cls([FARHAND, *words], env=env, cwd=machine.cwd, popen=popen, **size)
        try:
            terminal.wait_for("· /help")
        except BaseException:
            terminal.close()
            raise
        return terminal

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def type(self, keys):
        data = keys.encode()
        while data:
            data = data[os.write(self._master, data) :]

    def press(self, keys, shown):
        self.type(keys)
        return self.wait_for(shown)

    def paste(self, text):
        self.type("\x1b[200~" + text.replace("\n", "\r") + "\x1b[201~")

    def choose(self, words):
        """Wait for the chat's menu to offer an item, then filter it down to that and take it."""
        self.wait_for(re.compile(f"┃ [▸ ] .*{re.escape(words)}(.*\n)+┃ .* esc closes"))
        self.type(words + ENTER)

    def resize(self, columns, rows):
        with self._changed:
            self._screen.resize(rows, columns)
            termios.tcsetwinsize(self._master, (rows, columns))

    @property
    def screen(self):
        with self._changed:
            return "\n".join(map(self._screen.row, range(self._screen.lines))).rstrip()

    @property
    def on_alternate_screen(self):
        return self._screen.main is not None

    @property
    def bells(self):
        return self._screen.bells

    @property
    def scrollback(self):
        with self._changed:
            return "\n".join(self._screen.scrolled)

    @property
    def text(self):
        """The scrollback, then the screen. The alternate screen has no scrollback."""
        with self._changed:
            above = [] if self.on_alternate_screen else self._screen.scrolled
            return "\n".join([*above, self.screen])

    @property
    def cells(self):
        """The screen's pyte cells, from its first row with text to its last."""
        with self._changed:
            screen = self._screen
            used = [y for y in range(screen.lines) if screen.row(y)]
            rows = (screen.buffer[y] for y in range(used[0], used[-1] + 1))
            return [[row[x] for x in range(screen.columns)] for row in rows]

    def cell_at(self, words):
        """The pyte cell, with its colours, at which `words` first begin on the screen."""
        with self._changed:
            rows = self.screen.split("\n")
            y = next(y for y, row in enumerate(rows) if words in row)
            return self._screen.buffer[y][rows[y].index(words)]

    def wait_for(self, wanted, timeout=20):
        """Wait until the scrollback or the screen has a string, or matches a compiled pattern."""
        pattern = wanted if isinstance(wanted, re.Pattern) else re.compile(re.escape(wanted))
        return self.wait_until(lambda: pattern.search(self.text), timeout, repr(wanted))

    def wait_until_gone(self, words, timeout=20):
        self.wait_until(lambda: words not in self.screen, timeout, f"{words!r} to go")

    def wait_until(self, condition, timeout=20, what="a condition"):
        with self._changed:
            self._changed.wait_for(lambda: self._ended or condition(), timeout)
            found = condition()
            assert found, f"Waited in vain for {what}. The terminal has:\n{self.text[-6000:]}"
            return found

    def wait_for_exit(self, timeout=20):
        """The exit code, once all output has been read."""
        self.wait_until(lambda: self._ended, timeout, "the command's end")
        return self.process.wait(timeout)

    def hang_up(self):
        self.process.send_signal(signal.SIGHUP)

    def close(self):
        self.process.kill()
        self.process.wait()
        remove_left_by(self.process)
        self._reader.join(5)
        os.close(self._master)

    def _read(self):
        while True:
            try:
                data = os.read(self._master, 1 << 16)
            except OSError:  # Linux's way of saying that the other end is closed.
                data = b""
            with self._changed:
                self.output += data
                self._feed(data)
                self._ended = not data
                self._changed.notify_all()
            if not data:
                return

    def _feed(self, data):
        # Synchronized output: a frame that has begun is shown only once it is whole.
        waiting = self._unparsed + data
        begun = waiting.rfind(b"\x1b[?2026h")
        cut = begun if data and begun > waiting.rfind(b"\x1b[?2026l") else len(waiting)
        self._stream.feed(_KEY_MODE.sub(b"", waiting[:cut]))
        self._unparsed = waiting[cut:]
