"""An automation in words. Pass them through `literal` to print, as a person approves them."""

import shlex
import time
from datetime import datetime

from farhand_client.tasks import approach
from farhand_client.tasks import words as task_words
from farhand_client.words import count, enum_word, span
from farhand_proto.automations_pb2 import (
    Automation,
    AutomationDetail,
    AutomationRun,
    Trigger,
    WebhookSecret,
)
from farhand_proto.wire import now

SOURCES = {
    "issues": "open issues",
    "dependencies": "open pull requests of Dependabot and Renovate",
    "alerts": "open Dependabot alerts",
    "code-scanning": "open code scanning alerts",
}
_WHEN = "%a %Y-%m-%d %H:%M"


def state(row: Automation) -> str:
    return enum_word(Automation.State, row.state)


def kind(trigger: Trigger) -> str:
    """As scripts know it; "" for none."""
    kinds = {
        "backlog": trigger.HasField("backlog"),
        "webhook": trigger.webhook,
        "cron": trigger.cron,
        "once": trigger.once_at,
    }
    return next((name for name, is_so in kinds.items() if is_so), "")


def local(milliseconds: int) -> str:
    return time.strftime(f"{_WHEN} %Z", time.localtime(milliseconds / 1000))


def brief_trigger(trigger: Trigger) -> str:
    return {
        "backlog": f"backlog: {trigger.backlog.source or 'a command'}",
        "webhook": "webhook",
        "cron": f"{trigger.cron} {trigger.zone}",
        "once": "once",
    }.get(kind(trigger), "no trigger yet")


def whole_trigger(trigger: Trigger) -> str:
    backlog, cron = trigger.backlog, f"{trigger.cron} in {trigger.zone}"
    items = SOURCES.get(backlog.source, backlog.source)
    if backlog.labels:
        items += f" labelled {' and '.join(backlog.labels)}"
    if backlog.command:
        items = f"the lines printed{', with the network,' * backlog.network} by: {backlog.command}"
    pace = f"one at each time of {cron}"
    if not trigger.cron:
        pace = f"one at a time; once it is empty, listed every {count(trigger.minutes, 'minute')}"
    return {
        "backlog": f"{items}\n{pace}",
        "webhook": f"a webhook that listens on {trigger.listen}",
        "cron": cron,
        "once": f"once, at {local(trigger.once_at)}",
    }.get(kind(trigger), "no trigger yet")


def next_run(row: Automation) -> str:
    """What comes next, in a few words."""
    if row.state != Automation.STATE_ENABLED:
        return row.current and f"none after {row.current}"
    ahead = (row.due - now()) / 1000
    if ahead >= 1:
        when = f"in {span(ahead)}" if ahead >= 60 else "within a minute"
        return f"a look {when}" if row.trigger.minutes else when
    if row.trigger.webhook and not row.queued:
        return "on an event"
    if row.current:
        return f"after {row.current}"
    return "held up" if row.problem else "now"


def runs(row: Automation) -> str:
    more = {"still open": row.open, "queued": row.queued, "left in the backlog": row.left}
    counts = [f"{row.started} started", f"{row.finished} finished"]
    return ", ".join([*counts, *(f"{many} {what}" for what, many in more.items() if many)])


def facts(detail: AutomationDetail) -> approach.Rows:
    row, recipe = detail.automation, detail.recipe
    times = [datetime.fromisoformat(each).strftime(f"{_WHEN} %z") for each in detail.times]
    rows = [
        ("State", " · next: ".join(filter(None, [state(row), next_run(row)]))),
        ("Problem", row.problem),
        ("Project", row.project + f" · repository {recipe.repo}" * (recipe.repo != row.project)),
        ("Trigger", whole_trigger(row.trigger)),
        ("Address", row.url),
        ("Next times", "\n".join(times)),
        ("Brief", "\n- ".join([recipe.brief.outcome, *recipe.brief.criteria])),
        *approach.facts(recipe.approach),
        ("Set-up", "\n".join(recipe.setup)),
        ("Yolo", "its seats ask no questions, and have no sandbox" * recipe.yolo),
        ("Hash", row.hash[:12]),
        ("Runs", runs(row)),
    ]
    return [(name, words) for name, words in rows if words]


def outcome(run: AutomationRun) -> str:
    if not run.HasField("task"):
        refused = run.state == AutomationRun.STATE_REFUSED
        return "could not start" if refused else enum_word(AutomationRun.State, run.state)
    return task_words.standing(run.task) or task_words.state_word(run.task)


def after_pause(row: Automation) -> str:
    return f"{row.id} is {state(row)}." + (row.current and f" {row.current} goes on to its end.")


def after_enable(row: Automation) -> str:
    if row.url:
        return f"{row.id} is enabled, and listens at {row.url}."
    when = f"at {local(row.due)}" if row.due > now() + 1000 else "now"
    return f"{row.id} is enabled. It is due {when}."


def request(hook: WebhookSecret) -> str:
    """A command that calls the webhook."""
    headers = [f"Authorization: Bearer {hook.secret}", "Idempotency-Key: example-1"]
    options = [word for header in headers for word in ("-H", header)]
    return shlex.join(["curl", hook.url, *options, "--data-binary", '{"hello": "world"}'])
