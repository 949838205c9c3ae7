"""A time as people type it."""

import re
from datetime import date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from farhand_client.errors import Failure
from farhand_client.words import UNITS

_DELAY = re.compile(
    r"(?:\+|in )? ?([0-9]{1,7}) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?)"
)
_OF_DAY = re.compile(
    r"(today |tomorrow )?(?:at )?([0-9]{1,2})(?::([0-9]{2})|(?= ?[ap]m)) ?([ap]m)?"
)


def moment_of(typed: str, zone: str, now: int) -> int:
    """In milliseconds. One with no offset is read in `zone`, or else on this machine's clock."""
    text, place = " ".join(typed[:100].lower().split()), _zone(zone)
    try:
        if delay := _DELAY.fullmatch(text):
            return now + int(delay[1]) * UNITS[delay[2][0]] * 1000
        if found := _OF_DAY.fullmatch(text):
            return _of_day(found, place, now)
        when = datetime.fromisoformat(text.upper())
        return max(1, _milliseconds(when if when.tzinfo else when.replace(tzinfo=place)))
    except (ValueError, OverflowError, OSError):
        raise Failure(
            f'"{typed[:100]}" is not a time, such as "2030-01-31 02:30", "02:30" or "in 2h".'
        ) from None


def own_zone() -> str:
    """This machine's IANA zone, if it can be told."""
    import os

    path = os.environ.get("TZ", "").removeprefix(":") or os.path.realpath("/etc/localtime")
    name = path.rpartition("zoneinfo/")[2]
    return name if re.fullmatch(r"[A-Za-z]+(/[\w+-]+)+|UTC", name) else ""


def _of_day(found: re.Match[str], zone: tzinfo | None, now: int) -> int:
    hour = int(found[2])
    if found[4]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + 12 * (found[4] == "pm")
    today: date = datetime.fromtimestamp(now / 1000, zone).date()
    first, second = (
        _milliseconds(
            datetime.combine(today + timedelta(days), time(hour, int(found[3] or 0)), zone)
        )
        for days in (0, 1)
    )
    return first if found[1] == "today " or (not found[1] and first > now) else second


def _milliseconds(when: datetime) -> int:
    return round(when.timestamp() * 1000)


def _zone(typed: str) -> ZoneInfo | None:
    if not (folded := typed.strip().casefold().replace(" ", "_")):
        return None
    if name := next((each for each in available_timezones() if each.casefold() == folded), ""):
        return ZoneInfo(name)
    raise Failure(f'"{typed[:80]}" is not an IANA time zone. One looks like Europe/Berlin, or UTC.')
