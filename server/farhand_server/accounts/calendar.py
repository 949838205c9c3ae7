"""The tools that list and create events in the user's own calendar."""

import html
import re
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field

from farhand_proto.words import count
from farhand_server.accounts.addresses import bare
from farhand_server.accounts.google import CHANGE_EVENTS, EVENTS, READ_EVENTS, Google
from farhand_server.accounts.line import Line
from farhand_server.accounts.telling import listing
from farhand_server.accounts.tool import AccountTool, consent, one_line
from farhand_server.outside import json_line
from farhand_server.permissions.access import Access
from farhand_server.tools.tool import BadCall, Result

_DAY = timedelta(days=1)
_FORMS = "2030-01-31, 2030-01-31T14:00 or 2030-01-31T14:00+01:00"


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name.strip())
    except (KeyError, ValueError, OSError):
        raise BadCall(f"{json_line(name)} is not a time zone such as Europe/Paris.") from None


def _when(typed: str) -> date | datetime:
    text = typed.strip().upper()
    try:
        when = date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
        if 1900 < when.year < 9000:
            return when
    except ValueError:
        pass
    raise BadCall(f"{json_line(typed)} is not written as {_FORMS}.")


def _moment(when: datetime, zone: ZoneInfo | None) -> datetime:
    """The one instant that is meant. A guess could put a meeting an hour off."""
    if when.tzinfo:
        if zone and when.utcoffset() != when.astimezone(zone).utcoffset():
            raise BadCall(f"The offset of {when.isoformat()} is not that of {zone} on that day.")
        return when
    if not zone:
        raise BadCall("Give time_zone. calendar_list says which the user's calendar has.")
    first, second = (when.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() != second.utcoffset():
        raise BadCall(
            f"The clocks of {zone} change at {when.isoformat()}, so that time comes twice or not "
            "at all. Give another, or add the offset."
        )
    return first


class CalendarList(AccountTool):
    """List the events of the user's Google Calendar, with its time zone and the time now."""

    name = "calendar_list"
    scopes = (READ_EVENTS, CHANGE_EVENTS)

    start: str = Field("", max_length=40, description=f"{_FORMS}. Default: today")
    end: str = Field("", max_length=40, description="A date is included. Default: a week on")
    query: str = Field("", max_length=500)
    limit: int = Field(50, ge=1, le=100)
    page: str = Field("", max_length=2000)

    @property
    def subject(self) -> str:
        return " ".join(filter(None, (self.start, self.end and f"to {self.end}", self.query)))

    async def _use(self, line: Line) -> Result:
        google = Google(self.account, line)
        zone = _zone((await google.get(EVENTS, maxResults=1, fields="timeZone"))["timeZone"])

        def bound(when: date | datetime, days: int) -> datetime:
            if not isinstance(when, datetime):
                when = datetime.combine(when + days * _DAY, time())
            return when if when.tzinfo else when.replace(tzinfo=zone)

        now = datetime.now(zone)
        start = bound(_when(self.start) if self.start else now.date(), 0)
        end = bound(_when(self.end), 1) if self.end else start + 7 * _DAY
        if end <= start:
            raise BadCall("The end must be after the start.")
        found = await google.get(
            EVENTS,
            timeMin=start.isoformat(timespec="seconds"),
            timeMax=end.isoformat(timespec="seconds"),
            singleEvents="true",
            orderBy="startTime",
            q=self.query,
            maxResults=self.limit,
            pageToken=self.page,
        )
        note = f"The calendar's time zone is {zone}, where it is {now:%A %Y-%m-%d %H:%M}."
        rows = [*map(_row, found.get("items", ()))]
        return listing(rows, "event", found.get("nextPageToken"), note)


def _row(event: dict[str, Any]) -> dict[str, object]:
    start, end = event.get("start", {}), event.get("end", {})
    times = {"start": start.get("dateTime"), "end": end.get("dateTime")}
    if "date" in start:  # Google's end is the day after.
        last = date.fromisoformat(end["date"]) - _DAY
        times = {"all_day": True, "start": start["date"], "last_day": last.isoformat()}
    guests = event.get("attendees", ())
    return {
        "title": event.get("summary"),
        **times,
        "location": event.get("location"),
        "organizer": event.get("organizer", {}).get("email"),
        "attendees": [f"{each.get('email')} ({each.get('responseStatus')})" for each in guests],
        "call": event.get("hangoutLink"),
        "description": event.get("description"),
    }


class CalendarCreate(AccountTool):
    """Add an event to the user's Google Calendar. The user is shown it and asked first."""

    name = "calendar_create"
    read_only = False
    scopes = (CHANGE_EVENTS,)

    title: str = Field(min_length=1, max_length=500)
    start: str = Field(max_length=40, description=f"{_FORMS}. A date alone is all day")
    end: str = Field("", max_length=40, description="For all day: the last day, if another")
    time_zone: str = Field("", max_length=80, description="Such as Europe/Paris")
    attendees: list[str] = Field([], max_length=100, description="Addresses, which are invited")
    location: str = Field("", max_length=1000)
    description: str = Field("", max_length=8000)

    @property
    def subject(self) -> str:
        return self.title

    @property
    def _text(self) -> str:
        return re.sub("\r\n?", "\n", self.description)

    def _span(self) -> tuple[dict[str, str], dict[str, str], str]:
        """Google's start and end, and the same for a person."""
        start, end = _when(self.start), _when(self.end or self.start)
        if isinstance(start, datetime) and isinstance(end, datetime):
            zone = _zone(self.time_zone) if self.time_zone else None
            both = _moment(start, zone), _moment(end, zone)
            if both[1].astimezone(UTC) <= both[0].astimezone(UTC):
                raise BadCall("Give an end that is after the start.")
            named = {"timeZone": zone.key} if zone else {}
            first, last = (
                {"dateTime": each.isoformat(timespec="seconds"), **named} for each in both
            )
            words = " to ".join(f"{each:%a} {each.isoformat(' ', 'seconds')}" for each in both)
            return first, last, words + (f" ({zone})" if zone else "")
        if isinstance(start, datetime) or isinstance(end, datetime) or end < start:
            raise BadCall("Give two times or two dates, with the end not before the start.")
        words = f"{start:%a %Y-%m-%d}" + (f" to {end:%a %Y-%m-%d}" if end > start else "")
        return {"date": start.isoformat()}, {"date": (end + _DAY).isoformat()}, f"{words}, all day"

    def access(self, workspace: Path) -> Access:
        guests = bare(self.attendees)
        facts = {
            "Calendar": self.account.row.who,
            "Invites": ", ".join(guests),
            "Title": one_line(self.title, "The title"),
            "When": self._span()[2],
            "Where": one_line(self.location, "The location"),
        }
        mailed = f", and mail {count(len(guests), 'invitation')}" if guests else ""
        return consent(f"Create this event{mailed}?", facts, self._text)

    async def _use(self, line: Line) -> Result:
        start, end, words = self._span()
        event = {
            "summary": self.title.strip(),
            "start": start,
            "end": end,
            "attendees": [{"email": each} for each in bare(self.attendees)],
            "location": self.location.strip(),
            # Google takes it as HTML.
            "description": html.escape(self._text, quote=False),
        }
        given = {name: value for name, value in event.items() if value}
        made = await Google(self.account, line).post(EVENTS, given, sendUpdates="all")
        link = json_line(str(made.get("htmlLink", ""))[:500])
        return Result(f"Created, for {words}. It is at {link}.", summary="created")
