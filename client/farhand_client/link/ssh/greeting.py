"""What the far machine says before the engine's bytes begin, amid whatever its shell prints.

A greeting is one line: `farhand:NONCE `, then fields encoded as a URL's query. A reader ignores
the fields that it does not know. The far command holds the nonce but never this prefix, so a shell
that echoes the command does not greet.

    version     the bridge's
    ready       the engine's bytes follow
    agent       the session's SSH_AUTH_SOCK
    error       why the engine cannot be had; with `wait`, trying again may help
    waiting     no farhand would serve, and the far shell waits for one line to run

An install adds its own: `send`, `progress`, and one of `lacks`, `failed` and `installed`.
"""

import asyncio
import contextlib
from urllib.parse import parse_qsl, urlencode

from farhand_relay.stream import Stream

# A start-up file that waits for a line of input gets this. The far end skips those left over.
NUDGE = b"\n"
_NUDGE_SECONDS = 0.5
_LONGEST = 64 * 1024


def _prefix(nonce: str) -> bytes:
    return f"farhand:{nonce} ".encode()


def greeting(nonce: str, fields: dict[str, str]) -> bytes:
    return _prefix(nonce) + urlencode(fields, errors="surrogateescape").encode() + b"\n"


class Greetings:
    """Reads the greetings out of a stream, and is a Stream of all that follows the last."""

    def __init__(self, stream: Stream, nonce: str) -> None:
        self._stream = stream
        self._prefix = _prefix(nonce)
        self._unread = b""
        self._greeted = False

    async def next(self) -> dict[str, str] | None:
        """The next greeting, or None at the stream's end."""
        nudging = asyncio.create_task(self._nudge())
        try:
            while (line := self._take_line()) is None:
                if not (data := await self._stream.read()):
                    return None
                self._unread += data
        except OSError:
            return None
        finally:
            nudging.cancel()
        self._greeted = True
        return dict(parse_qsl(line.decode(errors="replace"), errors="surrogateescape"))

    async def read(self) -> bytes:
        unread, self._unread = self._unread, b""
        return unread or await self._stream.read()

    async def write(self, data: bytes) -> None:
        await self._stream.write(data)

    async def close(self) -> None:
        await self._stream.close()

    def _take_line(self) -> bytes | None:
        _, prefix, rest = self._unread.partition(self._prefix)
        line, newline, after = rest.partition(b"\n")
        if newline:
            self._unread = after
            return line
        begun = prefix and len(rest) < _LONGEST
        self._unread = prefix + rest if begun else self._unread[-len(self._prefix) :]
        return None

    async def _nudge(self) -> None:
        with contextlib.suppress(OSError):
            while not self._greeted:
                await asyncio.sleep(_NUDGE_SECONDS)
                await self._stream.write(NUDGE)
