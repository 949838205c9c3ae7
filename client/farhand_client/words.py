"""Amounts and enums as the screen spells them."""

from farhand_proto.wire import now

UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
DEVICE_ROLES = ("watch", "approve", "control")


def span(seconds: float) -> str:
    return next(
        (f"{seconds // size:.0f}{unit}" for unit, size in UNITS.items() if seconds >= size), "0s"
    )


def ago(milliseconds: int) -> str:
    return f"{span((now() - milliseconds) / 1000)} ago" if milliseconds else "never"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def enum_word(enum: object, value: int) -> str:
    """STATE_IDLE as "idle". A value from a newer engine is "unknown"."""
    found = enum.DESCRIPTOR.values_by_number.get(value)  # type: ignore[attr-defined]
    return str(found.name).partition("_")[2].lower().replace("_", "-") if found else "unknown"
