"""Waiting for a task from the command line, and what its end means to a script."""

import argparse
import sys

from farhand_client.cli.outcome import EXIT_CODES
from farhand_client.cli.output import print_json, say
from farhand_client.cli.target import command_line, resolve
from farhand_client.cli.task.showing import next_steps, print_result, whereabouts
from farhand_client.link.link import Link
from farhand_client.plain import plain
from farhand_client.tasks import feed, words
from farhand_client.tasks.as_json import detail_json
from farhand_client.tasks.reading import detail_of
from farhand_client.tasks.waiting import is_settled, wait_at_most
from farhand_proto.events_pb2 import Event
from farhand_proto.work_pb2 import FeedEntry, Task


def wait_for(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    task = detail_of(link, args.key).task
    if task.state == Task.STATE_BACKLOG and not task.starts_at:
        start = command_line(args, "task", "start", task.key)
        say(f"{whereabouts(task)} Waiting until somebody starts it: {start}")
    return wait_and_report(args, link, task.key, args.timeout)


def wait_and_report(
    args: argparse.Namespace, link: Link, key: str, seconds: float | None = None
) -> int:
    """Prints how it stands in the end, and returns the exit code."""
    task = wait_at_most(link, key, seconds, on_event=show_progress)
    detail = detail_of(link, key)
    detail.task.CopyFrom(task)
    stop = stop_of(task)
    if args.json:
        print_json(detail_json(detail) | {"stop": stop})
        return EXIT_CODES[stop]
    if task.state in (Task.STATE_IN_REVIEW, Task.STATE_DONE) and detail.HasField("result"):
        print_result(detail.result)
        print()
    why = task.activity if stop != "done" or task.status == Task.STATUS_HELD else ""
    print(plain(f"{whereabouts(task)} {why}").strip(), flush=True)
    for line in next_steps(args, link, task):
        say(line)
    return EXIT_CODES[stop]


def stop_of(task: Task) -> str:
    if not is_settled(task):
        return "deadline"
    if task.status == Task.STATUS_ASKING:
        return "question"
    if task.status == Task.STATUS_EXHAUSTED:
        return _cap_of(task)
    has_come_out = task.state in (Task.STATE_IN_REVIEW, Task.STATE_DONE)
    return "done" if has_come_out and task.status not in words.HALTED else "incomplete"


def show_progress(event: Event) -> None:
    """But for how it ends, which the command says itself."""
    is_an_end = event.feed.kind in (FeedEntry.KIND_DELIVERED, FeedEntry.KIND_HALTED)
    if event.HasField("feed") and not is_an_end and sys.stderr.isatty():
        say(f"· {feed.heading(event.feed)}")


def _cap_of(task: Task) -> str:
    """Money comes last: work stops before the call that would pass that cap."""
    most, used = task.allowance, task.used
    if 0 < most.minutes * 60 <= words.seconds_used(task) + 0.5:
        return "deadline"
    counted = 0 < most.steps <= used.steps or 0 < most.assignments <= used.assignments
    return "turn-cap" if counted and not 0 < most.usd <= used.usd else "budget"
