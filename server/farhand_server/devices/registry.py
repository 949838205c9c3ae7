"""The devices that have paired: their names, roles and ends."""

import re
from dataclasses import asdict, dataclass, replace

from sqlalchemy import insert, select

from farhand_proto.roles_pb2 import ROLE_APPROVE, ROLE_CONTROL, ROLE_PEER, ROLE_WATCH, Role
from farhand_proto.wire import now
from farhand_server.caller import Caller
from farhand_server.errors import Forbidden, Invalid, NotFound
from farhand_server.store.schema import devices
from farhand_server.store.store import Change, Store

_LONGEST_NAME = 40
_SAVE = insert(devices).prefix_with("OR REPLACE")


@dataclass(frozen=True)
class Device:
    fingerprint: str
    certificate: bytes
    name: str
    role: Role.ValueType
    paired: int
    last_seen: int = 0
    expires: int = 0
    revoked: bool = False

    @property
    def expired(self) -> bool:
        return 0 < self.expires <= now()


class Registry:
    """People's devices or links' other ends, never both: nothing done to one reaches the other."""

    def __init__(self, store: Store, *, of_peers: bool = False) -> None:
        self._store = store
        self._own = (devices.c.role == ROLE_PEER) if of_peers else (devices.c.role != ROLE_PEER)
        self._devices: dict[str, Device] = {}
        self._read()

    def get(self, fingerprint: str) -> Device | None:
        return self._devices.get(fingerprint)

    def knows(self, fingerprint: str) -> bool:
        """Whether the key has ever paired, as a device or as a peer."""
        stored = select(devices.c.role).where(devices.c.fingerprint == fingerprint)
        return fingerprint in self._devices or self._store.row(stored) is not None

    def paired(self) -> list[Device]:
        return [device for device in self._devices.values() if not device.revoked]

    def named(self, typed: str) -> Device:
        if found := self._named(typed):
            return found
        raise NotFound(f'No device is called "{typed[:80]}". See "farhand devices".')

    def caller(self, fingerprint: str) -> Caller:
        """Who a device is at this moment. Raises Forbidden once it is shut out."""
        device = self._devices[fingerprint]
        if device.revoked or device.expired:
            end = "was revoked" if device.revoked else "has expired"
            raise Forbidden(
                f'This device {end}. To pair again, run "farhand serve" on the machine.'
            )
        return Caller(device.name, device.role, fingerprint, lambda: self.caller(fingerprint))

    def save(self, change: Change, device: Device) -> None:
        self._devices[device.fingerprint] = device
        change.add(_SAVE, asdict(device))
        change.when_failed.append(lambda _: self._read())

    def free_name(self, wanted: str) -> str:
        """A name like the one that a new device asks for, that no other has."""
        name = base = _tidy(wanted) or "device"
        number = 1
        while self._named(name):
            number += 1
            name = f"{base}-{number}"
        return name

    def changed(self, device: Device, name: str, role: Role.ValueType) -> Device:
        if name and (not _tidy(name) or _tidy(name) != " ".join(name.split())):
            raise Invalid(
                f"A device's name is up to {_LONGEST_NAME} letters, digits, spaces and dashes."
            )
        if name and self._named(name) not in (None, device):
            raise Invalid(f'Another device is called "{name}".')
        return replace(
            device, name=_tidy(name) or device.name, role=device_role(role or device.role)
        )

    def _named(self, typed: str) -> Device | None:
        return next((d for d in self.paired() if _folded(d.name) == _folded(typed)), None)

    def _read(self) -> None:
        rows = self._store.rows(select(devices).where(self._own).order_by(devices.c.paired))
        self._devices = {row.fingerprint: Device(**row._asdict()) for row in rows}


def device_role(role: Role.ValueType) -> Role.ValueType:
    if role not in (ROLE_WATCH, ROLE_APPROVE, ROLE_CONTROL):
        raise Invalid("A device's role is watch, approve or control.")
    return role


def _tidy(name: str) -> str:
    """Without what a terminal would obey, or a command line take for an option."""
    words = re.sub(r"[^\w.'’@+-]", " ", name[: 4 * _LONGEST_NAME]).split()
    return " ".join(words).lstrip("- ")[:_LONGEST_NAME].rstrip()


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()
