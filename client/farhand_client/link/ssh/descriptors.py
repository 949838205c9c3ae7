"""A pair of file descriptors as a Stream."""

import asyncio
import os
from collections.abc import Callable

_CHUNK = 256 * 1024


class Descriptors:
    """Owns both descriptors."""

    def __init__(self, source: int, sink: int) -> None:
        self._source = source
        self._sink = sink
        self._closed = False
        os.set_blocking(source, False)
        os.set_blocking(sink, False)

    async def read(self) -> bytes:
        loop = asyncio.get_running_loop()
        while not self._closed:
            try:
                return os.read(self._source, _CHUNK)
            except BlockingIOError:
                await self._ready(self._source, loop.add_reader, loop.remove_reader)
        return b""

    async def write(self, data: bytes) -> None:
        loop = asyncio.get_running_loop()
        left = memoryview(data)
        while left:
            if self._closed:
                raise BrokenPipeError
            try:
                left = left[os.write(self._sink, left) :]
            except BlockingIOError:
                await self._ready(self._sink, loop.add_writer, loop.remove_writer)

    async def close(self) -> None:
        if not self._closed:
            self._closed = True
            loop = asyncio.get_running_loop()
            loop.remove_reader(self._source)
            loop.remove_writer(self._sink)
            os.close(self._source)
            os.close(self._sink)

    async def _ready(
        self,
        descriptor: int,
        watch: Callable[[int, Callable[[], None]], None],
        unwatch: Callable[[int], bool],
    ) -> None:
        ready = asyncio.Event()
        watch(descriptor, ready.set)
        try:
            await ready.wait()
        finally:
            if not self._closed:  # Otherwise the number may be another file's by now.
                unwatch(descriptor)
