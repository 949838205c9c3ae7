"""Lends the terminal to a background process group for as long as it prompts."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def _terminal() -> Iterator[int]:
    descriptor = os.open("/dev/tty", os.O_RDWR)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def has_terminal() -> bool:
    with contextlib.suppress(OSError), _terminal():
        return True
    return False


class Loan:
    """ssh runs in a process group of its own, which Ctrl+C does not reach.

    To prompt it must be in the foreground, and the kernel stops it when it tries. Only then is it
    given the terminal, so a login with no prompt never disturbs the rest of a pipeline.
    """

    def __init__(self, group: int) -> None:
        self.asked = False
        self._group = group
        self._over = False
        self._changing = threading.Lock()

    def stopped(self, by: int) -> None:
        """Answer the group's being stopped by a signal."""
        with self._changing:
            if self._over or by not in (signal.SIGTTIN, signal.SIGTTOU):
                return
            self.asked = True
            # In a background job this stops the client too, until `fg`.
            with _terminal() as terminal:
                os.tcsetpgrp(terminal, self._group)
            os.killpg(self._group, signal.SIGCONT)

    def end(self) -> None:
        with self._changing:
            if self.asked and not self._over:
                self._take_back()
            self._over = True

    def _take_back(self) -> None:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTOU})
        with contextlib.suppress(OSError), _terminal() as terminal:
            if os.tcgetpgrp(terminal) == self._group:
                os.tcsetpgrp(terminal, os.getpgrp())
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
