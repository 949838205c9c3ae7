"""The relay as a web server: paths, the access token, health, metrics, start and shutdown."""

import asyncio
import contextlib
import functools
import hmac
import os
import re
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from ssl import SSLContext
from typing import NoReturn, cast

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from farhand_proto import relay_pb2 as pb
from farhand_relay import wire
from farhand_relay.errors import RelayError
from farhand_relay.limits import Limits, Network, PairingTries, Rate
from farhand_relay.metrics import Metrics
from farhand_relay.names import FINGERPRINT_PATTERN, NAME_PATTERN, TOKEN_PATTERN
from farhand_relay.sockets import LOOKS, Socket, Sockets
from farhand_relay.switchboard import Refusal, Switchboard

# Time for a slow reader to take the last bytes of a connection whose other end has closed.
_CLOSE_SECONDS = 10
_SHUTDOWN_SECONDS = 1

# Any prefix may come first, as behind a proxy. Fields that a later version adds are passed over.
_ACTIONS = {
    action: re.compile(f"/v1/(?P<name>{NAME_PATTERN})/{action}{rest}$")
    for action, rest in {
        "serve": r"(\?.*)?",
        "accept": rf"/(?P<token>{TOKEN_PATTERN})(\?.*)?",
        "dial": rf"\?machine=(?P<machine>{FINGERPRINT_PATTERN})"
        rf"&device=(?P<device>{FINGERPRINT_PATTERN})&nonce=(?P<nonce>{TOKEN_PATTERN})(&.*)?",
        "pair": r"\?machine=(?P<machine>[0-9a-f]{0,64})(&.*)?",
    }.items()
}


@dataclass(frozen=True)
class Running:
    port: int


@contextlib.asynccontextmanager
async def running(
    host: str,
    port: int,
    *,
    token: str = "",
    ssl: SSLContext | None = None,
    limits: Limits | None = None,
    trusted_proxies: Sequence[Network] = (),
) -> AsyncIterator[Running]:
    """A relay, for as long as the block lasts. Raises RelayError if it cannot listen."""
    service = _Service(token, limits or Limits(), trusted_proxies)
    try:
        server = await serve(
            service.handle,
            host,
            port,
            ssl=ssl,
            backlog=4096,
            process_request=service.screen,
            create_connection=cast(type[Socket], functools.partial(Socket, service.sockets)),
            server_header=None,
            compression=None,
            # The ends ping. A task for each idle engine to do the same would only cost memory.
            ping_interval=None,
            close_timeout=_CLOSE_SECONDS,
            max_size=wire.MAX_FRAME,
            max_queue=wire.MAX_QUEUE,
        )
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number).lower() if number > 0 else "this machine has no such address"
        raise RelayError(
            f"The relay cannot listen on {host}, port {port}: {cause}. "
            "Give --listen another address or port."
        ) from error
    sweeping = asyncio.create_task(service.sweep())
    try:
        yield Running(server.sockets[0].getsockname()[1])
    finally:
        sweeping.cancel()
        server.close()
        try:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(server.wait_closed(), _SHUTDOWN_SECONDS)
        finally:
            service.sockets.cut_all()
            for handler in server.handler_tasks:
                handler.cancel()
        await asyncio.gather(*server.handler_tasks, return_exceptions=True)


