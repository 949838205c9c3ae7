"""The one pairing code: it works once, for ten minutes, and for three tries."""

from dataclasses import asdict, dataclass, replace

from sqlalchemy import delete, insert, select

from farhand_proto.events_pb2 import DeviceActivity
from farhand_proto.roles_pb2 import Role
from farhand_proto.wire import now
from farhand_proto.words import count
from farhand_relay.names import fingerprint_of, new_code
from farhand_server.caller import role_word
from farhand_server.devices.activity import Activity
from farhand_server.devices.registry import Device, Registry
from farhand_server.store.schema import pairing_code
from farhand_server.store.store import Change, Store

_LIFE_MILLISECONDS = 10 * 60 * 1000
_DRIFT = 5000
_TRIES = 3


@dataclass(frozen=True)
class Code:
    code: str
    expires: int
    tries_left: int
    # What the device that pairs with it gets. Its lifetime is in seconds; 0 is for ever.
    role: Role.ValueType
    lifetime: int

    @property
    def is_open(self) -> bool:
        """A clock that is set back does not make it last."""
        return self.tries_left > 0 and 0 < self.expires - now() <= _LIFE_MILLISECONDS + _DRIFT


class Codes:
    def __init__(self, store: Store, registry: Registry, activity: Activity) -> None:
        self._store = store
        self._registry = registry
        self._activity = activity
        self._open: Code | None = None
        self._read()

    def issue(self, change: Change, role: Role.ValueType, lifetime: int) -> Code:
        code = Code(new_code(), now() + _LIFE_MILLISECONDS, _TRIES, role, lifetime)
        self._set(change, code)
        return code

    def void(self, change: Change) -> None:
        self._set(change, None)

    async def begin_try(self) -> str | None:
        """The try is on disk before the stranger learns anything, so no crash gives one back."""
        code = self._open
        if code is None or not code.is_open:
            text = "Somebody tried to pair while no code was open."
            self._activity.note(DeviceActivity.KIND_REFUSED, "", text)
            return None
        change = Change()
        self._set(change, replace(code, tries_left=code.tries_left - 1))
        await self._store.commit(change)
        return code.code

    async def wrong_code(self, code: str) -> int:
        if self._open is None or self._open.code != code:
            return 0
        left = self._open.tries_left
        fate = f"It still works, for {count(left, 'more try', 'more tries')}."
        text = "Somebody tried to pair with a wrong code. " + (
            fate if left else 'The code no longer works: "farhand serve" makes a new one.'
        )
        change = Change()
        self._activity.add(
            change, DeviceActivity(kind=DeviceActivity.KIND_WRONG_CODE, text=text, tries_left=left)
        )
        await self._store.commit(change)
        return left

    async def enrol(
        self, code: str, certificate: bytes, device_name: str
    ) -> tuple[str, int] | None:
        granted, fingerprint = self._open, fingerprint_of(certificate)
        # A known key is refused because a notice that it was revoked holds for ever.
        if granted is None or granted.code != code or self._registry.knows(fingerprint):
            return None
        name = self._registry.free_name(device_name)
        expires = now() + granted.lifetime * 1000 if granted.lifetime else 0
        change = Change()
        self.void(change)
        self._registry.save(
            change, Device(fingerprint, certificate, name, granted.role, now(), expires=expires)
        )
        text = f"{name} paired, with the role {role_word(granted.role)}."
        paired = DeviceActivity(kind=DeviceActivity.KIND_PAIRED, device=name, text=text)
        paired.role = granted.role
        self._activity.add(change, paired)
        await self._store.commit(change)
        return name, granted.role

    def _set(self, change: Change, code: Code | None) -> None:
        self._open = code
        change.add(delete(pairing_code))
        if code:
            change.add(insert(pairing_code), asdict(code))
        change.when_failed.append(lambda _: self._read())

    def _read(self) -> None:
        row = self._store.row(select(pairing_code))
        self._open = row and Code(**row._asdict())
