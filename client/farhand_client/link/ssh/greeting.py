"""Finds the far machine's greetings amid whatever its shell prints."""

import asyncio
import contextlib
from urllib.parse import parse_qsl

from farhand_client.link.greeting import NUDGE, prefix
from farhand_relay.stream import Stream

_NUDGE_SECONDS = 0.5
_LONGEST = 64 * 1024


class Greetings:
    """Reads the greetings out of a stream, and is a Stream of all that follows the last."""

    def __init__(self, stream: Stream, nonce: str) -> None:
        self._stream = stream
        self._prefix = prefix(nonce)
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
        _, found, rest = self._unread.partition(self._prefix)
        line, newline, after = rest.partition(b"\n")
        if newline:
            self._unread = after
            return line
        begun = found and len(rest) < _LONGEST
        self._unread = found + rest if begun else self._unread[-len(self._prefix) :]
        return None

    async def _nudge(self) -> None:
        with contextlib.suppress(OSError):
            while not self._greeted:
                await asyncio.sleep(_NUDGE_SECONDS)
                await self._stream.write(NUDGE)
