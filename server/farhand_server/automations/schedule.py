"""The times of a cron expression in a zone, as milliseconds since the epoch.

A schedule that names its hours goes by the clock on the wall: a time that a change to summer time
skips falls at the end of the gap, and one that comes twice counts the first time. A schedule for
every hour goes by the time that passes.
"""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from farhand_server.errors import Invalid

_NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_LONG_NAME = re.compile(
    r"\b(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|tues|thurs?|(?:jan|febr)uary|march|april"
    r"|june|july|august|sept|(?:septem|octo|novem|decem)ber)\b"
)
# How many values each field has.
_SPANS = {"minute": 60, "hour": 24, "day": 31, "month": 12, "weekday": 7}
_LONGEST = 200
_EXAMPLE = 'It has a minute, an hour, a day, a month and a weekday, as in "30 2 * * mon-fri".'


@dataclass(frozen=True)
class Schedule:
    cron: str
    zone: str

    def after(self, moment: int) -> int:
        """The first time after `moment`; 0 if there is none."""
        return next(self._onward(moment), 0)

    def upcoming(self, moment: int, most: int) -> list[int]:
        return list(islice(self._onward(moment), most))

    def latest(self, due: int, moment: int) -> int:
        """The last of the times from `due` up to `moment`, into which they all collapse."""
        past = (time for time in self._times(moment + 1, reverse=True) if time <= moment)
        return max(due, next(past, 0))

    def _onward(self, moment: int) -> Iterator[int]:
        for time in self._times(moment):
            if time > moment:  # Within an hour that comes twice, cronsim names the first again.
                yield (moment := time)

    def _times(self, moment: int, *, reverse: bool = False) -> Iterator[int]:
        from cronsim import CronSim

        start = datetime.fromtimestamp(moment / 1000, ZoneInfo(self.zone))
        return (int(each.timestamp()) * 1000 for each in CronSim(_spelt(self.cron), start, reverse))


@functools.lru_cache(1024)
def _spelt(cron: str) -> str:
    """cronsim goes by the wall only where neither the minute nor the hour begins with a star."""
    from cronsim import CronSim

    minute, hour, *rest = (cron := _NAMED.get(cron, cron)).split()
    if len(CronSim(cron, datetime.min).hours) == 24:
        return " ".join([minute, "*", *rest])
    return " ".join([minute.replace("*", "0-59"), hour.replace("*", "0-23"), *rest])


def checked(cron: str, zone: str, moment: int) -> Schedule:
    """A schedule as typed. The first call reads the disk."""
    from cronsim import CronSimError

    is_long, cron = len(cron) > _LONGEST, _as_in_crontab(cron[:_LONGEST])
    if is_long or not cron.isascii() or len(fields := _NAMED.get(cron, cron).split()) != 5:
        raise Invalid(f'"{cron}" is not a cron expression. {_EXAMPLE}')
    for (name, span), field in zip(_SPANS.items(), fields, strict=True):
        if any(int(step) > span for step in re.findall("/([0-9]+)", field)):
            raise Invalid(
                f'"{cron}" would run more often than it says: cron begins counting afresh, so a '
                f"step of the {name} is at most {span}."
            )
    schedule = Schedule(cron, _zone(zone.strip()))
    try:
        if not schedule.after(moment):
            raise Invalid(f'The time "{cron}" never comes.')
    except CronSimError as error:
        raise Invalid(f'"{cron}" has a {str(error).lower()}. {_EXAMPLE}') from None
    return schedule


def _as_in_crontab(typed: str) -> str:
    """People also write whole names, "sat-sun", "1, 3", "daily" and the "?" of other schedulers."""
    cron = " ".join(typed.lower().split()).replace(", ", ",").replace("?", "*")
    cron = _LONG_NAME.sub(lambda name: name[0][:3], cron)
    cron = re.sub(r"(?<=[a-z])(?<!sun)-sun\b", "-7", cron)
    return f"@{cron}" if f"@{cron}" in _NAMED else cron


def spell(moment: int, zone: str) -> str:
    return datetime.fromtimestamp(moment // 1000, ZoneInfo(zone or "UTC")).isoformat()


def _zone(typed: str) -> str:
    if not typed:
        raise Invalid("A cron expression needs its IANA time zone, such as --tz Europe/Berlin.")
    folded = typed.casefold().replace(" ", "_")
    if name := _zones().get(folded):
        return name
    near = sorted(name for key, name in _zones().items() if key.endswith(f"/{folded}"))
    hint = f"Did you mean {near[0]}?" if near else "One looks like Europe/Berlin, or UTC."
    raise Invalid(f'"{typed[:80]}" is not an IANA time zone. {hint}')


@functools.cache
def _zones() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones() - {"localtime"}}
