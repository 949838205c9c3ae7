"""The demo's relay, and the laptop's cable to it. Both live in this process, and end with it."""

import asyncio
import contextlib
import threading

from farhand_client.link import carrier
from farhand_relay.address import url_of
from farhand_relay.service import running
from farhand_relay.stream import Pipe, splice

_LOOPBACK = "127.0.0.1"


class Network:
    def __init__(self) -> None:
        # Set from the first cut on.
        self.was_cut = threading.Event()
        self._down = False
        self._sockets: list[asyncio.StreamWriter] = []
        self._stack = contextlib.AsyncExitStack()
        self._relay_port, cable_port = carrier.run(self._start())
        self.relay_url = url_of(_LOOPBACK, self._relay_port)
        self.cable_url = url_of(_LOOPBACK, cable_port)

    def cut(self) -> None:
        """Drop the laptop's TCP connections with no goodbye, and every new one until `mend`."""

        async def drop() -> None:
            self._down = True
            for socket in self._sockets:
                socket.transport.abort()

        carrier.run(drop())
        self.was_cut.set()

    def mend(self) -> None:
        self._down = False

    async def _start(self) -> tuple[int, int]:
        relay = await self._stack.enter_async_context(running(_LOOPBACK, 0))
        cable = await asyncio.start_server(self._carry, _LOOPBACK, 0)
        return relay.port, cable.sockets[0].getsockname()[1]

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._down:
            writer.transport.abort()
            return
        self._sockets.append(writer)
        relay = await asyncio.open_connection(_LOOPBACK, self._relay_port)
        await splice(Pipe(reader, writer), Pipe(*relay))
