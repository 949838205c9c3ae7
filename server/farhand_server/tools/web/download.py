"""GETs a URL within bounds of time, size and redirects, dialling only what the guard gives."""

import asyncio
import socket
from collections.abc import Callable

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

from farhand_proto.version import VERSION
from farhand_server.permissions.access import Access
from farhand_server.tools.tool import BadCall, Failure
from farhand_server.tools.web.addresses import Address, Target, target_of
from farhand_server.tools.web.downloaded import MOST_BYTES, MOST_PDF_BYTES, Download
from farhand_server.tools.web.guard import MACHINE, Guard

SECONDS = 30
MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = {
    "User-Agent": f"farhand/{VERSION}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
}


async def download(
    target: Target,
    guard: Guard,
    allows: Callable[[Access], bool],
    *,
    seconds: float = 0,
    most: int = 0,
) -> Download:
    """`target` has been judged. Each other site on the way is put to `allows`. Raises Failure.

    `seconds` and `most` bytes replace the bounds of a page.
    """
    judged, seconds = target.site, seconds or SECONDS
    try:
        async with asyncio.timeout(seconds):
            for _ in range(MOST_REDIRECTS + 1):
                got = await _get(target, guard, most)
                if got.status not in _REDIRECTS or not got.location:
                    return got
                try:
                    onward = target_of(got.location, target.url)
                    use = guard.use(onward)
                except BadCall as error:
                    raise Failure(f"{target.url} redirects, and is not followed. {error}") from None
                if onward.site != judged and not allows(use):
                    hint = use.unasked or "To go there, call web_fetch with that URL."
                    raise Failure(f"{target.url} redirects to another site: {onward.url}\n{hint}")
                target = onward
    except TimeoutError:
        raise Failure(f"{target.site} did not give the page within {seconds:g} s.") from None
    raise Failure(f"{judged} redirects more than {MOST_REDIRECTS} times. It may want cookies.")


async def _get(target: Target, guard: Guard, most: int) -> Download:
    route = await guard.route(target)
    if route.proxy and not route.proxy.lower().startswith(("http://", "https://")):
        raise Failure(f"The proxy that is set on {MACHINE} is not an http or https one.")
    resolver = None if route.proxy else _Pinned(route.addresses)
    try:
        async with (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(resolver=resolver),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers=_HEADERS,
                # Many sites' Content-Security-Policy is longer than the default allows.
                max_field_size=1 << 16,
            ) as session,
            session.get(target.url, proxy=route.proxy, allow_redirects=False) as response,
        ):
            is_redirect = response.status in _REDIRECTS
            body, cut = (b"", False) if is_redirect else await _body(response, most)
            return Download(
                target,
                response.status,
                response.content_type,
                response.charset or "",
                body,
                cut,
                response.headers.get("Location", ""),
                response.headers.get("Retry-After", "")[:40],
            )
    except (aiohttp.ClientError, ValueError) as error:
        raise Failure(_explain(target, error)) from None


async def _body(response: aiohttp.ClientResponse, given: int) -> tuple[bytes, bool]:
    body = bytearray()
    async for chunk in response.content.iter_chunked(1 << 16):
        body += chunk
        most = given or (MOST_PDF_BYTES if body.startswith(b"%PDF-") else MOST_BYTES)
        if len(body) > most:
            return bytes(body[:most]), True
        await asyncio.sleep(0)  # Reading what is buffered never yields to other work.
    return bytes(body), False


def _explain(target: Target, error: Exception) -> str:
    """Never in the error's own words, which may hold the proxy's password."""
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"The proxy refused the way to {target.site} with HTTP {error.status}."
    if isinstance(error, aiohttp.ClientConnectorError):
        why = error.os_error.strerror or type(error.os_error).__name__
        if isinstance(error.os_error, ConnectionRefusedError):
            why = "nothing is listening there"
        place = target.site if error.host == target.host else f"the proxy {error.host}"
        return f"{MACHINE} cannot reach {place}: {why}."
    if isinstance(error, ValueError):
        return f"The URL of the page, or of the proxy on {MACHINE}, is wrong."
    return f"{target.site} broke off its answer, or gave one that cannot be read."


class _Pinned(AbstractResolver):
    """Answers with the addresses that were checked, so a second look-up cannot change them."""

    def __init__(self, addresses: tuple[Address, ...]) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET if address.version == 4 else socket.AF_INET6,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        """It holds nothing."""
