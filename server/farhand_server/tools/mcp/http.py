"""A server at a URL: the SDK's transports, over a client that bounds what comes back."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from farhand_proto.version import VERSION
from farhand_relay.address import proxy_for
from farhand_server.tools.mcp.launch import Launch
from farhand_server.tools.mcp.wire import Line

_CONNECT_SECONDS = 10
_NO_LOGIN = 'Farhand has no OAuth for MCP, so give it a token in "headers".'


@contextlib.asynccontextmanager
async def connect(launch: Launch, line: Line) -> AsyncIterator[tuple[Any, Any]]:
    [url] = launch.entry.words

    async def inspect(response: httpx2.Response) -> None:
        if response.headers.get("content-encoding", "identity").lower() != "identity":
            line.fail("compressed its reply, though it was asked not to.")
            raise httpx2.ReadError(line.fault)
        if response.is_error and response.request.method == "POST":
            advice = f" {_NO_LOGIN}" if response.status_code in (401, 403) else ""
            line.refusal = f"answered with HTTP {response.status_code}.{advice}"
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Bounded(response.stream, line)

    headers = httpx2.Headers({"User-Agent": f"farhand/{VERSION}"})
    headers.update(launch.entry.pairs)
    # What is compressed could not be bounded before it was unpacked.
    headers["Accept-Encoding"] = "identity"
    # It reads the trusted certificates.
    client = await asyncio.to_thread(
        httpx2.AsyncClient,
        headers=headers,
        timeout=httpx2.Timeout(_CONNECT_SECONDS, read=None),
        proxy=proxy_for(url, launch.inherited),
        verify=await asyncio.to_thread(httpx2.create_ssl_context),
        trust_env=False,
        event_hooks={"response": [inspect]},
    )
    if launch.entry.transport == "sse":
        async with sse_client(url, httpx_client_factory=lambda *_, **__: client) as streams:
            yield streams
    else:
        transport = streamable_http_client(url, http_client=client, max_sse_event_size=None)
        async with client, transport as streams:
            yield streams


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, line: Line) -> None:
        self._stream = stream
        self._line = line

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            if not self._line.admits(len(chunk), (b"\n" + chunk).count(b"\ndata:")):
                raise httpx2.ReadError(self._line.fault)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
