"""Decides which addresses a fetch may dial, and whether it may go through a proxy."""

import asyncio
import os
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import ip_address

from farhand_relay.address import proxy_for
from farhand_server.permissions.access import Use
from farhand_server.settings.addresses import entry_of
from farhand_server.settings.schema import Web
from farhand_server.tools.tool import BadCall, Failure
from farhand_server.tools.web.addresses import Address, Target, kind_of

MACHINE = os.uname().nodename
# The kinds that a question may allow. The rest, a cloud's metadata among them, need the setting.
_ASKED = {"loopback": f"{MACHINE} itself", "private": f"a private network of {MACHINE}"}


@dataclass(frozen=True)
class Route:
    """Either the proxy is dialled, or one of these addresses and no other."""

    addresses: tuple[Address, ...] = ()
    proxy: str | None = None


async def look_up(host: str) -> tuple[Address, ...]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return tuple(dict.fromkeys(ip_address(each[4][0]) for each in found))


@dataclass(frozen=True)
class Guard:
    settings: Web
    environment: Mapping[str, str]

    def use(self, target: Target) -> Use:
        """What the judge must allow. No name is looked up yet: that alone would send it out."""
        kind = kind_of(target.addresses[0]) if target.addresses else ""
        if not kind:
            return Use("fetch", target.site, f"Fetch a page from {target.site}?\n{target.url}")
        refusal = "" if self._open(target, target.addresses) else _refusal(target, target.addresses)
        if refusal and kind not in _ASKED:
            raise BadCall(refusal)
        where = _ASKED.get(kind, "outside the public internet")
        question = f"Fetch from {target.site}, a {kind} address, on {where}?\n{target.url}"
        return Use("fetch", target.site, question, unasked=refusal)

    async def route(self, target: Target) -> Route:
        """The way to a target whose `use` was allowed. Raises Failure."""
        proxy = proxy_for(str(target.url), self.environment)
        if target.addresses:
            if proxy and kind_of(target.addresses[0]) != "loopback":
                return Route(proxy=proxy)
            return Route(self._open(target, target.addresses) or target.addresses)
        try:
            found = await look_up(target.host)
        except OSError as error:
            if not proxy:
                why = error.strerror
                raise Failure(f"{MACHINE} cannot look up {target.host}: {why}.") from None
            found = ()
        allowed = self._open(target, found)
        # A proxy may choose any of them.
        if allowed != found and (proxy or not allowed):
            raise Failure(_refusal(target, tuple(a for a in found if a not in allowed)))
        if not proxy:
            return Route(allowed)
        # The proxy looks the name up again. Only a certificate then shows whom it has reached.
        if not (self.settings.trust_proxy or (found and target.url.scheme == "https")):
            why = "Try https." if found else f"{MACHINE} cannot look it up."
            raise Failure(
                f"The proxy could take {target.host} to a private address unseen. {why} The user "
                'can leave that check to the proxy: "farhand config set web.trust_proxy true".'
            )
        return Route(proxy=proxy)

    def _open(self, target: Target, addresses: tuple[Address, ...]) -> tuple[Address, ...]:
        """Those that are public, or that the settings allow."""
        entries = [entry_of(typed) for typed in self.settings.private]
        return tuple(
            address
            for address in addresses
            if not kind_of(address)
            or any(entry.covers(target.host, address, target.port) for entry in entries)
        )


def _refusal(target: Target, addresses: tuple[Address, ...]) -> str:
    address = addresses[0]
    leads = "is" if target.host == str(address) else f"leads to {address},"
    return (
        f"{target.host} {leads} a {kind_of(address)} address, which is not fetched unless the user "
        f'allows it. They can add "{target.site}" to the setting web.private on {MACHINE}.'
    )
