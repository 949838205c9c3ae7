"""How much a relay allows, and whose allowance a connection uses."""

import contextlib
import ipaddress
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

Network = ipaddress.IPv4Network | ipaddress.IPv6Network
_Address = ipaddress.IPv4Address | ipaddress.IPv6Address


@dataclass(frozen=True)
class Limits:
    connections: int = 16_000
    connections_per_address: int = 2_000
    connections_per_name: int = 256
    # Each of these is for a minute, and may be used all at once.
    requests_per_address: int = 30_000
    pairings_per_address: int = 120
    pairings_per_name: int = 120
    # A fraction of a name's, so that it takes many addresses to keep its owner from pairing.
    pairings_per_name_and_address: int = 20
    # Both ends ping every five seconds, so only a dead or frozen one is quiet for this long.
    quiet_seconds: float = 30


class Rate:
    """A token bucket for each key, which holds a minute's worth."""

    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._cost = 60 / per_minute
        self._clock = clock
        self._full_at: dict[str, float] = {}

    def __len__(self) -> int:
        return len(self._full_at)

    def allows(self, key: str) -> bool:
        owed = self._full_at.get(key, 0) - self._clock()
        return owed + self._cost <= 60 + 1e-6

    def spend(self, key: str) -> None:
        self._full_at[key] = max(self._full_at.get(key, 0), self._clock()) + self._cost

    def forget_idle(self) -> None:
        now = self._clock()
        self._full_at = {key: full for key, full in self._full_at.items() if full > now}


class PairingTries:
    def __init__(self, limits: Limits) -> None:
        self._rates = (
            Rate(limits.pairings_per_name),
            Rate(limits.pairings_per_address),
            Rate(limits.pairings_per_name_and_address),
        )

    def take(self, machine: str, address: str) -> bool:
        """A refused try costs nothing, or one address could use up a whole name's tries."""
        buckets = list(zip(self._rates, (machine, address, f"{machine} {address}"), strict=True))
        if not all(rate.allows(key) for rate, key in buckets):
            return False
        for rate, key in buckets:
            rate.spend(key)
        return True

    def forget_idle(self) -> None:
        for rate in self._rates:
            rate.forget_idle()


def is_trusted(peer: str, proxies: Sequence[Network]) -> bool:
    return any(_parse(peer) in network for network in proxies)


def address_of(peer: str, forwarded_for: Sequence[str], proxies: Sequence[Network]) -> str:
    """Whose allowance a connection from `peer` uses, given its X-Forwarded-For headers.

    Each proxy adds its own peer on the right, so only what trusted ones added is believed.
    """
    hops = [hop.strip() for header in forwarded_for for hop in header.split(",")]
    address = _parse(peer)
    with contextlib.suppress(ValueError):
        while hops and any(address in network for network in proxies):
            address = _parse(hops.pop())
    # One IPv6 subscriber has a whole /64.
    return str(
        address if address.version == 4 else ipaddress.IPv6Network((int(address), 64), False)
    )


def _parse(text: str) -> _Address:
    address = ipaddress.ip_address(text)
    return (address.ipv4_mapped or address) if address.version == 6 else address
