"""Triggers: checking one as it was typed, and when it is next due."""

import asyncio
import re

from farhand_proto.automations_pb2 import AutomationRecord, Backlog, Trigger
from farhand_relay.address import parse_listen
from farhand_relay.errors import RelayError
from farhand_server.automations import schedule
from farhand_server.automations.github import SOURCES
from farhand_server.automations.schedule import Schedule
from farhand_server.errors import Invalid

LOOPBACK = "127.0.0.1"
MINUTE = 60_000
_USUAL_MINUTES = 60
_MOST_MINUTES = 366 * 24 * 60
_FURTHEST = 100 * _MOST_MINUTES * MINUTE
_LONGEST_COMMAND = 8000
_MOST_LABELS = 20


async def checked(typed: Trigger, moment: int) -> Trigger:
    """A webhook's `listen` is left empty, or with the port 0, where the engine is to choose."""
    has_backlog = typed.HasField("backlog")
    if sum(map(bool, (typed.once_at, typed.webhook, typed.cron or has_backlog))) != 1:
        raise Invalid(
            "An automation has one trigger: --once-at, --cron, --webhook or a backlog. "
            "Only a backlog goes with --cron."
        )
    if typed.listen and not typed.webhook:
        raise Invalid("--listen is for a webhook.")
    if typed.minutes and (typed.cron or not has_backlog):
        raise Invalid("--every is for a backlog that has no --cron.")
    if typed.minutes > _MOST_MINUTES:
        raise Invalid("--every is at most a year.")
    if typed.once_at and typed.once_at < moment - MINUTE:
        raise Invalid(
            f"That time has passed: the engine's clock says {schedule.spell(moment, '')}."
        )
    if typed.once_at > moment + _FURTHEST:
        raise Invalid("That time is more than a hundred years away.")
    trigger = Trigger(once_at=typed.once_at, webhook=typed.webhook, listen=_address(typed.listen))
    if has_backlog:
        trigger.backlog.CopyFrom(_backlog(typed.backlog))
        trigger.minutes = 0 if typed.cron else typed.minutes or _USUAL_MINUTES
    if typed.cron:
        times = await asyncio.to_thread(schedule.checked, typed.cron, typed.zone, moment)
        trigger.cron, trigger.zone = times.cron, times.zone
    return trigger


def times_of(trigger: Trigger) -> Schedule:
    return Schedule(trigger.cron, trigger.zone)


def reckon(record: AutomationRecord, moment: int) -> None:
    """Set when it is next due, as seen from this moment."""
    trigger = record.automation.trigger
    if trigger.cron:
        record.automation.due = times_of(trigger).after(moment)
    else:
        record.automation.due = moment if trigger.minutes else trigger.once_at
    record.reckoned = moment


def _address(typed: str) -> str:
    if not (typed := typed.strip().lower()):
        return ""
    try:
        host, port = parse_listen(re.sub(r"^:?(?=[0-9]+$)", f"{LOOPBACK}:", typed[:300]))
    except RelayError as error:
        raise Invalid(str(error)) from None
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _backlog(typed: Backlog) -> Backlog:
    source, command = typed.source.strip().lower(), typed.command.replace("\r\n", "\n").strip()
    labels = [label.strip() for each in typed.labels for label in each.split(",") if label.strip()]
    if bool(source) == bool(command) or (source and source not in SOURCES):
        raise Invalid(f"A backlog is a command, or one of: {', '.join(SOURCES)}.")
    if labels and source != "issues":
        raise Invalid("--label is for the backlog of issues.")
    if len(labels) > _MOST_LABELS or any(len(label) > 100 for label in labels):
        raise Invalid(f"A backlog has at most {_MOST_LABELS} labels, of 100 characters each.")
    if typed.network and not command:
        raise Invalid("--network is for a backlog's own command.")
    if len(command) > _LONGEST_COMMAND or "\0" in command:
        raise Invalid(f"A backlog's command has up to {_LONGEST_COMMAND:,} characters, and no NUL.")
    return Backlog(source=source, labels=labels, command=command, network=typed.network)