class _Service:
    def __init__(self, token: str, limits: Limits, proxies: Sequence[Network]) -> None:
        self._authorization = wire.authorization(token).encode() if token else None
        self._limits = limits
        self._requests = Rate(limits.requests_per_address)
        self._tries = PairingTries(limits)
        self._metrics = Metrics()
        self._switchboard = Switchboard(limits, self._tries, self._metrics)
        self.sockets = Sockets(limits, proxies)
        self._metrics.connections.set_function(lambda: len(self.sockets))

    def screen(self, socket: ServerConnection, request: Request) -> Response | None:
        """The response to a request that does not become a websocket."""
        assert isinstance(socket, Socket)
        page = request.path.partition("?")[0].rpartition("/")[2]
        if page == "healthz":
            return socket.respond(HTTPStatus.OK, "ok\n")
        self.sockets.attribute(socket, request.headers.get_all("X-Forwarded-For"))
        if self.sockets.is_crowded(socket.address) or not self._requests.allows(socket.address):
            return self._refuse(socket, HTTPStatus.TOO_MANY_REQUESTS)
        self._requests.spend(socket.address)
        if not self._is_authorized(request):
            response = self._refuse(socket, HTTPStatus.UNAUTHORIZED)
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        if page == "metrics":
            response = socket.respond(HTTPStatus.OK, self._metrics.text())
            del response.headers["Content-Type"]
            response.headers["Content-Type"] = CONTENT_TYPE_PLAIN_0_0_4
            return response
        if self.sockets.is_full():
            return self._refuse(socket, HTTPStatus.SERVICE_UNAVAILABLE)
        return self._unless_here(socket, request.path)

    def _unless_here(self, socket: Socket, path: str) -> Response | None:
        """A 404 sends nginx on to the next relay, where an engine stays after a failover."""
        route = _route(path)
        if route is None:
            return self._refuse(socket, HTTPStatus.NOT_FOUND)
        action, fields = route
        if action == "accept" and not self._switchboard.expects(fields["token"]):
            return self._refuse(socket, HTTPStatus.NOT_FOUND)
        if action in ("dial", "pair"):
            try:
                self._switchboard.find(fields["name"], fields["machine"])
            except Refusal as refusal:
                self._count(refusal)
                response = socket.respond(HTTPStatus.NOT_FOUND, "Farhand relay: no such engine\n")
                response.headers[wire.REFUSAL_HEADER] = pb.RelayRefusal.Name(refusal.reason)
                return response
        return None

    async def handle(self, socket: ServerConnection) -> None:
        assert isinstance(socket, Socket) and socket.request and socket.response
        route = _route(socket.request.path)
        assert route
        action, fields = route
        self._metrics.requests.labels(action).inc()
        # Kept for as long as an engine idles, these would be a good part of what it costs.
        socket.request.headers.clear()
        socket.response.headers.clear()
        websocket = wire.Websocket(socket)
        with contextlib.suppress(OSError):
            try:
                match action:
                    case "serve":
                        await self._switchboard.serve(websocket, **fields)
                    case "accept":
                        await self._switchboard.accept(websocket, fields["token"])
                    case "dial":
                        await self._switchboard.dial(websocket, **fields)
                    case "pair":
                        await self._switchboard.pair(websocket, **fields, address=socket.address)
            except Refusal as refusal:
                self._count(refusal)
                await websocket.send(pb.RelayFrame(refusal=refusal.reason))
        await websocket.close()

    async def sweep(self) -> NoReturn:
        while True:
            await asyncio.sleep(self._limits.quiet_seconds / LOOKS)
            self.sockets.cut_quiet()
            self._requests.forget_idle()
            self._tries.forget_idle()

    def _is_authorized(self, request: Request) -> bool:
        given = ",".join(request.headers.get_all("Authorization")).encode(errors="replace")
        return self._authorization is None or hmac.compare_digest(given, self._authorization)

    def _count(self, refusal: Refusal) -> None:
        reason = pb.RelayRefusal.Name(refusal.reason).removeprefix("RELAY_REFUSAL_")
        self._metrics.refusals.labels(reason.lower()).inc()

    def _refuse(self, socket: Socket, status: HTTPStatus) -> Response:
        self._metrics.refusals.labels(status.name.lower()).inc()
        return socket.respond(status, f"Farhand relay: {status.phrase}\n")


def _route(path: str) -> tuple[str, dict[str, str]] | None:
    for action, pattern in _ACTIONS.items():
        if found := pattern.search(path):
            return action, found.groupdict()
    return None
