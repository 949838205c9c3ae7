"""Matches the model's regular expression in a process of its own, where it can stall nothing."""

import asyncio
import contextlib
import json
import socket
import subprocess
import sys
from typing import Self

SECONDS = 2
# Each line of input is answered by one line. The alarm kills a match that takes too long.
_MATCHER = r"""
import json, re, signal, sys
def answer(value):
    signal.alarm(0)
    print(json.dumps(value), flush=True)
seconds, source, rest = int(sys.argv[1]), json.loads(input()), b""
signal.alarm(seconds)
try:
    pattern = re.compile(source)
except Exception as error:
    sys.exit(answer(str(error)))
answer(None)
for line in sys.stdin:
    signal.alarm(seconds)
    data = rest + json.loads(line).encode("latin-1")
    rest = data.rpartition(b"\n")[2][-4096:]
    text = re.sub(r"\x1b\[[0-9;]*m", "", data.decode(errors="replace"))
    answer(next((each[:500] for each in text.splitlines() if pattern.search(each)), None))
"""


class TooSlow(Exception):
    """The pattern ran out of time."""


class Matcher:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        with theirs:
            # If the engine dies, it ends with its input.
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _MATCHER, str(SECONDS)],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )

    @classmethod
    async def start(cls, pattern: str) -> Self:
        """Raises ValueError for a pattern that cannot be used."""
        matcher = cls()
        try:
            if mistake := await matcher._ask(pattern):
                raise ValueError(mistake)
        except BaseException:
            matcher.close()
            raise
        return matcher

    async def search(self, output: bytes) -> str | None:
        """The first line that matches. One that is cut off is tried again with the next output."""
        return await self._ask(output.decode("latin-1"))

    async def _ask(self, text: str) -> str | None:
        loop, line = asyncio.get_running_loop(), b""
        with contextlib.suppress(ConnectionError):
            await loop.sock_sendall(self._socket, json.dumps(text).encode() + b"\n")
            while not line.endswith(b"\n") and (more := await loop.sock_recv(self._socket, 8192)):
                line += more
        if not line.endswith(b"\n"):
            raise TooSlow
        answer: str | None = json.loads(line)
        return answer

    def close(self) -> None:
        self._socket.close()
        self._process.kill()
        self._process.wait()
