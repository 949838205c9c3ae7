"""One tab's calls and streams, all on one WebSocket: a browser allows a host only six requests.

The tab sends {id, machine, method, request}, or {id} alone to give that call up. It gets {id, item}
for each item of a stream, and then one of {id, reply}, {id, error} and {id, again}. The last ends
a stream that was cut, once the link is back: the tab knows its position, and asks for the rest.
"""

import asyncio
import contextlib
import json
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

import grpc
from aiohttp import WSCloseCode, WSMsgType, web
from google.protobuf.message import Message

from farhand_client.errors import Failure, Refused, explain
from farhand_client.link.api import Api
from farhand_client.web.fleet import Fleet
from farhand_client.web.methods import Method, as_json

MOST_CALLS = 256


class _Over(Exception):
    """The call was given up, or its stream was cut."""


class Gateway:
    def __init__(
        self, socket: web.WebSocketResponse, fleet: Fleet, methods: dict[str, Method]
    ) -> None:
        self._socket, self._fleet, self._methods = socket, fleet, methods
        self._loop = asyncio.get_running_loop()
        # Each has a thread, since a link blocks. Its future is done once the tab gives it up.
        self._calls: dict[int, Future[None]] = {}

    async def serve(self, greeting: dict[str, object]) -> None:
        self._fleet.listeners.add(self._tell_of_machines)
        try:
            methods = {name: method.facts() for name, method in self._methods.items()}
            await self._send({**greeting, "methods": methods, "machines": self._fleet.rows()})
            async for frame in self._socket:
                try:
                    await self._take(json.loads(frame.data) if frame.type == WSMsgType.TEXT else {})
                except (ValueError, RecursionError):
                    await self._socket.close(code=WSCloseCode.UNSUPPORTED_DATA)
        finally:
            self._fleet.listeners.discard(self._tell_of_machines)
            for number in list(self._calls):
                self._give_up(number)

    async def _take(self, frame: object) -> None:
        match frame:
            case {"id": int(number), "machine": str(key), "method": str(name), "request": dict(r)}:
                if number in self._calls:
                    raise ValueError
                if len(self._calls) >= MOST_CALLS:
                    error = f"{MOST_CALLS} calls from this page already wait. Try again."
                    await self._send({"id": number, "error": error})
                    return
                self._calls[number] = Future()
                call = (number, key, name, r, self._calls[number])
                threading.Thread(target=self._carry, args=call, daemon=True).start()
            case {"id": int(number), **rest} if not rest:
                self._give_up(number)
            case _:
                raise ValueError

    def _give_up(self, number: int) -> None:
        if (given_up := self._calls.get(number)) and not given_up.done():
            given_up.set_result(None)

    def _carry(
        self, number: int, key: str, name: str, fields: dict[str, Any], given_up: Future[None]
    ) -> None:
        end: dict[str, object] = {"again": True}
        try:
            if not (method := self._methods.get(name)):
                raise Failure(f'The API has no method "{name[:100]}".')
            request, link = method.read(fields), self._fleet.member(key).link()
            if method.described.server_streaming:
                stream = _Stream(method, request, given_up)
                for item in link.follow(stream.once):
                    self._post({"id": number, "item": as_json(item)}).result()
            else:
                end = {"reply": as_json(link.call(lambda api: method.start(api, request)))}
        except _Over:
            pass
        except Exception as error:
            end = {"error": explain(error), "refused": isinstance(error, Refused)}
        with contextlib.suppress(RuntimeError):  # The command is ending.
            self._loop.call_soon_threadsafe(self._calls.pop, number)
            self._post({"id": number, **end})

    def _tell_of_machines(self) -> None:
        async def tell() -> None:
            await self._send({"machines": self._fleet.rows()})

        asyncio.run_coroutine_threadsafe(tell(), self._loop)

    def _post(self, frame: dict[str, object]) -> Future[None]:
        return asyncio.run_coroutine_threadsafe(self._send(frame), self._loop)

    async def _send(self, frame: dict[str, object]) -> None:
        with contextlib.suppress(ConnectionError):
            await self._socket.send_json(frame)


class _Stream:
    def __init__(self, method: Method, request: Message, given_up: Future[None]) -> None:
        self._method, self._request, self._given_up = method, request, given_up
        self._begun = False

    def once(self, api: Api) -> Iterator[Message]:
        if self._begun or self._given_up.done():
            raise _Over
        self._begun = True
        call = self._method.start(api, self._request)
        self._given_up.add_done_callback(lambda _: call.cancel())
        try:
            yield from call
        except grpc.RpcError:
            if self._given_up.done():
                raise _Over from None
            raise
