"""Ends the running commands if the engine dies with no chance to do so itself.

One small shell, started with the first command, is told of every change to the list. Its input
closes when the engine ends, however that happens.
"""

import contextlib
import socket
import subprocess
import sys

from farhand_server.tools import descendants

_WATCH = """
while read -r line; do running=$line; done
[ -z "$running" ] || exec "$0" -I -S "$1" $running
"""


class Lifeline:
    def __init__(self) -> None:
        # Each command's leader, by the inode of its pipe.
        self._running: dict[int, int] = {}
        self._watcher: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def hold(self, pipe: int, leader: int = 0) -> None:
        """First with no leader, as the engine may die just after it has started one."""
        self._running[pipe] = leader
        self._tell()

    def release(self, pipe: int) -> None:
        del self._running[pipe]
        self._tell()

    def _tell(self) -> None:
        line = " ".join(f"{leader}:{pipe}" for pipe, leader in self._running.items())
        # A command is worth running even when the watcher cannot be had.
        with contextlib.suppress(OSError):
            self._connection().send(f"{line}\n".encode(), socket.MSG_DONTWAIT)

    def _connection(self) -> socket.socket:
        if self._watcher and self._watcher[0].poll() is None:
            return self._watcher[1]
        if self._watcher:
            self._watcher[1].close()
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                ["/bin/sh", "-c", _WATCH, sys.executable, descendants.__file__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={},
                start_new_session=True,
            )
        self._watcher = process, ours
        return ours
