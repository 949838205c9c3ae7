"""Whether and where the engine is reachable.

Cryptography and websockets take 10 MB, so they are imported only by an engine that serves.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING

from sqlalchemy import delete, insert, select

from farhand_proto.devices_pb2 import ServeReply, ServeRequest, StopServingReply
from farhand_proto.roles_pb2 import ROLE_CONTROL
from farhand_relay.address import parse_listen, parse_url
from farhand_relay.errors import RelayError
from farhand_relay.names import name_of
from farhand_server.devices.activity import Activity
from farhand_server.devices.codes import Codes
from farhand_server.devices.listeners import Listeners
from farhand_server.devices.registry import Registry, device_role
from farhand_server.devices.uplink import Route, Uplink
from farhand_server.errors import Invalid, Refusal
from farhand_server.store import schema
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change, Store
from farhand_server.workspaces.places import directory

if TYPE_CHECKING:
    from farhand_relay.identity import Identity

_LONGEST_LIFETIME = 100 * 366 * 24 * 3600


class Serving:
    def __init__(
        self,
        store: Store,
        registry: Registry,
        codes: Codes,
        listeners: Listeners,
        activity: Activity,
    ) -> None:
        self._store = store
        self._codes = codes
        self._activity = activity
        self._registry = registry
        self._listeners = listeners
        self._changing = asyncio.Lock()
        self._proxies: Mapping[str, str] = {}
        self.uplink: Uplink | None = None
        self.name = ""
        # Until then, having no uplink does not mean that the engine is not serving.
        self.resumed = asyncio.Event()

    def devices_start(self) -> str:
        row = self._store.row(select(schema.serving.c.workspace))
        return row.workspace if row else ""

    async def resume(self, environment: Callable[[], Awaitable[Mapping[str, str]]]) -> None:
        """Serve as the last run did, if it did."""
        try:
            async with self._changing:
                if self._store.row(select(schema.serving)):
                    self._proxies = await environment()
                    await self._dial_as_stored()
        finally:
            self.resumed.set()

    async def serve(
        self, request: ServeRequest, variables: Mapping[str, str], command: Command
    ) -> ServeReply:
        role = device_role(request.role or ROLE_CONTROL)
        workspace = str(directory(request.workspace)) if request.workspace else self.devices_start()
        if request.lifetime > _LONGEST_LIFETIME:
            raise Invalid("A device can be given at most a hundred years.")
        async with self._changing:
            route = self._route(request, variables)
            proxies, self._proxies = self._proxies, variables
            uplink = self.uplink
            if uplink is None or uplink.route != route or uplink.problem:
                uplink = await self._dial(route)
                if problem := await uplink.first_report():
                    self._proxies = proxies
                    await self._dial_as_stored()
                    self._activity.announce()
                    raise Refusal(problem)
            fingerprint = (await self._identity()).fingerprint
            change = Change()
            change.add(delete(schema.serving))
            change.add(insert(schema.serving), asdict(uplink.route) | {"workspace": workspace})
            code = self._codes.issue(change, role, request.lifetime)
            reply = ServeReply(name=self.name, code=code.code, expires=code.expires)
            reply.relay, reply.needs_token = uplink.route.relay, bool(uplink.route.token)
            reply.fingerprint = fingerprint
            reply.position.CopyFrom(self._activity.journal.position())
            return await command.commit(change, reply)

    async def stop(self, command: Command) -> StopServingReply:
        async with self._changing:
            change = Change()
            change.add(delete(schema.serving))
            self._codes.void(change)
            reply = await command.commit(change, StopServingReply(stopped=bool(self.uplink)))
            await self.close()
            self._activity.announce()
            return reply

    async def close(self) -> None:
        uplink, self.uplink = self.uplink, None
        if uplink:
            await uplink.close()

    def _route(self, request: ServeRequest, variables: Mapping[str, str]) -> Route:
        now = self.uplink.route if self.uplink else None
        if request.listen and request.relay:
            raise Invalid("Give --relay or --listen, not both.")
        relay = request.relay or ("" if now else variables.get("FARHAND_RELAY", ""))
        try:
            if request.listen:
                parse_listen(request.listen)
                same = now and now.listen == request.listen
                route = now if now and same else Route("", request.listen, "")
            elif relay:
                same = now and now.relay == parse_url(relay)
                route = now if now and same else Route(parse_url(relay), "", "")
            elif now:
                route = now
            else:
                raise Refusal(
                    f"No relay is set for {os.uname().nodename}. Give --relay URL or set "
                    'FARHAND_RELAY ("farhand relay" runs one), or use --listen HOST:PORT on a '
                    "network that your devices share."
                )
        except RelayError as error:
            raise Invalid(str(error)) from None
        return Route(route.relay, route.listen, request.token or route.token)

    async def _dial_as_stored(self) -> None:
        await self.close()
        if row := self._store.row(select(schema.serving)):
            await self._dial(Route(row.relay, row.listen, row.token))

    async def _dial(self, route: Route) -> Uplink:
        from farhand_server.devices.door import Door

        await self.close()
        identity = await self._identity()
        self.name = name_of(identity.fingerprint)
        door = Door(identity, self._registry, self._codes, self._listeners, self._activity)
        self.uplink = Uplink(route, identity, door, self._proxies, self._activity.announce)
        return self.uplink

    async def _identity(self) -> "Identity":
        from farhand_relay.identity import Identity

        if row := self._store.row(select(schema.identity)):
            return Identity(row.certificate, row.key)
        made = Identity.generate()
        change = Change()
        change.add(insert(schema.identity), {"certificate": made.certificate, "key": made.key})
        await self._store.commit(change)
        return made
