"""A command on a pseudo-terminal that only notes when bytes come. Emulating a screen takes time."""

import contextlib
import itertools
import os
import random
import shutil
import signal
import subprocess
import termios
import threading
import time

from harness.waiting import PATIENCE

# A program that asks and gets no answer would wait out a timeout of its own.
_ANSWERS = {
    b"\x1b[6n": b"\x1b[1;1R",
    b"\x1b[c": b"\x1b[?62;22c",
    b"\x1b]10;?": b"\x1b]10;rgb:ffff/ffff/ffff\x1b\\",
    b"\x1b]11;?": b"\x1b]11;rgb:0000/0000/0000\x1b\\",
}
# No escape sequence ends in one of these, and no screen in the benchmark has one.
_KEYS = "QXZ"
_BACKSPACE = "\x7f"


class Tty:
    def __init__(self, command, machine):
        # A chat would bring back what an earlier one left typed.
        shutil.rmtree(machine.home.client / "drafts", ignore_errors=True)
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (40, 120))
        modes = termios.tcgetattr(slave)
        modes[3] &= ~termios.ECHO  # Any echo is then the program's own.
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        self._changed = threading.Condition()
        self._output = bytearray()
        self._searched = 0
        self.launched = self._written = time.perf_counter()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *map(str, command)],
            env=machine.environment,
            cwd=machine.cwd,
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._reader.join(1)
        os.close(self._master)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def shows(self, text, within):
        """Whether `text` comes in time, after what was last found."""
        wanted, searched = text.encode(), self._searched

        def found():
            nonlocal searched
            if (at := self._output.find(wanted, searched)) < 0:
                searched = max(searched, len(self._output) - len(wanted))
                return False
            self._searched = at + len(wanted)
            return True

        with self._changed:
            return self._changed.wait_for(found, within)

    def wait_for(self, text):
        """The moment at which `text` had come."""
        assert self.shows(text, PATIENCE), f"no {text!r} after {bytes(self._output[-600:])}"
        return time.perf_counter()

    def settle(self, seconds, since=None):
        """Wait until nothing has come for that long. Returns when something last came."""
        since = since or time.perf_counter()
        while (left := max(since, self._written) + seconds - time.perf_counter()) > 0:
            assert time.perf_counter() < since + PATIENCE, f"no rest: {bytes(self._output[-600:])}"
            time.sleep(left)
        return self._written

    @property
    def on_alternate_screen(self):
        return self._output.rfind(b"\x1b[?1049h") > self._output.rfind(b"\x1b[?1049l")

    def first_echo(self):
        """Seconds from the launch until a key is shown. It is typed again, as some drop keys."""
        for _ in range(PATIENCE * 50):
            self.type("§")
            if self.shows("§", 0.02):
                return time.perf_counter() - self.launched
        raise AssertionError(f"no echo after {bytes(self._output[-600:])}")

    def echoes(self, count):
        """The seconds until each of `count` keys is shown."""
        seconds = []
        for key in itertools.islice(itertools.cycle(_KEYS), count):
            with self._changed:
                self._searched = len(self._output)
            typed = time.perf_counter()
            self.type(key)
            seconds.append(self.wait_for(key) - typed)
            self.type(_BACKSPACE)
            time.sleep(random.uniform(0.02, 0.05))
        return seconds

    def _read(self):
        with contextlib.suppress(OSError):
            while data := os.read(self._master, 1 << 16):
                with self._changed:
                    self._output += data
                    self._written = time.perf_counter()
                    self._changed.notify_all()
                asked = sorted((data.find(question), question) for question in _ANSWERS)
                os.write(self._master, b"".join(_ANSWERS[each] for at, each in asked if at >= 0))
