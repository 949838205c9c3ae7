"""What the relay and both ends agree on: a websocket as a Stream, and what gets signed."""

import asyncio
import contextlib
import string
from typing import TypeVar
from urllib.parse import quote

from google.protobuf.message import DecodeError, Message
from websockets.asyncio.connection import Connection, broadcast
from websockets.exceptions import ConnectionClosed

MAX_FRAME = 256 * 1024
# A frame is heard only once it is whole, so on a slow link a long one would pass for silence.
_SENT_FRAME = 32 * 1024
# Frames that a connection holds unread before it stops reading its socket.
MAX_QUEUE = 2
PING_SECONDS = 5
CHALLENGE_BYTES = 32
# On a 404, the name of the RelayRefusal that it stands for.
REFUSAL_HEADER = "Farhand-Refusal"
_MOST_UNSENT_BYTES = 8 * MAX_FRAME

_Frame = TypeVar("_Frame", bound=Message)


class Garbled(ConnectionError):
    """The other side sent something that the protocol does not allow at this point."""


class BoundedConnection(Connection):
    """The library answers pings without back-pressure, so pongs that nobody reads would pile up."""

    def data_received(self, data: bytes) -> None:
        if self.transport.get_write_buffer_size() > _MOST_UNSENT_BYTES:
            self.transport.abort()
        else:
            super().data_received(data)


class Websocket:
    """A websocket as a Stream, which carries protobuf frames until the ends are joined."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def read(self) -> bytes:
        try:
            return await self._connection.recv(decode=False)
        except ConnectionClosed:
            return b""

    async def write(self, data: bytes) -> None:
        try:
            for start in range(0, len(data), _SENT_FRAME):
                await self._connection.send(data[start : start + _SENT_FRAME])
        except ConnectionClosed as error:
            raise ConnectionResetError("the websocket is closed") from error

    async def close(self) -> None:
        # The library's own timeout starts only once a peer that may never read has caught up.
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._connection.close_timeout):
                    await self._connection.close()
        finally:
            self.abort()

    async def wait_closed(self) -> None:
        await self._connection.wait_closed()

    def abort(self, farewell: Message | None = None) -> None:
        """End it now. A farewell goes out only if it needs no waiting."""
        if farewell is not None:
            broadcast([self._connection], farewell.SerializeToString())
        self._connection.transport.abort()

    async def send(self, frame: Message) -> None:
        await self.write(frame.SerializeToString())

    async def receive(self, kind: type[_Frame]) -> _Frame:
        data = await self.read()
        if not data:
            raise ConnectionResetError("the websocket is closed")
        try:
            return kind.FromString(data)
        except DecodeError as error:
            raise Garbled from error


def authorization(token: str) -> str:
    """The Authorization header's value. Quoting keeps any token inside its header."""
    return f"Bearer {quote(token.strip(), safe=string.punctuation, errors='surrogateescape')}"


def registration_statement(challenge: bytes) -> bytes:
    return b"farhand registration 1\0" + challenge


def notice_statement(reason: int, device: str, nonce: str) -> bytes:
    return f"farhand notice 1\0{reason} {device} {nonce}".encode()
