"""Puts a carrier (an ssh session, a relay's websocket) behind a private unix socket."""

import asyncio
import functools
import shutil
import socket
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

from farhand_client.link.road import Endpoint
from farhand_client.link.silence import Grace, Heard
from farhand_proto.passing import passing_folder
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


def carry(stream: Stream, grace: Grace) -> Endpoint:
    """A socket whose first connection is spliced to `stream`, which was opened through `run`."""
    folder = passing_folder("link")
    path = f"{folder}/link.sock"
    listener = socket.socket(socket.AF_UNIX)
    listener.setblocking(False)
    listener.bind(path)
    listener.listen(1)
    heard = Heard(stream, grace)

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
