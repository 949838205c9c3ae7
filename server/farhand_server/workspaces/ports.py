"""Carries one TCP connection between a client and a loopback port of this machine."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator

from farhand_proto.transfers_pb2 import ForwardReply, ForwardRequest
from farhand_server.errors import Invalid, Refusal

_PIECE = 64 * 1024


async def forward(requests: AsyncIterator[ForwardRequest]) -> AsyncIterator[ForwardReply]:
    first = await anext(requests, ForwardRequest())
    reader, writer = await _connect(first.port)
    writer.write(first.data)
    inward = asyncio.create_task(_inward(requests, writer))
    try:
        yield ForwardReply()
        with contextlib.suppress(OSError):
            while data := await reader.read(_PIECE):
                yield ForwardReply(data=data)
    finally:
        inward.cancel()
        writer.close()


async def _connect(port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    if not 0 < port < 65536:
        raise Invalid("A port is a number from 1 to 65535.")
    # A dev server that listens on "localhost" often takes only one of the two.
    for address in ("127.0.0.1", "::1"):
        with contextlib.suppress(OSError):
            return await asyncio.open_connection(address, port)
    raise Refusal(f"Nothing listens on port {port} of {os.uname().nodename}'s loopback address.")


async def _inward(requests: AsyncIterator[ForwardRequest], writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError):
        async for request in requests:
            writer.write(request.data)
            await writer.drain()
        writer.write_eof()
