"""One gRPC listener for each device, which trusts that device's certificate and no other.

Whoever finishes a handshake with it is that device, whatever the relay claimed. And closing its
connections ends the device's live streams, which merely ceasing to trust a certificate would not.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import grpc

from farhand_proto.events_pb2 import DeviceActivity
from farhand_proto.wire import now
from farhand_relay.stream import Pipe, Stream
from farhand_server.caller import Caller
from farhand_server.devices.activity import Activity
from farhand_server.devices.registry import Device, Registry
from farhand_server.store.store import Change, Store

if TYPE_CHECKING:
    from farhand_relay.identity import Identity

# Makes a server with the whole API, on which every call comes from whom the argument returns.
ServerFactory = Callable[[Callable[[], Caller]], grpc.aio.Server]


class _Connection(Pipe):
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        closed: Callable[["_Connection"], None],
    ) -> None:
        super().__init__(reader, writer)
        self.cut = writer.transport.abort
        self._closed = closed

    async def close(self) -> None:
        self._closed(self)
        await super().close()


@dataclass
class _Listener:
    server: grpc.aio.Server
    socket: Path
    expiry: asyncio.TimerHandle | None = None
    connections: set[_Connection] = field(default_factory=set)
    # A call has come since it last had no connection. Before that, a connection is only a claim.
    proven: bool = False


class Listeners:
    def __init__(
        self,
        store: Store,
        registry: Registry,
        activity: Activity,
        folder: Path,
        make: ServerFactory,
    ) -> None:
        self._store = store
        self._registry = registry
        self._activity = activity
        self._folder = folder
        self._make = make
        self._listeners: dict[str, _Listener] = {}
        self._changing = asyncio.Lock()

    def is_connected(self, fingerprint: str) -> bool:
        listener = self._listeners.get(fingerprint)
        return listener is not None and listener.proven

    async def connect(self, device: Device, identity: "Identity") -> Stream:
        async with self._changing:
            listener = self._listeners.get(device.fingerprint) or await self._start(
                device, identity
            )
            reader, writer = await asyncio.open_unix_connection(listener.socket)

        def closed(connection: _Connection) -> None:
            listener.connections.discard(connection)
            if listener.proven and not listener.connections:
                listener.proven = False
                self._seen(device.fingerprint)

        listener.connections.add(connection := _Connection(reader, writer, closed))
        return connection

    def cut(self, fingerprint: str) -> None:
        """End a device's connections, and with them its streams and forwarded ports."""
        if listener := self._listeners.get(fingerprint):
            for connection in list(listener.connections):
                connection.cut()

    async def stop(self, fingerprints: set[str] | None = None, grace: float | None = None) -> None:
        """Stop these devices' listeners, or all."""
        async with self._changing:
            named = [
                each for each in self._listeners if fingerprints is None or each in fingerprints
            ]
            await asyncio.gather(*(self._listeners[each].server.stop(grace) for each in named))
            for fingerprint in named:
                if expiry := self._listeners.pop(fingerprint).expiry:
                    expiry.cancel()

    async def _start(self, device: Device, identity: "Identity") -> _Listener:
        fingerprint = device.fingerprint
        server = self._make(lambda: self._identify(fingerprint))
        listener = _Listener(server, self._folder / f"{fingerprint[:16]}.sock")
        trust = grpc.ssl_server_credentials(
            [(identity.key, identity.certificate)], device.certificate, require_client_auth=True
        )
        server.add_secure_port(f"unix:{quote(str(listener.socket))}", trust)
        await server.start()
        listener.socket.chmod(0o600)
        self._listeners[fingerprint] = listener
        if device.expires:
            self._watch_expiry(device, listener)
        return listener

    def _watch_expiry(self, device: Device, listener: _Listener) -> None:
        if device.expired:
            self.cut(device.fingerprint)
            return
        # In steps, as timers stand still while the machine sleeps and the expiry does not.
        left = min((device.expires - now()) / 1000, 60)
        loop = asyncio.get_running_loop()
        listener.expiry = loop.call_later(left, self._watch_expiry, device, listener)

    def _identify(self, fingerprint: str) -> Caller:
        caller = self._registry.caller(fingerprint)
        listener = self._listeners.get(fingerprint)
        if listener and listener.connections and not listener.proven:
            listener.proven = True
            self._seen(fingerprint)
            self._activity.note(
                DeviceActivity.KIND_CONNECTED, caller.name, f"{caller.name} connected."
            )
        return caller

    def _seen(self, fingerprint: str) -> None:
        if device := self._registry.get(fingerprint):
            change = Change()
            self._registry.save(change, replace(device, last_seen=now()))
            self._store.commit(change)
            self._activity.announce()
