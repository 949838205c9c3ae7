"""A relay's open sockets: counted from their first byte, and cut when they go quiet."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import Any

from websockets.asyncio.server import ServerConnection
from websockets.protocol import State

from farhand_relay import wire
from farhand_relay.limits import Limits, Network, address_of, is_trusted

# Sockets past a limit that are still let in, only to be told why they are refused.
SPARE = 64
# How many times in a row a socket is found quiet before it is cut.
LOOKS = 6
_MOST_REQUEST_BYTES = 16 * 1024


class Sockets:
    def __init__(self, limits: Limits, proxies: Sequence[Network]) -> None:
        self._limits = limits
        self._proxies = proxies
        self._open: set[Socket] = set()
        self._by_address: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._open)

    def add(self, socket: "Socket") -> None:
        self._open.add(socket)
        if socket.peer and not is_trusted(socket.peer, self._proxies):
            self.attribute(socket, [])
        if not socket.peer or self.is_full(SPARE) or self.is_crowded(socket.address, SPARE):
            socket.transport.abort()

    def attribute(self, socket: "Socket", forwarded_for: Sequence[str]) -> None:
        """Count it against its address, which behind a proxy only its request tells."""
        if not socket.address and socket in self._open:
            socket.address = address_of(socket.peer, forwarded_for, self._proxies)
            self._by_address[socket.address] += 1

    def remove(self, socket: "Socket") -> None:
        self._open.discard(socket)
        if socket.address:
            self._by_address[socket.address] -= 1
            if not self._by_address[socket.address]:
                del self._by_address[socket.address]

    def is_full(self, spare: int = 0) -> bool:
        return len(self._open) > self._limits.connections + spare

    def is_crowded(self, address: str, spare: int = 0) -> bool:
        return self._by_address[address] > self._limits.connections_per_address + spare

    def cut_quiet(self) -> None:
        # Counting looks, not seconds, spares everybody when it was the relay that stood still.
        for socket in list(self._open):
            # One that is held back for a slow reader cannot be heard.
            if socket.transport.is_reading():
                socket.quiet_looks += 1
            if socket.quiet_looks > LOOKS:
                socket.transport.abort()

    def cut_all(self) -> None:
        for socket in list(self._open):
            socket.transport.abort()


class Socket(ServerConnection, wire.BoundedConnection):
    def __init__(self, sockets: Sockets, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._sockets = sockets
        self._request_bytes = 0
        self.peer = ""
        self.address = ""
        self.quiet_looks = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        # A socket that was reset at once has no peer.
        self.peer = (self.remote_address or [""])[0]
        self._sockets.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._sockets.remove(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self.state is State.OPEN:
            self.quiet_looks = 0
        elif self.state is State.CONNECTING:
            self._request_bytes += len(data)
        if self._request_bytes > _MOST_REQUEST_BYTES:
            self.transport.abort()
        else:
            super().data_received(data)
