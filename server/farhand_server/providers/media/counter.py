"""The requests of one order for media. The one that is paid for is sent at most once."""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from farhand_proto.events_pb2 import Usage
from farhand_proto.version import VERSION
from farhand_proto.wire import MIB
from farhand_server.providers.model import ModelError, Provider
from farhand_server.providers.offers import cost, count, dollars
from farhand_server.providers.refusals import cause, refusal
from farhand_server.providers.session import start_of, unreachable

_TRIES = 5
_LONGEST_WAIT = 60
_SECONDS = 900
_REDIRECTS = (301, 302, 303, 307, 308)


@dataclass(frozen=True)
class Answer:
    body: bytes
    headers: Mapping[str, str]
    # Where a GET was redirected. The key does not go there.
    location: str = ""


class Counter:
    """`most` is the largest answer in bytes."""

    def __init__(self, provider: Provider, progress: Callable[[str], None], most: int) -> None:
        self.provider, self.progress, self._most = provider, progress, most
        # None for as long as the provider has certainly done nothing to charge for.
        self.usage: Usage | None = None

    @property
    def is_openrouter(self) -> bool:
        return self.provider.preset.name == "openrouter"

    async def buy(self, path: str, fields: dict[str, Any], *, as_form: bool = False) -> Answer:
        """POST. Only a rate limit, which says that nothing was done, is tried again."""
        fields = {"model": self.provider.model} | {k: v for k, v in fields.items() if v}
        tries = 0
        while True:
            self.usage = Usage()
            try:
                return await self._request(path, _form(fields) if as_form else _json(fields))
            except ModelError as error:
                if 0 < error.status < 500 and error.status != 408:
                    self.usage = None
                if error.status != 429:
                    raise
                await self._wait(error, tries := tries + 1)

    async def get(self, path: str, *, also: int = 0) -> Answer:
        """What passes, or has the status `also`, is tried again."""
        tries = 0
        while True:
            try:
                return await self._request(path, None)
            except ModelError as error:
                error.passing |= bool(also) and error.status == also
                await self._wait(error, tries := tries + 1)

    async def read(self, body: bytes) -> dict[str, Any]:
        """The JSON object. Its usage, if it has one, is taken down."""
        try:
            said = await asyncio.to_thread(json.loads, body)
        except (ValueError, RecursionError):
            said = None
        if not isinstance(said, dict):
            raise self.odd(body)
        self.take_down(said.get("usage"))
        return said

    def take_down(self, said: Any) -> None:
        if not isinstance(said, dict):
            return
        sent = count(said.get("input_tokens") or said.get("prompt_tokens"))
        received = count(said.get("output_tokens") or said.get("completion_tokens"))
        self.usage = Usage(tokens_in=sent, tokens_out=received)
        price = self.provider.offer.price
        if (usd := dollars(said.get("cost"))) is not None:
            self.usage.cost_usd = usd
        elif price and received:
            self.usage.cost_usd = cost(price, sent, received, 0, 0)

    def odd(self, body: bytes) -> ModelError:
        why = cause(self.provider, body[:20_000])
        return ModelError(f"{self.provider.name} did not send what was asked for, but: {why}")

    async def _wait(self, error: ModelError, tries: int) -> None:
        seconds = 2 ** (tries - 1) if error.wait is None else error.wait
        if not error.passing or tries >= _TRIES or seconds > _LONGEST_WAIT:
            raise error
        self.progress(f"{error} Trying again in {seconds:g} s.")
        await asyncio.sleep(seconds)

    async def _request(self, path: str, body: aiohttp.Payload | None) -> Answer:
        provider = self.provider
        headers = {"User-Agent": f"farhand/{VERSION}"}
        headers |= {"Authorization": f"Bearer {provider.key}"} if provider.key else {}
        try:
            # A new connection: with a kept one, nobody can tell whether a lost request arrived.
            async with aiohttp.request(
                "GET" if body is None else "POST",
                provider.base_url + path,
                data=body,
                headers=headers,
                proxy=provider.proxy,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=_SECONDS, sock_connect=15),
            ) as response:
                if body is None and response.status in _REDIRECTS:
                    place = response.url.join(URL(response.headers["Location"]))
                    return Answer(b"", response.headers, str(place))
                if response.status >= 300:
                    said = await start_of(response, MIB)
                    raise refusal(provider, response.status, said, response.headers)
                return Answer(await self._whole(response), response.headers)
        except aiohttp.ClientConnectorError as error:
            self.usage = self.usage if body is None else None
            raise unreachable(provider, error) from None
        except (aiohttp.ClientError, TimeoutError, ValueError, KeyError) as error:
            # Never in the error's own words, which may hold the proxy's password.
            how = "timed out" if isinstance(error, TimeoutError) else "broke"
            raise ModelError(f"The connection to {provider.name} {how}.", passing=True) from None

    async def _whole(self, response: aiohttp.ClientResponse) -> bytes:
        chunks, size = [], 0
        async for chunk in response.content.iter_chunked(1 << 18):
            chunks.append(chunk)
            if (size + len(chunk)) // MIB > size // MIB:
                self.progress(f"{(size + len(chunk)) // MIB} MB have come.")
            if (size := size + len(chunk)) > self._most:
                raise ModelError(f"{self.provider.name} sent over {self._most // MIB} MB.")
            await asyncio.sleep(0)  # Reading what is buffered never yields to other work.
        return await asyncio.to_thread(b"".join, chunks)


def _json(fields: dict[str, Any]) -> aiohttp.Payload:
    return aiohttp.JsonPayload(fields)


def _form(fields: dict[str, Any]) -> aiohttp.Payload:
    texts = {name: str(value) for name, value in fields.items()}
    return aiohttp.FormData(texts, default_to_multipart=True)()
