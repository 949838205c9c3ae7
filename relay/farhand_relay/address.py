"""Where a relay is, and which proxy leads to it."""

import contextlib
import ipaddress
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, urlsplit

from farhand_relay.errors import RelayError

_SCHEMES = {"ws": "ws", "http": "ws", "wss": "wss", "https": "wss"}
_PROXY_VARIABLES = {
    "http": ["http_proxy"],
    "https": ["https_proxy"],
    # A websocket needs CONNECT, so RFC 6455 prefers the HTTPS proxy for ws:// too.
    "ws": ["https_proxy", "http_proxy"],
    "wss": ["https_proxy"],
}
_HOST = r"[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\]"


@dataclass(frozen=True)
class Relay:
    """`proxies` is the environment that holds the proxy variables; None is this process's."""

    url: str
    token: str = field(default="", repr=False)
    proxies: Mapping[str, str] | None = field(default=None, repr=False, compare=False)

    def proxy(self) -> str | None:
        """The URL of the proxy to go through, as the environment is now."""
        return proxy_for(self.url, os.environ if self.proxies is None else self.proxies)


def proxy_for(target: str, environment: Mapping[str, str]) -> str | None:
    """The proxy that an environment names for an http, https, ws or wss URL."""
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    def variable(name: str) -> str:
        return environment.get(name, environment.get(name.upper(), "")).strip()

    url = urlsplit(target)
    proxy = next(filter(None, map(variable, _PROXY_VARIABLES[url.scheme])), "")
    host, direct = url.hostname or "", variable("no_proxy")
    if (
        not proxy
        or is_loopback(host)
        or _is_in_networks(host, direct)
        or proxy_bypass_environment(url.netloc, {"no": direct.replace("*.", ".")})
    ):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def parse_url(typed: str) -> str:
    """A relay's URL in one spelling: ws:// or wss://, and no slash at the end."""
    if "@" in typed:
        raise RelayError(
            "A relay's URL cannot hold a user or a password. "
            "Put the relay's access token in FARHAND_RELAY_TOKEN.",
            final=True,
        )
    with contextlib.suppress(ValueError):
        url = urlsplit(typed.strip())
        host = _bracketed((url.hostname or "").encode("idna").decode())
        if (
            url.scheme in _SCHEMES
            and re.fullmatch(_HOST, host)
            and url.port != 0
            and not (url.query or url.fragment)
        ):
            port = f":{url.port}" if url.port else ""
            return f"{_SCHEMES[url.scheme]}://{host}{port}{quote(url.path.rstrip('/'), safe='/%')}"
    raise RelayError(
        f"{typed[:200]!r} is not a relay's URL. "
        "Give one such as wss://relay.example.com or ws://192.168.1.5:8700.",
        final=True,
    )


def parse_listen(typed: str) -> tuple[str, int]:
    found = re.fullmatch(f"({_HOST}):([0-9]{{1,5}})", typed.strip())
    if not found or int(found[2]) > 65535:
        raise RelayError(
            f"{typed[:200]!r} is not an address to listen on. "
            "Give HOST:PORT, such as 0.0.0.0:8700 or [::]:8700.",
            final=True,
        )
    return found[1].strip("[]"), int(found[2])


def url_of(host: str, port: int, *, secure: bool = False) -> str:
    return f"{'wss' if secure else 'ws'}://{_bracketed(host)}:{port}"


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def is_loopback(host: str) -> bool:
    # Dialling the address that means "listen everywhere" also reaches this machine.
    return host == "localhost" or _is_in_networks(host, "127.0.0.0/8,::1,0.0.0.0,::")


def _is_in_networks(host: str, networks: str) -> bool:
    for network in networks.split(","):
        with contextlib.suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(network.strip(), strict=False):
                return True
    return False
