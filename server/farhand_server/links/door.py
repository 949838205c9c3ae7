"""Whom a link lets in: one other engine, by its invitation and then by its certificate.

Each link is at the relay under a key and a name of its own. So its invitation is no device's
pairing code, and the other end learns nothing by which to reach this engine in any other way.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from farhand_proto.roles_pb2 import ROLE_PEER, ROLE_UNSPECIFIED
from farhand_proto.wire import now
from farhand_relay.identity import Identity
from farhand_relay.machine import Barred
from farhand_relay.names import fingerprint_of
from farhand_relay.stream import Stream
from farhand_server.devices.listeners import Listeners
from farhand_server.devices.registry import Device, Registry
from farhand_server.links.book import Book, Link
from farhand_server.links.digits import digits_of

_CONFIRMING_MILLISECONDS = 3600 * 1000


class Met(NamedTuple):
    link: Link
    peer: Device


@dataclass(frozen=True)
class Door:
    id: str
    book: Book
    peers: Registry
    listeners: Listeners
    # The other end seems to be there.
    on_ring: Callable[[], object]

    async def admit(self, device_fingerprint: str) -> Stream | Barred:
        link, peer = self.book.by_id.get(self.id), self.peers.get(device_fingerprint)
        if not (link and peer and link.peer == device_fingerprint):
            return Barred.NOT_PAIRED
        if link.ending:
            return Barred.REVOKED
        self.on_ring()
        return await self.listeners.connect(peer, identity_of(link))

    async def begin_try(self) -> str | None:
        """The try is on disk before the stranger learns anything, so no crash gives one back."""
        if not self._tries_left():  # So that strangers cannot keep the book busy.
            return None
        async with self.book.changing() as change:
            if not ((link := self._open()) and link.tries_left):
                return None
            self.book.save(change, replace(link, tries_left=link.tries_left - 1))
            await self.book.store.commit(change)
            return link.code

    async def wrong_code(self, code: str) -> int:
        return self._tries_left()

    async def enrol(
        self, code: str, certificate: bytes, device_name: str
    ) -> tuple[str, int] | None:
        async with self.book.changing() as change:
            if not (link := self._open()):
                return None
            met = meet(link, certificate, link.salt)
            if self.peers.knows(met.link.peer):
                return None
            self.peers.save(change, met.peer)
            self.book.save(change, met.link)
            await self.book.store.commit(change)
        # A peer has no use for a device's name, and none of the ladder's roles.
        return link.salt, ROLE_UNSPECIFIED

    def _tries_left(self) -> int:
        return link.tries_left if (link := self._open()) else 0

    def _open(self) -> Link | None:
        link = self.book.by_id.get(self.id)
        return link if link and link.code and link.until > now() else None


def identity_of(link: Link) -> Identity:
    return Identity(link.certificate.encode(), link.key.encode())


def meet(link: Link, certificate: bytes, salt: str) -> Met:
    """The link and its other end, once they have paired."""
    theirs = fingerprint_of(certificate)
    digits = digits_of(salt, identity_of(link).fingerprint, theirs)
    until = now() + _CONFIRMING_MILLISECONDS
    return Met(
        replace(link, peer=theirs, digits=digits, code="", salt="", tries_left=0, until=until),
        Device(theirs, certificate, f"The link {link.name}", ROLE_PEER, now()),
    )
