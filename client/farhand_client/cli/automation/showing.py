"""Printing automations, in words and as JSON."""

import argparse
from typing import Any

from farhand_client.automations import words
from farhand_client.cli.output import BOLD, print_table, say, styled
from farhand_client.cli.target import command_line
from farhand_client.plain import literal, one_line
from farhand_client.tasks import approach
from farhand_client.tasks.as_json import task_json
from farhand_client.words import enum_word, timestamp
from farhand_proto import automations_pb2 as pb

Json = dict[str, Any]


def print_rows(rows: list[pb.Automation], *, with_project: bool) -> None:
    headings = ["ID", "STATE", "TRIGGER", "NEXT", "STARTED", "FINISHED", "NAME"]
    table = [
        [
            *(row.id, words.state(row), words.brief_trigger(row.trigger), words.next_run(row)),
            *(str(row.started), str(row.finished), row.name, *[row.project] * with_project),
        ]
        for row in rows
    ]
    print_table(headings + ["PROJECT"] * with_project, table, numbers=[4, 5])
    for row in rows:
        if row.problem:
            say(f"{row.id}: {row.problem}")


def print_detail(detail: pb.AutomationDetail) -> None:
    print(styled(f"{detail.automation.id}  {one_line(detail.automation.name)}", BOLD))
    print(literal("\n".join(approach.as_lines(words.facts(detail)))), flush=True)


def print_history(detail: pb.AutomationDetail) -> None:
    rows = [
        [words.local(run.time), run.task.key, words.outcome(run), run.text]
        for run in detail.history
    ]
    if rows:
        print()
        print_table(["WHEN", "TASK", "OUTCOME", "FOR"], rows)
    if detail.more:
        say("There are older ones: --limit N shows more.")


def print_hook(hook: pb.WebhookSecret) -> None:
    lines = [
        "Once it is enabled, this starts a run, on the engine's machine:",
        f"  {words.request(hook)}",
        "An Idempotency-Key counts once, so give each event its own, or leave that header out.",
        "For GitHub, give this as the secret:",
        f"  {hook.secret}",
    ]
    print(literal("\n".join(lines)), flush=True)


def say_next(args: argparse.Namespace, row: pb.Automation) -> None:
    def line(action: str) -> str:
        return command_line(args, "automation", action, row.id)

    if row.state == pb.Automation.STATE_UNREVIEWED:
        say(f"It is paused, and needs a new review: {line('review')}")
    elif row.state == pb.Automation.STATE_PAUSED:
        say(f"It is paused. To run it once: {line('test')}\nTo turn it on: {line('enable')}")


def row_json(row: pb.Automation) -> Json:
    trigger, backlog = row.trigger, row.trigger.backlog
    return {
        "id": row.id,
        "name": row.name,
        "project": row.project,
        "state": words.state(row),
        "enabled": row.state == pb.Automation.STATE_ENABLED,
        "trigger": {
            "kind": words.kind(trigger) or None,
            "once_at": timestamp(trigger.once_at),
            "cron": trigger.cron or None,
            "tz": trigger.zone or None,
            "listen": trigger.listen or None,
            "backlog": backlog.source or None,
            "labels": list(backlog.labels),
            "command": backlog.command or None,
            "network": backlog.network,
            "every_minutes": trigger.minutes or None,
        },
        "url": row.url or None,
        "next": timestamp(row.due),
        "hash": row.hash,
        "problem": row.problem or None,
        "current": row.current or None,
        **{name: getattr(row, name) for name in ("started", "finished", "open", "queued", "left")},
        "device": row.device,
        "created": timestamp(row.created),
    }


def detail_json(detail: pb.AutomationDetail) -> Json:
    recipe = detail.recipe
    return row_json(detail.automation) | {
        "next_times": list(detail.times),
        "brief": recipe.brief.outcome,
        "criteria": list(recipe.brief.criteria),
        "repo": recipe.repo,
        "approach": approach.as_json(recipe.approach),
        "setup": list(recipe.setup),
        "yolo": recipe.yolo,
        "history": [
            {
                "time": timestamp(run.time),
                "state": enum_word(pb.AutomationRun.State, run.state),
                "text": run.text,
                "task": task_json(run.task) if run.HasField("task") else None,
            }
            for run in detail.history
        ],
    }
