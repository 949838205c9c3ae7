"""A time as people type it."""

import os
import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from farhand_client.errors import Failure
from farhand_client.words import UNITS

_AMOUNT = (
    r"([0-9]{1,7}|an? ) ?"
    r"(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)(?![a-z]) ?"
)
_DELAY = re.compile(rf"(?:\+|in )? ?((?:{_AMOUNT})+)")
_SECONDS = {**UNITS, "w": 7 * UNITS["d"]}
# Further than the engine allows, and within what a message holds.
_LONGEST_DELAY = 10**12
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = "|".join(
    [
        "today",
        "tomorrow",
        "[0-9]{4}-[0-9]{2}-[0-9]{2}",
        *(f"{d[:3]}(?:{d[3:]})?" for d in _WEEKDAYS),
    ]
)
_OF_DAY = re.compile(
    rf"(?:(?:on )?(?P<day>{_DAY}),? )?(?:at )?"
    r"(?P<hour>[0-9]{1,2})(?::(?P<minute>[0-9]{2})|(?= ?[ap]m)) ?(?P<half>[ap]m)?"
    rf"(?(day)|(?: (?:on )?(?P<later>{_DAY}))?)(?P<utc> ?utc)?"
)


def moment_of(typed: str, zone: str, now: int) -> int:
    """In milliseconds. One with no offset is read in `zone`, or else on this machine's clock."""
    text, place = " ".join(typed[:100].lower().split()), _zone(zone)
    try:
        if delay := _DELAY.fullmatch(text):
            amounts = re.findall(_AMOUNT, delay[1])
            seconds = sum((int(n) if n.isdigit() else 1) * _SECONDS[u[0]] for n, u in amounts)
            return now + min(seconds, _LONGEST_DELAY) * 1000
        if found := _OF_DAY.fullmatch(text.replace("noon", "12:00")):
            return _of_day(found, place, now)
        when = datetime.fromisoformat(text.upper())
        return max(1, _milliseconds(when if when.tzinfo else when.replace(tzinfo=place)))
    except (ValueError, OverflowError, OSError):
        raise Failure(
            f'"{typed[:100]}" is not a time, such as "2030-01-31 02:30", "02:30" or "in 2h".'
        ) from None


def own_zone() -> str:
    """This machine's IANA zone, if it can be told."""
    path = os.environ.get("TZ", "").removeprefix(":") or os.path.realpath("/etc/localtime")
    name = path.rpartition("zoneinfo/")[2]
    return name if re.fullmatch(r"[A-Za-z]+(/[\w+-]+)+|UTC", name) else ""


def _of_day(found: re.Match[str], zone: tzinfo | None, now: int) -> int:
    """With no date, it is the next such time."""
    hour, day = int(found["hour"]), found["day"] or found["later"] or ""
    if found["half"]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + 12 * (found["half"] == "pm")
    zone = UTC if found["utc"] else zone
    clock = time(hour, int(found["minute"] or 0), tzinfo=zone)
    if day[:1].isdigit():
        return max(1, _milliseconds(datetime.combine(date.fromisoformat(day), clock)))
    today = datetime.fromtimestamp(now / 1000, zone).date()
    coming = [datetime.combine(today + timedelta(days), clock) for days in range(8)]
    if day in ("today", "tomorrow"):
        return _milliseconds(coming[day == "tomorrow"])
    named = (_milliseconds(each) for each in coming if _WEEKDAYS[each.weekday()].startswith(day))
    return next(moment for moment in named if moment > now)


def _milliseconds(when: datetime) -> int:
    return round(when.timestamp() * 1000)


def _zone(typed: str) -> ZoneInfo | None:
    if not (folded := typed.strip().casefold().replace(" ", "_")):
        return None
    if name := next((each for each in available_timezones() if each.casefold() == folded), ""):
        return ZoneInfo(name)
    raise Failure(f'"{typed[:80]}" is not an IANA time zone. One looks like Europe/Berlin, or UTC.')
