"""A plain box that takes keys while prompt-toolkit loads, which is most of the launch's time."""

import _thread
import codecs
import os
import re
import select
import sys
import termios

_IFLAG, _LFLAG, _CC = 0, 3, 6
_NOT_TEXT = r"\x1b(?:\[[0-?]*[ -/]*[@-~]?|.)?|[\x00-\x07\x09-\x1f\x80-\x9f]"


class EarlyBox:
    """It only echoes. All keys are handed over, and mean what they would have meant later."""

    def __enter__(self) -> "EarlyBox":
        # A keystroke takes the interpreter back from a busy thread several times before its echo.
        sys.setswitchinterval(0.0005)
        self._modes, raw = termios.tcgetattr(0), termios.tcgetattr(0)
        raw[_IFLAG] &= ~termios.ICRNL
        raw[_LFLAG] &= ~(termios.ECHO | termios.ICANON | termios.ISIG)
        raw[_CC][termios.VMIN] = 1
        termios.tcsetattr(0, termios.TCSANOW, raw)
        self._typed = ""
        self._is_open = True
        self._stop_asked, self._ask_stop = os.pipe()
        self._listening = _thread.allocate_lock()
        self._listening.acquire()
        os.write(1, b"\x1b[?2004h")  # A paste is marked from the start, so that it is never sent.
        self._draw()
        _thread.start_new_thread(self._listen, ())
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._is_open:
                self.hand_over()
                os.write(1, b"\r\x1b[K\x1b[?2004l")
            termios.tcsetattr(0, termios.TCSANOW, self._modes)
        except (OSError, termios.error):  # The terminal has gone.
            return

    def hand_over(self) -> str:
        """Stop reading, and give all that was typed."""
        self._is_open = False
        os.close(self._ask_stop)
        self._listening.acquire()
        os.close(self._stop_asked)
        return self._typed

    def _listen(self) -> None:
        decoder = codecs.getincrementaldecoder(sys.stdin.encoding)("surrogateescape")
        try:
            while True:
                # It never stops in the middle of a character.
                watched = [0] if decoder.getstate()[0] else [0, self._stop_asked]
                ready = select.select(watched, [], [], None if len(watched) > 1 else 0.1)[0]
                if self._stop_asked in ready or not ready or not (data := os.read(0, 1 << 16)):
                    return
                self._typed += decoder.decode(data)
                self._draw()
        except OSError:
            return
        finally:
            self._listening.release()

    def _draw(self) -> None:
        shown: list[str] = []
        for character in re.sub(_NOT_TEXT, "", self._typed[-400:]) if self._typed else "":
            if character in "\x7f\b":
                del shown[-1:]
            else:
                shown.append(character)
        # It stays on one row even if every character is wide.
        room = max(1, (os.get_terminal_size(1).columns or 80) // 2 - 2)
        os.write(1, f"\r❯ {''.join(shown[-room:])}\x1b[K".encode(errors="replace"))
