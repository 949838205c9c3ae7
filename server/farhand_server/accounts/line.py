"""Requests to one service, within bounds of time and size. Only a read is ever made twice."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from farhand_proto.version import VERSION
from farhand_proto.wire import MIB
from farhand_server.providers.model import MACHINE
from farhand_server.providers.variables import proxy
from farhand_server.tools.tool import Failure

SECONDS = 60
MOST_BYTES = 2 * MIB
UNKNOWN = (
    "It may or may not have gone through, and it was not tried again. Do not repeat it: look "
    "whether it arrived, or ask the user to."
)
_PAUSES = (0.5, 2)
_LONGEST_WAIT = 20
_AT_ONCE = 5


@dataclass(frozen=True)
class Answer:
    status: int
    headers: Mapping[str, str]
    charset: str
    body: bytes

    def json(self) -> dict[str, Any]:
        """Empty unless the body is an object."""
        try:
            value = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    @property
    def wait(self) -> int | None:
        """The seconds of Retry-After."""
        said = self.headers.get("Retry-After", "").strip()
        return int(said) if said.isdecimal() and len(said) < 9 else None

    @property
    def later(self) -> str:
        return f"Try again in {self.wait} s." if self.wait else "Try again later."


def is_passing(answer: Answer) -> bool:
    return answer.status in (429, 500, 502, 503, 504)


class _BrokenOff(Exception):
    """The request may have arrived, and no answer did."""


async def _only_once(
    request: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """On these errors aiohttp would send a PUT or a DELETE again by itself."""
    try:
        return await handler(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError):
        raise _BrokenOff from None


@dataclass(frozen=True)
class Line:
    """No redirect is followed, so a key goes only where the caller has said."""

    session: aiohttp.ClientSession
    environments: Sequence[Mapping[str, str]]

    async def read(
        self,
        url: URL,
        headers: Mapping[str, str],
        *,
        method: str = "GET",
        body: bytes | None = None,
        most: int = MOST_BYTES,
        may_pass: Callable[[Answer], bool] = is_passing,
    ) -> Answer:
        """For a request that changes nothing. A short trouble is waited out."""
        pauses = iter(_PAUSES)
        while True:
            answer = await self._ask(method, url, headers, body, most, "")
            pause = next(pauses, None)
            if pause is None or not may_pass(answer) or (answer.wait or 0) > _LONGEST_WAIT:
                return answer
            await asyncio.sleep(pause if answer.wait is None else answer.wait)

    async def send(
        self, method: str, url: URL, headers: Mapping[str, str], body: bytes | None
    ) -> Answer:
        answer = await self._ask(method, url, headers, body, MOST_BYTES, f" {UNKNOWN}")
        if answer.status >= 500:
            raise Failure(f"{url.host} answered HTTP {answer.status}. {UNKNOWN}")
        return answer

    async def _ask(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str],
        body: bytes | None,
        most: int,
        doubt: str,
    ) -> Answer:
        """No failure is told in the error's own words, which may hold a key or a password."""
        through = proxy(str(url), self.environments)
        if through and not through.lower().startswith(("http://", "https://")):
            raise Failure(f"The proxy that is set on {MACHINE} is not an http or https one.")
        try:
            async with self.session.request(
                method, url, headers=headers, data=body, proxy=through, allow_redirects=False
            ) as response:
                got = bytearray()
                async for chunk in response.content.iter_chunked(1 << 16):
                    got += chunk
                    if len(got) > most:
                        raise Failure(f"{url.host} answered with over {most // MIB} MB.{doubt}")
                    await asyncio.sleep(0)  # Reading what is buffered never yields to other work.
                return Answer(response.status, response.headers, response.charset or "", bytes(got))
        except aiohttp.ClientConnectorError as error:
            why = error.os_error.strerror or type(error.os_error).__name__
            if isinstance(error.os_error, ConnectionRefusedError):
                why = "nothing is listening there"
            place = f"the proxy for {url.host}" if through else url.host
            raise Failure(f"{MACHINE} cannot reach {place}: {why}. Nothing was sent.") from None
        except aiohttp.ClientHttpProxyError as error:
            refusal = f"The proxy refused the way to {url.host} with HTTP {error.status}."
            raise Failure(f"{refusal} Nothing was sent.") from None
        except TimeoutError:
            raise Failure(f"{url.host} did not answer within {SECONDS} s.{doubt}") from None
        except (_BrokenOff, aiohttp.ClientError, OSError, ValueError):
            raise Failure(f"{url.host} gave no answer that can be read.{doubt}") from None


@contextlib.asynccontextmanager
async def open_line(environments: Sequence[Mapping[str, str]]) -> AsyncIterator[Line]:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=_AT_ONCE),
        cookie_jar=aiohttp.DummyCookieJar(),
        headers={"User-Agent": f"farhand/{VERSION}"},
        timeout=aiohttp.ClientTimeout(total=SECONDS),
        middlewares=[_only_once],
        max_field_size=1 << 16,
    ) as session:
        yield Line(session, environments)
