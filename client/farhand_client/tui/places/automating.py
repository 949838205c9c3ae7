"""Asking what is to start an automation's runs, and making one of a task."""

from collections.abc import Callable
from functools import partial
from typing import Any

from farhand_client.automations.times import moment_of, own_zone
from farhand_client.automations.words import SOURCES, kind
from farhand_client.tasks.waiting import with_environment
from farhand_client.tui.places.dialogs import Ask, Dialog, Pick
from farhand_client.tui.places.page import Field
from farhand_client.tui.places.stage import Stage
from farhand_client.tui.places.tour import Scene
from farhand_proto.automations_pb2 import AddAutomationRequest, Automation, Backlog, Trigger
from farhand_proto.wire import new_id, now
from farhand_proto.work_pb2 import Task

_KINDS = [
    ("cron", "on a schedule"),
    ("once", "at one time"),
    ("webhook", "for each request that has its secret"),
    *((name, f"{what}, one at a time") for name, what in SOURCES.items()),
    ("command", "the lines that a command prints, one at a time"),
]


def ask_trigger(
    stage: Stage[Any], question: str, before: Trigger, then: Callable[[Dialog, Trigger], object]
) -> None:
    """The last dialog stays open until `then` closes it, so a refusal loses nothing."""

    def cron(dialog: Dialog, typed: str) -> None:
        expression, _, zone = typed.rpartition(" ")
        if len(expression.split()) != 5 and not expression.startswith("@"):
            expression, zone = typed, ""
        then(dialog, Trigger(cron=expression, zone=zone))

    def once(dialog: Dialog, typed: str) -> None:
        then(dialog, Trigger(once_at=moment_of(typed, "", now())))

    def webhook(dialog: Dialog, typed: str) -> None:
        then(dialog, Trigger(webhook=True, listen=typed))

    def backlog(name: str, dialog: Dialog, typed: str = "") -> None:
        items = Backlog(source=name, labels=[typed])
        if name == "command":
            items = Backlog(command=typed, network=before.backlog.network)
        pace = before if before.HasField("backlog") else Trigger()
        then(dialog, Trigger(backlog=items, cron=pace.cron, zone=pace.zone, minutes=pace.minutes))

    schedule = f"{before.cron or '0 3 * * *'} {before.zone or own_zone()}"
    lines: dict[str, tuple[str, str, Callable[[Dialog, str], object]]] = {
        "cron": ("A minute, an hour, a day, a month, a weekday, and an IANA zone.", schedule, cron),
        "once": ("Such as 2030-01-31 02:30, 02:30 or in 2h, on this device's clock.", "", once),
        "webhook": ("HOST:PORT to listen on. Empty for a loopback port.", before.listen, webhook),
        "issues": (
            "The labels that an issue must have, with commas between. Empty for every issue.",
            ", ".join(before.backlog.labels),
            partial(backlog, "issues"),
        ),
        "command": (
            "The command. It runs in the project, where it is to read only.",
            before.backlog.command,
            partial(backlog, "command"),
        ),
    }

    def picked(dialog: Dialog, name: str) -> None:
        if name not in lines:
            backlog(name, dialog)
            return
        dialog.close()
        about, text, answered = lines[name]
        stage.open(Ask(stage, question, about, Field(text), answered))

    current = before.backlog.source or ("command" if before.backlog.command else kind(before))
    stage.open(Pick(stage, question, _KINDS, picked, current))


def automate(scene: Scene, task: Task) -> None:
    def add(dialog: Dialog, trigger: Trigger) -> None:
        def added(row: Automation) -> None:
            dialog.finish(f"It is now the automation {row.id}, paused. alt+9 tests and enables it.")

        request = AddAutomationRequest(command_id=new_id(), task=task.key, trigger=trigger)
        scene.stage.do(
            "Saving…", lambda api: api.automations.Add(with_environment(request, api)), added
        )

    ask_trigger(scene.stage, f"Automate {task.key}: what starts a run?", Trigger(), add)
