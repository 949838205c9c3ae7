"""The loopback server: the page for whoever has the cookie, the gateway for whoever has the key."""

import asyncio
import socket as sockets

from aiohttp import web

from farhand_client.web.assets import Assets
from farhand_client.web.door import PROTOCOL, Door
from farhand_client.web.fleet import Fleet
from farhand_client.web.gateway import Gateway
from farhand_client.web.methods import all_methods
from farhand_proto.wire import MIB

_LARGEST_FRAME = 8 * MIB
_NO_LINK = (
    "This browser is not let in: a link works only once.\n"
    'For a new one, press Enter where "farhand web" is running, or run it again.\n'
)


class Site:
    """`place` is where on the first machine the page begins, as the fields of a Place."""

    def __init__(self, door: Door, fleet: Fleet, place: dict[str, str]) -> None:
        self._door, self._fleet, self._place = door, fleet, place
        self._assets, self._methods = Assets(), all_methods()
        self._headers = {
            "Content-Security-Policy": self._assets.policy(door.host),
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "no-referrer",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }

    async def listen(self, listener: sockets.socket) -> None:
        server = web.Server(self._answer, access_log=None)
        await asyncio.get_running_loop().create_server(server, sock=listener)

    async def _answer(self, request: web.BaseRequest) -> web.StreamResponse:
        door = self._door
        if not door.is_addressed(request.headers):
            return self._say(403, f"Only {door.origin} itself is served here.\n")
        if request.method != "GET":
            return self._say(405, "Only GET is served here.\n")
        if request.path == "/" and door.redeem(request.query.get("token", "")):
            page = self._say(200, self._assets.index(door.key), "text/html")
            # Strict would be withheld on a reload, since the first visit comes from a file.
            page.set_cookie(door.cookie_name, door.cookie, httponly=True, samesite="Lax")
            return page
        if not door.has_cookie(request.cookies):
            return self._say(403, _NO_LINK)
        if request.path == "/":
            return self._say(200, self._assets.index(), "text/html")
        if request.path == "/api":
            return await self._gateway(request)
        if not (asset := self._assets.files.get(request.path)):
            return self._say(404, "There is nothing here.\n")
        headers = self._headers | {"Cache-Control": "private, max-age=604800, immutable"}
        return web.Response(
            body=asset.body, content_type=asset.type, charset="utf-8", headers=headers
        )

    async def _gateway(self, request: web.BaseRequest) -> web.StreamResponse:
        if not self._door.has_key(request.headers):
            return self._say(403, _NO_LINK)
        socket = web.WebSocketResponse(
            protocols=[PROTOCOL], compress=False, max_msg_size=_LARGEST_FRAME
        )
        await socket.prepare(request)
        self._fleet.look_again()
        greeting: dict[str, object] = {"place": self._place, "largest": _LARGEST_FRAME}
        await Gateway(socket, self._fleet, self._methods).serve(greeting)
        return socket

    def _say(self, status: int, text: str, kind: str = "text/plain") -> web.Response:
        return web.Response(status=status, text=text, content_type=kind, headers=self._headers)
