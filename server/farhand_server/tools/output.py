"""Keeps the two ends of a command's output, and streams it at a bounded rate."""

import asyncio
import codecs
from collections.abc import Callable

HEAD = 10_000
TAIL = 20_000
_STREAM_SECONDS = 0.05


class Output:
    def __init__(self, emit: Callable[[str], None]) -> None:
        self._emit = emit
        self._head = b""
        self._tail = b""
        self._size = 0
        self._streamed = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pause: asyncio.TimerHandle | None = None

    def add(self, chunk: bytes) -> None:
        self._size += len(chunk)
        self._head += chunk[: HEAD - len(self._head)]
        self._tail = (self._tail + chunk[-TAIL:])[-TAIL:]
        if self._pause is None:
            self._tick()

    def close(self) -> None:
        if self._pause:
            self._pause.cancel()
        self._stream()

    def text(self) -> str:
        rest = self._size - len(self._head)
        gap = f"\n[{rest - TAIL:,} bytes left out]\n".encode() if rest > TAIL else b""
        return (self._head + gap + (self._tail[-rest:] if rest else b"")).decode(errors="replace")

    def _tick(self) -> None:
        loop = asyncio.get_running_loop()
        self._pause = loop.call_later(_STREAM_SECONDS, self._tick) if self._stream() else None

    def _stream(self) -> bool:
        fresh, self._streamed = self._size - self._streamed, self._size
        if fresh:
            gap = b"\n[...]\n" if fresh > TAIL else b""
            if text := self._decoder.decode(gap + self._tail[-fresh:]):
                self._emit(text)
        return fresh > 0
