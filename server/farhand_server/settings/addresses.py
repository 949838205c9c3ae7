"""An entry of `web.private`: a name, an address or a network, perhaps with a port."""

import contextlib
import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

_ENTRY = re.compile(r"(?:https?://)?(\[[^]]+\]|[^:]+)(?::(\d{1,5}))?/?")
_NAME = re.compile(r"([a-z0-9_-]+\.)*[a-z][a-z0-9_-]*")


@dataclass(frozen=True)
class Entry:
    name: str = ""
    networks: tuple[IPv4Network | IPv6Network, ...] = ()
    # 0 for any.
    port: int = 0

    def covers(self, host: str, address: IPv4Address | IPv6Address, port: int) -> bool:
        named = host == self.name or any(address in network for network in self.networks)
        return named and self.port in (0, port)


def entry_of(typed: str) -> Entry:
    """Raises ValueError."""
    text = typed.strip().lower()
    found = _ENTRY.fullmatch(text)
    host, port = (found[1].strip("[]").rstrip("/."), int(found[2] or 0)) if found else (text, 0)
    if host == "localhost":
        return Entry(networks=(ip_network("127.0.0.1"), ip_network("::1")), port=port)
    with contextlib.suppress(ValueError):
        return Entry(networks=(ip_network(host, strict=False),), port=port)
    if not _NAME.fullmatch(host):
        raise ValueError('each is such as "localhost:3000", "wiki.corp" or "10.1.0.0/16"')
    return Entry(name=host, port=port)


def checked_entry(typed: str) -> str:
    entry_of(typed)
    return typed
