"""Whom the engine lets in, as the relay's protocol asks it."""

from farhand_proto.events_pb2 import DeviceActivity
from farhand_relay.identity import Identity
from farhand_relay.machine import Barred
from farhand_relay.stream import Stream
from farhand_server.devices.activity import Activity
from farhand_server.devices.codes import Codes
from farhand_server.devices.listeners import Listeners
from farhand_server.devices.registry import Registry


class Door:
    def __init__(
        self,
        identity: Identity,
        registry: Registry,
        codes: Codes,
        listeners: Listeners,
        activity: Activity,
    ) -> None:
        self.identity = identity
        self._registry = registry
        self._listeners = listeners
        self._activity = activity
        self.begin_try, self.wrong_code, self.enrol = codes.begin_try, codes.wrong_code, codes.enrol

    async def admit(self, device_fingerprint: str) -> Stream | Barred:
        device = self._registry.get(device_fingerprint)
        if device is None:
            return self._bar(Barred.NOT_PAIRED, "", "A device that is not paired")
        if device.revoked:
            return self._bar(Barred.REVOKED, device.name, f"{device.name}, which was revoked,")
        if device.expired:
            return self._bar(Barred.EXPIRED, device.name, f"{device.name}, which has expired,")
        return await self._listeners.connect(device, self.identity)

    def _bar(self, why: Barred, name: str, who: str) -> Barred:
        self._activity.note(DeviceActivity.KIND_REFUSED, name, f"{who} was turned away.")
        return why
