"""Byte streams, and the one splice that joins two of them on every road."""

import asyncio
import contextlib
from typing import Protocol

_CHUNK = 256 * 1024


class Stream(Protocol):
    """Ordered bytes in both directions. A broken one reads b"" or raises OSError."""

    async def read(self) -> bytes:
        """The next bytes, or b"" at the end."""

    async def write(self, data: bytes) -> None:
        """Send, and wait while the other side is behind."""

    async def close(self) -> None:
        """End both directions. Never raises, and may be called twice."""


class Pipe:
    """A socket, or a pair of pipes, as a Stream."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def read(self) -> bytes:
        return await self._reader.read(_CHUNK)

    async def write(self, data: bytes) -> None:
        self._writer.write(data)
        await self._writer.drain()

    async def close(self) -> None:
        self._writer.close()


async def splice(one: Stream, other: Stream) -> None:
    """Copy bytes both ways, with back-pressure, until either side ends; then close both."""
    copies = [asyncio.create_task(_copy(one, other)), asyncio.create_task(_copy(other, one))]
    try:
        done, _ = await asyncio.wait(copies, return_when=asyncio.FIRST_COMPLETED)
        for copy in done:
            copy.result()
    finally:
        for copy in copies:
            copy.cancel()
        await asyncio.gather(one.close(), other.close())


async def _copy(source: Stream, sink: Stream) -> None:
    with contextlib.suppress(OSError):
        while data := await source.read():
            await sink.write(data)
