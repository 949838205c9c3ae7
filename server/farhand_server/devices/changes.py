"""What an owner does to paired devices: list, rename, give a role, revoke."""

from dataclasses import dataclass, replace

from farhand_proto import devices_pb2 as api
from farhand_proto.events_pb2 import DeviceActivity
from farhand_proto.wire import now
from farhand_server.caller import role_word
from farhand_server.conversations.rules import Rules
from farhand_server.conversations.shutout import Shutout
from farhand_server.devices.activity import Activity
from farhand_server.devices.codes import Codes
from farhand_server.devices.listeners import Listeners
from farhand_server.devices.registry import Device, Registry
from farhand_server.memory.orders import Orders
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tools.mcp.pool import Pool


@dataclass(frozen=True)
class DeviceChanges:
    registry: Registry
    codes: Codes
    listeners: Listeners
    activity: Activity
    shutout: Shutout
    rules: Rules
    orders: Orders
    servers: Pool

    def rows(self) -> list[api.Device]:
        return [self._row(device) for device in self.registry.paired()]

    async def change(self, request: api.ChangeDeviceRequest, command: Command) -> api.Device:
        before = self.registry.named(request.name)
        after = self.registry.changed(before, request.new_name, request.role)
        change = Change()
        self.registry.save(change, after)
        now_is = "now has" if after.name == before.name else f"is now {after.name}, with"
        text = f"{before.name} {now_is} the role {role_word(after.role)}."
        self.activity.add(
            change,
            DeviceActivity(
                kind=DeviceActivity.KIND_CHANGED, device=after.name, text=text, role=after.role
            ),
        )
        if after.role < before.role:  # A role is checked as a call begins, and some never end.
            self.listeners.cut(after.fingerprint)
        return await command.commit(change, self._row(after))

    async def revoke(self, request: api.RevokeRequest, command: Command) -> api.RevokeReply:
        devices = self.registry.paired() if request.all else [self.registry.named(request.name)]
        fingerprints = {device.fingerprint for device in devices}
        reply = api.RevokeReply(revoked=[device.name for device in devices])
        change = Change()
        if request.all:
            self.codes.void(change)
        for device in devices:
            self.registry.save(change, replace(device, revoked=True))
            self.listeners.cut(device.fingerprint)
            text = f"{device.name} was revoked by {command.caller.name}."
            self.activity.add(
                change,
                DeviceActivity(kind=DeviceActivity.KIND_REVOKED, device=device.name, text=text),
            )
        reply.rules.extend(self.rules.drop(change, fingerprints))
        reply.orders.extend(self.orders.drop(change, fingerprints))
        paused, tasks = self.shutout.begin(change, fingerprints)
        reply.tasks.extend(tasks)
        reply.paused.extend(turns.row for turns in paused)
        await command.commit(change, reply)
        await self.listeners.stop(fingerprints)
        await self.shutout.finish(paused, fingerprints)
        await self.servers.stop_untrusted(self.rules.of)
        return reply

    def _row(self, device: Device) -> api.Device:
        connected = self.listeners.is_connected(device.fingerprint)
        return api.Device(
            name=device.name,
            role=device.role,
            fingerprint=device.fingerprint,
            paired=device.paired,
            last_seen=now() if connected else device.last_seen,
            connected=connected,
            expires=device.expires,
        )
