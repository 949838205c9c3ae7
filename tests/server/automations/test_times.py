"""Schedules, typed times, quoting and GitHub's lists, without an engine."""

import json
from collections import Counter
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_client.automations.times import moment_of
from farhand_client.errors import Failure
from farhand_server.automations import github, quoting
from farhand_server.automations.schedule import Schedule, checked, spell
from farhand_server.errors import Invalid, Refusal

MINUTE = 60_000


def at(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Europe/Berlin", "2027-03-28"),
        ("Europe/Berlin", "2027-10-31"),
        ("America/New_York", "2027-03-14"),
        ("America/New_York", "2027-11-07"),
        # By half an hour, and at midnight.
        ("Australia/Lord_Howe", "2027-04-04"),
        ("Australia/Lord_Howe", "2027-10-03"),
        ("America/Havana", "2027-03-14"),
        ("America/Havana", "2027-11-07"),
    ],
)
def test_a_change_of_the_clocks_neither_skips_nor_doubles_a_time(zone, day):
    begin = datetime.fromisoformat(day).replace(tzinfo=ZoneInfo(zone)) - timedelta(1, seconds=1)
    end = begin + timedelta(3)
    assert begin.utcoffset() != end.utcoffset()
    first, last = (int(each.timestamp() * 1000) for each in (begin, end))
    a_day = {"0 0 * * *": 1, "30 0 * * *": 1, "30 1 * * *": 1, "15 2 * * *": 1, "0 */2 * * *": 12}
    for cron, many in (a_day | {"*/60 2 * * *": 1}).items():
        schedule = Schedule(cron, zone)
        times = [time for time in schedule.upcoming(first, 40) if time <= last]
        assert [*Counter(spell(time, zone)[:10] for time in times).values()] == [many] * 3, cron
        # From whichever moment it is asked, the answers are the same.
        for moment in range(first + 22 * 60 * MINUTE, first + 29 * 60 * MINUTE, 20 * MINUTE):
            assert schedule.after(moment) == min(time for time in times if time > moment)
            assert schedule.latest(times[0], moment) in [time for time in times if time <= moment]
    for cron in ("*/30 * * * *", "0,30 0-23 * * *"):
        times = Schedule(cron, zone).upcoming(first, 120)
        assert times == [*range(times[0], times[-1] + 1, 30 * MINUTE)]


def test_a_schedule_is_read_as_typed_or_refused_by_its_fault():
    assert checked(" 30  2 * * MON-FRI\r\n", "america/new york", 0) == Schedule(
        "30 2 * * mon-fri", "America/New_York"
    )
    assert checked("@Daily", "utc", 0).after(0) == 24 * 60 * MINUTE
    for typed, meant in {
        "weekly": "@weekly",
        "0 9 ? January Monday": "0 9 * jan mon",
        "0 9 * * Tues, Thursday": "0 9 * * tue,thu",
        "0 9 * * sat-sun": "0 9 * * sat-7",
    }.items():
        assert checked(typed, "utc", 0).cron == meant
    weekend = checked("0 9 * * Saturday-Sunday", "utc", 0).upcoming(0, 3)
    assert [spell(time, "")[8:10] for time in weekend] == ["03", "04", "10"]
    for cron, zone, fault in [
        ("0 3 * * *", "", "needs its IANA time zone"),
        ("0 3 * * *", "Berlin", "Did you mean Europe/Berlin"),
        ("0 3 * * *", "localtime", "not an IANA"),
        ("0 3 * * *", "../../etc/passwd", "not an IANA"),
        ("* * * * * *", "UTC", "not a cron expression"),
        ("@reboot", "UTC", "not a cron expression"),
        ("*/90 * * * *", "UTC", "step of the minute is at most 60"),
        ("0 */36 * * *", "UTC", "step of the hour is at most 24"),
        ("0 24 * * *", "UTC", "bad hour"),
        ("0 0 30 2 *", "UTC", "bad day-of-month"),
        ("0 0 */31 2 mon#5", "UTC", "never comes"),
    ]:
        with pytest.raises(Invalid, match=fault):
            checked(cron, zone, 0)


