"""Talks to one search service."""

import asyncio
import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from farhand_proto.version import VERSION
from farhand_proto.wire import MIB
from farhand_server.errors import Invalid, Refusal
from farhand_server.late import import_apart
from farhand_server.providers.model import MACHINE, Provider
from farhand_server.providers.refusals import cause
from farhand_server.providers.search_services import SERVICES, Request, Service
from farhand_server.providers.variables import Variables, proxy

_SECONDS = 30
# Calls of one reply run together, and a plan may allow one request a second.
_RETRIES, _LONGEST_WAIT = 3, 5
_SPENT = re.compile(rb"QUOTA_LIMITED|USAGE_LIMIT_EXCEEDED")


@dataclass(frozen=True)
class _Answer:
    status: int
    headers: Mapping[str, str]
    body: bytes

    @property
    def json(self) -> Any:
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(self.body)
        return None

    @property
    def is_spent(self) -> bool:
        return self.status in (402, 432, 433) or bool(_SPENT.search(self.body))

    @property
    def wait(self) -> int | None:
        """Brave lists a reset for each of its windows, the shortest first."""
        said = self.headers.get("Retry-After") or self.headers.get("X-RateLimit-Reset", "")
        return int(found[1]) if (found := re.match(r"(\d{1,9})(,|$)", said)) else None


@dataclass(frozen=True)
class Searcher:
    provider: Provider

    @property
    def service(self) -> Service:
        return SERVICES[self.provider.name]

    @property
    def site(self) -> str:
        return urlsplit(self.provider.base_url).netloc

    async def find(self, query: str, variables: Variables) -> list[str]:
        """Raises Refusal."""
        request = self.service.search(query)
        answer = await self._send(request, variables)
        for _ in range(_RETRIES):
            wait = answer.wait
            if answer.status != 429 or answer.is_spent or wait is None or wait > _LONGEST_WAIT:
                break
            await asyncio.sleep(wait)
            answer = await self._send(request, variables)
        if answer.status != 200:
            raise self._refusal(answer)
        try:
            hits = self.service.hits(said := answer.json)
            failed = "; ".join(": ".join(each) for each in said.get("unresponsive_engines", ()))
        except (LookupError, TypeError, AttributeError):
            raise self._stranger() from None
        if failed and not hits:
            raise Refusal(f"Nothing was found, but some engines failed: {self._cause(failed)}")
        return hits

    async def check(self, variables: Variables) -> None:
        """Spends nothing. Raises Invalid if the set-up is wrong, and Refusal for what may pass."""
        answer = await self._send(self.service.probe, variables)
        if _is_bad_key(answer) or answer.status not in (200, self.service.probe_status):
            raise self._refusal(answer)
        if answer.status != self.service.probe_status or not isinstance(answer.json, dict):
            raise self._stranger()

    async def _send(self, request: Request, variables: Variables) -> _Answer:
        await import_apart("farhand_server.providers.session")
        import aiohttp

        from farhand_server.providers.session import start_of

        provider, (header, spelling) = self.provider, self.service.key_header
        headers = {"User-Agent": f"farhand/{VERSION}", "Accept": "application/json"}
        if provider.key:
            headers[header] = spelling.format(provider.key)
        place = f"{self.service.title} at {provider.base_url}"
        try:
            async with (
                asyncio.timeout(_SECONDS),
                aiohttp.request(
                    "POST" if request.body else "GET",
                    provider.base_url + request.path,
                    params=request.query,
                    json=request.body,
                    headers=headers,
                    proxy=proxy(provider.base_url, [variables]),
                    # A redirect would take the key to a host that the user never named.
                    allow_redirects=False,
                ) as response,
            ):
                return _Answer(response.status, response.headers, await start_of(response, 4 * MIB))
        except TimeoutError:
            raise Refusal(f"{place} did not answer within {_SECONDS} s.") from None
        except (aiohttp.ClientError, ValueError) as error:
            # The other errors' words may hold the proxy's password.
            dialling = isinstance(error, aiohttp.ClientConnectorError) and error.strerror
            why = dialling or "the connection, or the proxy on the way, failed"
            raise Refusal(f"{MACHINE} cannot reach {place}: {why}.") from None

    def _refusal(self, answer: _Answer) -> Refusal:
        name, status = self.provider.name, answer.status
        sentence = f"{self.service.title} answered HTTP {status}: {self._cause(_said(answer))}"
        if _is_bad_key(answer):
            return Invalid(f'{sentence} Give {MACHINE} a working key: "farhand connect {name}".')
        if answer.is_spent:
            return Refusal(f"{sentence} The plan's searches are used up.")
        if name == "searxng" and status == 403:
            return Invalid(f"{sentence} Add json to search.formats in its settings.yml.")
        if name == "searxng" and status == 429:
            return Refusal(f"{sentence} Its limiter stops programs: let {MACHINE} pass it.")
        if status == 429:
            return Refusal(
                f"{sentence} Try again {f'in {answer.wait} s' if answer.wait else 'later'}."
            )
        if status in (404, 405) or 300 <= status < 400:
            return Invalid(f"{sentence} Check its --base-url, {self.provider.base_url}.")
        return Refusal(sentence)

    def _stranger(self) -> Invalid:
        return Invalid(f"{self.provider.base_url} did not answer as {self.service.title} does.")

    def _cause(self, said: str) -> str:
        return cause(self.provider, said.encode(errors="replace"))


def _is_bad_key(answer: _Answer) -> bool:
    return answer.status == 401 or b"SUBSCRIPTION_TOKEN_INVALID" in answer.body


def _said(answer: _Answer) -> str:
    """Brave's words are in error.detail, and Tavily's in detail.error."""
    for outer, inner in (("error", "detail"), ("detail", "error")):
        with contextlib.suppress(LookupError, TypeError):
            return str(answer.json[outer][inner])
    return answer.body[:20_000].decode(errors="replace")
