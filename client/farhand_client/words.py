"""Amounts and enums as the screen spells them."""

import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from farhand_proto.events_pb2 import Conversation, Pin

from farhand_proto.wire import now

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
DEVICE_ROLES = ("watch", "approve", "control")


def span(seconds: float) -> str:
    return next(
        (f"{seconds // size:.0f}{unit}" for unit, size in UNITS.items() if seconds >= size), "0s"
    )


def ago(milliseconds: int) -> str:
    return f"{span((now() - milliseconds) / 1000)} ago" if milliseconds else "never"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    unit = next(size for size in UNITS.values() if seconds >= size)
    return f"{span(seconds)} {span(seconds % unit)}"


def clock(milliseconds: int) -> str:
    """A time on this machine's clock, with its date unless that is today."""
    when = time.localtime(milliseconds / 1000)
    return time.strftime("%H:%M:%S" if when[:3] == time.localtime()[:3] else "%b %d %H:%M", when)


def timestamp(milliseconds: int) -> str | None:
    """A time for JSON: RFC 3339, in UTC."""
    if not milliseconds:
        return None
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(milliseconds // 1000))


def dollars(amount: float) -> str:
    """Small amounts keep their digits, and none but 0 itself looks like nothing."""
    if 0 < amount < 0.0001:
        return "<$0.0001"
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def tokens(number: int) -> str:
    """950, 12.3k, 4.5M."""
    for mark, size in (("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if number >= size * 0.99995:
            return f"{number / size:.1f}".removesuffix(".0") + mark
    return str(number)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def enum_word(enum: object, value: int) -> str:
    """STATE_IDLE as "idle". A value from a newer engine is "unknown"."""
    found = enum.DESCRIPTOR.values_by_number.get(value)  # type: ignore[attr-defined]
    return str(found.name).partition("_")[2].lower().replace("_", "-") if found else "unknown"


def whereabouts(row: "Conversation") -> str:
    """The word for a conversation that is in no project, else ""."""
    return "discussion" if row.discussion else "scratch" * row.scratch


def pinned(pin: "Pin") -> str:
    whose = "project" if pin.project else "personal"
    return f"{whose} version {pin.version}" if pin.version else ""
