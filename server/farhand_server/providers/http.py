"""The engine's one HTTP client, and what HTTP failures mean for a model call."""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncGenerator, AsyncIterator
from email.utils import parsedate_to_datetime
from typing import Any

import aiohttp

from farhand_proto.version import VERSION
from farhand_proto.wire import MIB, as_text
from farhand_server.providers.model import ModelError, Provider
from farhand_server.providers.sse import EventSplitter

# A local model on a small machine can read a long prompt for minutes before its first byte.
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=15, sock_read=600)
_PASSING = {408, 409, 429}


class Http:
    def __init__(self) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=60),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": f"farhand/{VERSION}", "Content-Type": "application/json"},
            timeout=_TIMEOUT,
        )

    async def close(self) -> None:
        await self._session.close()

    async def events(
        self, provider: Provider, path: str, body: bytes
    ) -> AsyncGenerator[list[bytes], None]:
        """POST, and yield the data of the events that come back: each time, all that have come."""
        splitter = EventSplitter()
        async with self._request(provider, "POST", path, body) as response:
            if response.content_type in ("application/json", "text/html"):
                said = _cause(provider, await _start_of(response, MIB))
                raise ModelError(f"{provider.base_url} did not answer with a stream, but: {said}")
            async for chunk in response.content.iter_any():
                yield splitter.feed(chunk)
                await asyncio.sleep(0)  # Reading what is buffered never yields to other work.
            yield splitter.feed(b"\n\n")

    async def get(self, provider: Provider, path: str) -> Any:
        async with self._request(provider, "GET", path, None) as response:
            return json.loads(await _start_of(response, 16 * MIB))

    @contextlib.asynccontextmanager
    async def _request(
        self, provider: Provider, method: str, path: str, body: bytes | None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with self._session.request(
                method,
                provider.base_url + path,
                data=body,
                headers={"Authorization": f"Bearer {provider.key}"} if provider.key else None,
                proxy=provider.proxy,
                # A redirect would take the conversation to a host that the user never named.
                allow_redirects=False,
            ) as response:
                if response.status != 200:
                    said = await _start_of(response, MIB)
                    raise refusal(provider, response.status, said, _retry_after(response))
                yield response
        except aiohttp.ClientHttpProxyError as error:  # Its text holds the proxy's password.
            raise ModelError(
                f"The proxy refused the way to {provider.name} with HTTP {error.status}.",
                passing=error.status >= 500,
            ) from None
        except aiohttp.ClientConnectorError as error:
            raise ModelError(
                f"Cannot reach {provider.name} at {provider.base_url}: {error.os_error}.",
                passing=not isinstance(error, aiohttp.ClientSSLError),
            ) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            kind = "timed out" if isinstance(error, TimeoutError) else "broke"
            raise ModelError(f"The connection to {provider.name} {kind}.", passing=True) from None
        except ValueError as error:
            raise ModelError(f"Cannot talk to {provider.name}: {error}.") from None


def refusal(provider: Provider, status: int, body: bytes, wait: float | None = None) -> ModelError:
    sentence = f"{provider.name} answered HTTP {status}: {_cause(provider, body)}"
    if status == 401:
        sentence += f' Give it a working key with "farhand connect {provider.name}".'
    if wait:
        sentence += f" It asks for a wait of {wait:g} s."
    return ModelError(
        sentence, passing=status in _PASSING or status >= 500, wait=wait, status=status
    )


def _cause(provider: Provider, body: bytes) -> str:
    text = body.decode(errors="replace")
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        error = json.loads(text)["error"]
        text = error if isinstance(error, str) else str(error["message"])
    if provider.key:
        text = text.replace(provider.key, "[key]")
    return as_text(" ".join(text.split())[:500].rstrip(".") or "no reason given") + "."


async def _start_of(response: aiohttp.ClientResponse, most: int) -> bytes:
    try:
        return await response.content.readexactly(most)
    except asyncio.IncompleteReadError as short:
        return short.partial


def _retry_after(response: aiohttp.ClientResponse) -> float | None:
    """Retry-After is whole seconds or an HTTP date (RFC 9110, 10.2.3)."""
    value = response.headers.get("Retry-After", "")
    try:
        if value.isdecimal():
            return int(value[:9])
        return max(0, round(parsedate_to_datetime(value).timestamp() - time.time()))
    except ValueError:
        return None
