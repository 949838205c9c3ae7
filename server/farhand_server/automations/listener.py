"""Webhooks' HTTP. Imported only once one is enabled, as aiohttp's server is slow to load."""

import asyncio
import contextlib
import hashlib
import hmac
import logging
from http import HTTPStatus
from typing import Protocol

import aiohttp
from aiohttp import web

from farhand_relay.address import parse_listen
from farhand_server.automations.deliveries import MOST_BYTES, TOO_LARGE, Turned
from farhand_server.errors import Refusal

log = logging.getLogger(__name__)

# aiohttp logs a request that it cannot parse word for word, with any secret in it.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)
_MOST_CONNECTIONS = 64
_CONNECTION_SECONDS = 15
_SIGNATURE = "X-Hub-Signature-256"
_DELIVERY = ("X-GitHub-Delivery", "Idempotency-Key", "X-Delivery-Id")
_UNKNOWN = "No webhook is enabled at this address."
_WRONG = f'The secret is wrong. Send "Authorization: Bearer SECRET", or sign with {_SIGNATURE}.'


class Receiver(Protocol):
    def secret(self, name: str, address: str) -> str: ...
    async def accept(self, name: str, secret: str, delivery: str, event: str, body: bytes) -> bool:
        """False for a repeat."""


class Listener:
    def __init__(self, address: str, receiver: Receiver) -> None:
        self._address = address
        self._receiver = receiver
        self._http = web.Server(
            self._answer, logger=_SILENT, access_log=None, auto_decompress=False
        )

    async def open(self) -> None:
        host, port = parse_listen(self._address)
        self._server = await asyncio.get_running_loop().create_server(self._connect, host, port)

    async def close(self) -> None:
        self._server.close()
        await self._http.shutdown(1)

    def _connect(self) -> web.RequestHandler:
        """Neither many connections nor slow ones can keep a sender out."""
        for oldest in self._http.connections[:-_MOST_CONNECTIONS]:
            oldest.force_close()
        connection = self._http()
        asyncio.get_running_loop().call_later(_CONNECTION_SECONDS, connection.force_close)
        return connection

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        try:
            status, text = await self._take(request)
        except Turned as turned:
            status, text = turned.status, str(turned)
        except Refusal:
            status, text = HTTPStatus.SERVICE_UNAVAILABLE, "It could not be stored. Send it again."
        except (ConnectionError, web.RequestPayloadError):
            status, text = HTTPStatus.BAD_REQUEST, "The body was cut short."
        except Exception:
            log.exception("A webhook failed")
            status, text = HTTPStatus.INTERNAL_SERVER_ERROR, "The engine failed. Its log has more."
        headers = {
            HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
            HTTPStatus.METHOD_NOT_ALLOWED: {"Allow": "POST"},
            HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "60"},
        }
        response = web.Response(status=status, text=f"{text}\n", headers=headers.get(status))
        response.force_close()
        return response

    async def _take(self, request: web.BaseRequest) -> tuple[HTTPStatus, str]:
        name, headers = request.path.removeprefix("/hooks/").removesuffix("/"), request.headers
        if not (secret := self._receiver.secret(name, self._address)):
            raise Turned(HTTPStatus.NOT_FOUND, _UNKNOWN)
        if request.method != "POST":
            raise Turned(HTTPStatus.METHOD_NOT_ALLOWED, "A webhook takes only POST.")
        scheme, _, token = headers.get("Authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and _same(token.strip(), secret)
        if not (has_token or _SIGNATURE in headers):
            raise Turned(HTTPStatus.UNAUTHORIZED, _WRONG)
        body = await _body(request)
        if not (has_token or _same(headers[_SIGNATURE].lower(), _signature(secret, body))):
            raise Turned(HTTPStatus.UNAUTHORIZED, _WRONG)
        if (event := headers.get("X-GitHub-Event", "")) == "ping":
            return HTTPStatus.OK, "The webhook is set up. A ping starts nothing."
        delivery = next((headers[each] for each in _DELIVERY if headers.get(each)), "")
        if await self._receiver.accept(name, secret, delivery, event, body):
            return HTTPStatus.ACCEPTED, "Accepted."
        return HTTPStatus.OK, "This delivery was accepted before. It starts nothing more."


async def _body(request: web.BaseRequest) -> bytes:
    if (request.content_length or 0) > MOST_BYTES:
        raise Turned(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, TOO_LARGE)
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise Turned(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send the body uncompressed.")
    if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    try:
        await request.content.readexactly(MOST_BYTES + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    raise Turned(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, TOO_LARGE)


def _signature(secret: str, body: bytes) -> str:
    return f"sha256={hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()}"


def _same(given: str, right: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), right.encode())


async def post(url: str, secret: str, delivery: str, body: bytes) -> None:
    """Call one of the engine's own webhooks. It is signed, so the secret itself goes nowhere."""
    headers = {_SIGNATURE: _signature(secret, body), "Idempotency-Key": delivery}
    session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(_CONNECTION_SECONDS))
    with contextlib.suppress(aiohttp.ClientError, TimeoutError):
        async with (
            session,
            session.post(url, data=body, headers=headers, allow_redirects=False) as r,
        ):
            if r.status in (HTTPStatus.OK, HTTPStatus.ACCEPTED):
                return
            raise Refusal((await r.content.read(500)).decode(errors="replace").strip())
    raise Refusal(f"Nothing answers at {url}.")