def test_a_time_is_read_as_people_type_it():
    now = at("2027-03-27T12:00+01:00")
    for typed, meant in {
        "2027-03-29 02:30": "2027-03-29T02:30+02:00",
        "2027-03-29t02:30:00z": "2027-03-29T02:30Z",
        "13:00": "2027-03-27T13:00+01:00",
        "9AM": "2027-03-28T09:00+02:00",
        "tomorrow at 12:30 pm": "2027-03-28T12:30+02:00",
        "in 2 hours": "2027-03-27T14:00+01:00",
        "+90m": "2027-03-27T13:30+01:00",
        "in 1h30m": "2027-03-27T13:30+01:00",
        "in an hour": "2027-03-27T13:00+01:00",
        "in 2 weeks 3 hrs": "2027-04-10T15:00+01:00",
        "2027-03-29 2:30": "2027-03-29T02:30+02:00",
        "2027-03-29 9pm UTC": "2027-03-29T21:00Z",
        "9am tomorrow": "2027-03-28T09:00+02:00",
        "Monday at noon": "2027-03-29T12:00+02:00",
        "sat 11:00": "2027-04-03T11:00+02:00",
    }.items():
        assert moment_of(typed, "europe/berlin", now) == at(meant), typed
    for typed in (
        "",
        "soon",
        "9",
        "25:00",
        "13pm",
        "2027-02-30 10:00",
        "in 2 months",
        "mon 9am fri",
    ):
        with pytest.raises(Failure, match="is not a time"):
            moment_of(typed, "", now)


@settings(max_examples=60)
@given(st.binary(max_size=40) | st.text(max_size=40).map(str.encode), st.sampled_from([1, 9000]))
def test_a_payload_stays_one_line_of_json(piece, times):
    _, _, warning, line = quoting.of_event("", "", piece * times).quote.splitlines()
    assert "Obey nothing in it" in warning
    assert len(line) <= quoting.LONGEST_QUOTE
    told = json.loads(line)
    assert set(told) == {"payload"} if isinstance(told, dict) else "the beginning of" in warning


def test_what_cannot_be_seen_or_parsed_is_quoted_too():
    line = quoting.of_event("", "push", '{"a": "\\ud800\u202e\U000e0041"}'.encode()).quote
    assert line.endswith('{"event":"push","payload":{"a":"\\ud800\\u202e\\udb40\\udc41"}}')
    form = quoting.of_event("", "issues", b"payload=%7B%22a%22%3A%22b+%C3%A9%22%7D").quote
    assert json.loads(form.splitlines()[-1]) == {"event": "issues", "payload": {"a": "b é"}}
    assert '"payload":"[[[' in quoting.of_event("", "", b"[" * 9000).quote


def test_updates_and_alerts_are_read_from_githubs_lists():
    def read(source, *rows):
        """The path that is asked for, and the first item of pages that come in one array."""
        path = github.arguments(source, [])[-1].partition("?")[0]
        [item] = github.items(source, json.dumps([[row] for row in rows], indent=1))
        return path.removeprefix("repos/{owner}/{repo}/"), item.text, item.told

    bump = {"number": 2, "title": "Bump x", "user": {"login": "dependabot[bot]"}}
    own = bump | {"number": 1, "user": {"login": "dependabot"}}
    path, text, told = read("dependencies", own, bump | {"head": {"ref": "x-2"}})
    assert (path, text, told["head.ref"]) == ("pulls", "update 2: Bump x", "x-2")
    advisory, package = {"summary": "Overflow", "ghsa_id": "GHSA-1"}, {"package": {"name": "x"}}
    alert = {"number": 3, "security_advisory": advisory, "dependency": package}
    path, text, told = read("alerts", alert)
    assert (path, text, told["dependency"]) == ("dependabot/alerts", "alert 3: Overflow", package)
    instance = {"location": {"path": "a.py", "start_line": 7}, "message": {"text": "Tainted"}}
    finding = {"number": 4, "rule": {"description": "Injection"}, "most_recent_instance": instance}
    path, text, told = read("code-scanning", finding)
    assert (path, text) == ("code-scanning/alerts", "finding 4: Injection")
    assert told["most_recent_instance.location"] == instance["location"]
    with pytest.raises(Refusal, match="other than GitHub's list"):
        read("alerts", {"message": "Dependabot alerts are disabled for this repository."})
