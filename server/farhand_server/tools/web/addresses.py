"""What a URL names, in one spelling, and whether that is on the public internet."""

import contextlib
import re
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_network
from urllib.parse import quote

from yarl import URL

from farhand_server.tools.tool import BadCall

Address = IPv4Address | IPv6Address

LONGEST_URL = 4000
LOOPBACK: tuple[Address, ...] = (IPv4Address("127.0.0.1"), IPv6Address("::1"))
_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Spelled out, because what `is_global` says of several has changed between Python's releases.
_KINDS = [
    (kind, ip_network(network))
    for kind, networks in {
        "loopback": "127.0.0.0/8 ::1 0.0.0.0 ::",
        "private": "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 fc00::/7",
        "link-local": "169.254.0.0/16 fe80::/10",
        # 168.63.129.16 is, on every Azure machine, its own host.
        "reserved": "0.0.0.0/8 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 "
        "198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 168.63.129.16 "
        "2001::/23 2001:db8::/32 2002::/16 3fff::/20",
    }.items()
    for network in networks.split()
]


def kind_of(address: Address) -> str:
    """One of loopback, private, link-local and reserved, or "" for a public address."""
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        address = IPv4Address(address.packed[-4:])
    unassigned = address.version == 6 and address not in _GLOBAL_UNICAST
    named = (kind for kind, network in _KINDS if address in network)
    return next(named, "reserved" if unassigned else "")


@dataclass(frozen=True)
class Target:
    url: URL
    # What the host stands for without a look-up. Empty for a name.
    addresses: tuple[Address, ...]

    @property
    def host(self) -> str:
        return self.url.raw_host or ""

    @property
    def port(self) -> int:
        return self.url.port or 0

    @property
    def site(self) -> str:
        """As a rule names it: with its port, unless that is a public site's usual one."""
        if self.addresses and kind_of(self.addresses[0]):
            return f"{self.url.host_subcomponent}:{self.port}"
        return self.url.host_port_subcomponent or ""


def target_of(typed: str, base: URL | None = None) -> Target:
    """`base` is the page that redirects to it. Raises BadCall."""
    text = typed.strip()
    bare = not base and not re.match(r"(?i)[a-z][a-z0-9+.-]*:(?!\d)", text)
    try:
        url = base.join(URL(text)) if base else URL(f"https://{text}" if bare else text)
        if url.scheme not in ("http", "https"):
            raise BadCall("Only http and https URLs can be fetched.")
        if url.raw_user or url.raw_password:
            raise BadCall("A URL that holds a user or a password is not fetched.")
        host, addresses = _host(url.raw_host or "")
        url = url.with_host(host)
        if query := text.partition("#")[0].partition("?")[2]:
            # yarl would respell its escapes, which breaks a signed URL.
            query = quote(query, safe="%!$&'()*+,/:;=?@[]", errors="surrogateescape")
            start = url.with_query(None).with_fragment(None)
            url = URL(f"{start}?{query}", encoded=True).with_fragment(url.fragment or None)
        if url.port == 0:
            raise ValueError
    except ValueError:
        raise BadCall(f"{text[:200]!r} is not a URL such as https://example.org/page.") from None
    if bare and addresses:  # No certificate is to be expected there.
        url = url.with_scheme("http")
    if len(str(url)) > LONGEST_URL:
        raise BadCall(f"A URL may have at most {LONGEST_URL:,} characters.")
    return Target(url, addresses)


def _host(host: str) -> tuple[str, tuple[Address, ...]]:
    if ":" in host:
        address = IPv6Address(host)
        if address.scope_id:
            raise ValueError
        return str(address.ipv4_mapped or address), (address.ipv4_mapped or address,)
    host = host.lower().removesuffix(".")
    if len(host) > 253 or not re.fullmatch(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*", host):
        raise ValueError
    # As for a browser, a host that ends in a number is an address: 127.1, 0x7f000001, 0177.0.0.1.
    if re.fullmatch(r"\d+|0x[0-9a-f]*", host.rpartition(".")[2]):
        with contextlib.suppress(OSError):
            numeric = IPv4Address(socket.inet_aton(host))
            return str(numeric), (numeric,)
        raise ValueError
    return host, LOOPBACK if f".{host}".endswith(".localhost") else ()
