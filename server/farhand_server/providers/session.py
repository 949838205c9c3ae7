"""Requests to providers over kept connections, and what each failure means."""

import asyncio
import contextlib
import functools
import json
from collections.abc import AsyncIterator
from typing import Any

import aiohttp

from farhand_proto.version import VERSION
from farhand_proto.wire import MIB
from farhand_server.providers.folding import Fold
from farhand_server.providers.model import MACHINE, ModelError, Provider
from farhand_server.providers.refusals import cause, refusal, refusal_in_stream, without_key
from farhand_server.providers.sse import EventSplitter

_ANTHROPIC_VERSION = "2026-10-21"
# In stall times: how long a model may read or think, and how long keep-alives alone may go on.
_PATIENCE = 5
# A connection is kept only if its body is read to the end, which is worth this many seconds.
_LINGER = 0.2
_CLOSED = (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionResetError)


class Session:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=60),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": f"farhand/{VERSION}", "Content-Type": "application/json"},
            timeout=aiohttp.ClientTimeout(sock_connect=15),
        )

    async def close(self) -> None:
        await self._session.close()

    async def stream(self, provider: Provider, path: str, body: bytes, fold: Fold) -> None:
        """POST, and feed `fold` the events that come back: each time, all that have come."""
        clock, stall = asyncio.get_running_loop().time, provider.stall_seconds
        splitter, moved, start = EventSplitter(), clock(), bytearray()
        # Ollama, for one, sends nothing while it writes a call, however long that takes.
        gap = stall * _PATIENCE if provider.preset.local else stall
        try:
            async with (
                asyncio.timeout(stall * _PATIENCE) as deadline,
                self._request(provider, path, body) as response,
            ):
                async for chunk in response.content.iter_any():
                    if fold.feed(splitter.feed(chunk)):
                        moved = clock()
                    if not fold.read and len(start) < MIB:
                        start += chunk
                    last = moved + (_LINGER if fold.ended else stall * _PATIENCE)
                    deadline.reschedule(min(last, clock() + gap) if fold.flowing else last)
                    await asyncio.sleep(0)  # Reading what is buffered never yields to other work.
                fold.feed(splitter.feed(b"\n\n"), last=True)
                labelled = response.content_type == "text/event-stream"
                if not fold.read and (not labelled or start.lstrip().startswith(b"{")):
                    raise _not_a_stream(provider, bytes(start))
        except TimeoutError:
            if not fold.stopped:
                silence = f"{provider.name} stalled: nothing came for {clock() - moved:.0f} s."
                raise ModelError(silence, passing=True) from None
        except ModelError:
            # A whole reply is paid for, even if its counts were lost with the connection.
            if not fold.stopped:
                raise

    async def fetch(self, provider: Provider, path: str, seconds: float, send: Any = None) -> Any:
        """The JSON that a GET gives, or a POST of `send`."""
        body = None if send is None else json.dumps(send).encode()
        try:
            async with asyncio.timeout(seconds), self._request(provider, path, body) as response:
                said = await start_of(response, 16 * MIB)
            return json.loads(said)
        except TimeoutError:
            raise ModelError(f"{provider.name} did not answer within {seconds:g} s.") from None
        except (ValueError, RecursionError):
            raise ModelError(f"{provider.base_url}{path} did not answer with JSON.") from None

    @contextlib.asynccontextmanager
    async def _request(
        self, provider: Provider, path: str, body: bytes | None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with await self._answer(provider, path, body) as response:
                if response.status != 200:
                    said = await start_of(response, MIB)
                    raise refusal(provider, response.status, said, response.headers)
                yield response
        except aiohttp.ClientHttpProxyError as error:  # Its text holds the proxy's password.
            raise ModelError(
                f"The proxy refused the way to {provider.name} with HTTP {error.status}.",
                passing=error.status >= 500,
            ) from None
        except aiohttp.InvalidURL:  # So may this one's.
            raise ModelError(f"The URL of {provider.name}, or of the proxy, is wrong.") from None
        except aiohttp.ClientConnectorError as error:
            raise unreachable(provider, error) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            kind = "timed out" if isinstance(error, TimeoutError) else "broke"
            raise ModelError(f"The connection to {provider.name} {kind}.", passing=True) from None
        except ValueError as error:
            said_why = without_key(provider, str(error))
            raise ModelError(f"Cannot talk to {provider.name}: {said_why}.") from None

    async def _answer(
        self, provider: Provider, path: str, body: bytes | None
    ) -> aiohttp.ClientResponse:
        send = functools.partial(
            self._session.request,
            "GET" if body is None else "POST",
            provider.base_url + path,
            data=body,
            headers=_headers(provider),
            proxy=provider.proxy,
            # A redirect would take the conversation to a host that the user never named.
            allow_redirects=False,
        )
        try:
            return await send()
        except aiohttp.ClientConnectorError:
            raise
        except _CLOSED:
            # A kept connection was closed as it was taken up: llama.cpp does so after each stream.
            return await send()


def unreachable(provider: Provider, error: aiohttp.ClientConnectorError) -> ModelError:
    place = f"{provider.name} at {provider.base_url}"
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        place = f"the proxy {error.host}:{error.port}, on the way to {provider.name}"
    why = error.os_error.strerror or str(error.os_error)
    if isinstance(error.os_error, ConnectionRefusedError):
        why = "nothing is listening there"
    elif isinstance(error, aiohttp.ClientConnectorCertificateError):
        why = f"{why}. Start the engine with SSL_CERT_FILE naming an authority of your own"
    passing = not isinstance(error, aiohttp.ClientSSLError)
    return ModelError(f"{MACHINE} cannot reach {place}: {why}.", passing=passing)


def _headers(provider: Provider) -> dict[str, str]:
    headers = {"Authorization": f"Bearer {provider.key}"} if provider.key else {}
    if provider.api == "messages":
        headers["anthropic-version"] = _ANTHROPIC_VERSION
        # Anthropic takes a bearer token; some servers that copy its API read only this header.
        if provider.key and not provider.base_url.startswith("https://api.anthropic.com/"):
            headers["x-api-key"] = provider.key
    return headers


def _not_a_stream(provider: Provider, said: bytes) -> ModelError:
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        if (error := json.loads(said)["error"])["message"]:
            return refusal_in_stream(provider, error)
    return ModelError(
        f"{provider.base_url} did not answer with a stream, but: {cause(provider, said)}"
    )


async def start_of(response: aiohttp.ClientResponse, most: int) -> bytes:
    try:
        return await response.content.readexactly(most)
    except asyncio.IncompleteReadError as short:
        return short.partial
