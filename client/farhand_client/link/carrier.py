"""Puts a carrier (an ssh session, a relay's websocket) behind a private unix socket."""

import asyncio
import functools
import shutil
import socket
import tempfile
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from farhand_client.link.road import SILENCE_SECONDS, Endpoint
from farhand_relay.stream import Pipe, Stream, splice

T = TypeVar("T")


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="carrier", daemon=True).start()
    return loop


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run on the loop that all carriers share, and wait for the result."""
    future = asyncio.run_coroutine_threadsafe(work, _loop())
    try:
        return future.result()
    finally:
        future.cancel()


class _Heard:
    """Ends a stream that has gone silent. gRPC's heartbeats keep a live one from doing so.

    Any byte counts. On a slow link the answer to a heartbeat can queue behind a long page.
    """

    def __init__(self, stream: Stream) -> None:
        self.write, self.close = stream.write, stream.close
        self._stream = stream
        self.fell_silent = False

    async def read(self) -> bytes:
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                return await self._stream.read()
        except TimeoutError:
            self.fell_silent = True
            return b""


def carry(stream: Stream) -> Endpoint:
    """A socket whose first connection is spliced to `stream`, which was opened through `run`."""
    # Not TMPDIR, whose path may be too long for a socket.
    folder = tempfile.mkdtemp(prefix="farhand-link-", dir="/tmp")
    path = f"{folder}/link.sock"
    listener = socket.socket(socket.AF_UNIX)
    listener.setblocking(False)
    listener.bind(path)
    listener.listen(1)
    heard = _Heard(stream)

    def remove() -> None:
        shutil.rmtree(folder, ignore_errors=True)

    async def serve() -> None:
        try:
            with listener:
                accepted, _ = await _loop().sock_accept(listener)
            remove()
            await splice(Pipe(*await asyncio.open_unix_connection(sock=accepted)), heard)
        finally:
            await stream.close()

    serving = asyncio.run_coroutine_threadsafe(serve(), _loop())

    def close() -> None:
        remove()
        serving.cancel()

    return Endpoint(path, close, fell_silent=lambda: heard.fell_silent)
