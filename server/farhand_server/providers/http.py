"""The engine's one HTTP client for providers."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator
from typing import Any

import aiohttp

from farhand_proto.version import VERSION
from farhand_proto.wire import MIB
from farhand_server.providers.folding import Fold
from farhand_server.providers.model import ModelError, Provider
from farhand_server.providers.refusals import cause, refusal, without_key
from farhand_server.providers.sse import EventSplitter

_ANTHROPIC_VERSION = "2026-10-21"
# In stall times: how long a model may read or think, and how long keep-alives alone may go on.
_PATIENCE = 5
# A connection is kept only if its body is read to the end, which is worth this many seconds.
_LINGER = 1


class Http:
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
        splitter, moved = EventSplitter(), clock()
        try:
            async with (
                asyncio.timeout(stall * _PATIENCE) as deadline,
                self._request(provider, path, body) as response,
            ):
                if response.content_type in ("application/json", "text/html"):
                    raise _not_a_stream(provider, await _start_of(response, MIB))
                async for chunk in response.content.iter_any():
                    if fold.feed(splitter.feed(chunk)):
                        moved = clock()
                    last = moved + (_LINGER if fold.ended else stall * _PATIENCE)
                    deadline.reschedule(min(last, clock() + stall) if fold.flowing else last)
                    await asyncio.sleep(0)  # Reading what is buffered never yields to other work.
                fold.feed(splitter.feed(b"\n\n"))
        except TimeoutError:
            if not fold.ended:
                silence = f"{provider.name} stalled: nothing came for {clock() - moved:.0f} s."
                raise ModelError(silence, passing=True) from None
        except ModelError:
            if not fold.ended:
                raise

    async def fetch(self, provider: Provider, path: str, seconds: float, send: Any = None) -> Any:
        """The JSON that a GET gives, or a POST of `send`."""
        body = None if send is None else json.dumps(send).encode()
        try:
            async with asyncio.timeout(seconds), self._request(provider, path, body) as response:
                said = await _start_of(response, 16 * MIB)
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
            async with self._session.request(
                "GET" if body is None else "POST",
                provider.base_url + path,
                data=body,
                headers=_headers(provider),
                proxy=provider.proxy,
                # A redirect would take the conversation to a host that the user never named.
                allow_redirects=False,
            ) as response:
                if response.status != 200:
                    said = await _start_of(response, MIB)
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
            raise ModelError(
                f"Cannot reach {provider.name} at {provider.base_url}: {error.os_error}.",
                passing=not isinstance(error, aiohttp.ClientSSLError),
            ) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            kind = "timed out" if isinstance(error, TimeoutError) else "broke"
            raise ModelError(f"The connection to {provider.name} {kind}.", passing=True) from None
        except ValueError as error:
            said_why = without_key(provider, str(error))
            raise ModelError(f"Cannot talk to {provider.name}: {said_why}.") from None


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
        if 400 <= (status := json.loads(said)["error"]["code"]) < 600:
            return refusal(provider, status, said)
    return ModelError(
        f"{provider.base_url} did not answer with a stream, but: {cause(provider, said)}"
    )


async def _start_of(response: aiohttp.ClientResponse, most: int) -> bytes:
    try:
        return await response.content.readexactly(most)
    except asyncio.IncompleteReadError as short:
        return short.partial
