"""Looking at automations, and testing, enabling, pausing and removing one."""

import argparse
import sys

from farhand_client.automations import words
from farhand_client.automations.reading import detail_of, rows_of
from farhand_client.cli.automation import showing
from farhand_client.cli.output import print_json, report, say
from farhand_client.cli.target import Target, command_line
from farhand_client.cli.task.ending import wait_and_report
from farhand_client.tasks.as_json import task_json
from farhand_client.tasks.waiting import wait, with_environment
from farhand_proto import automations_pb2 as pb
from farhand_proto.wire import MAX_MESSAGE_BYTES, as_text, new_id


def list_all(args: argparse.Namespace, target: Target) -> None:
    link = target.link()
    rows = rows_of(link, None if args.all else target.place(args.workspace))
    if args.json:
        print_json([*map(showing.row_json, rows)])
    elif rows:
        showing.print_rows(rows, with_project=args.all)
    else:
        where = f"on {link.machine}" if args.all else "in this project"
        say(f'There are no automations {where}. See "farhand automation add --help".')


def show(args: argparse.Namespace, target: Target) -> None:
    detail = detail_of(target.link(), args.id, args.limit)
    if args.json:
        print_json(showing.detail_json(detail))
    else:
        showing.print_detail(detail)
        showing.print_history(detail)


def test(args: argparse.Namespace, target: Target) -> int:
    link, request = target.link(), _command(args)
    task = link.call(lambda api: api.automations.Test(with_environment(request, api)))
    if args.no_wait:
        report(args, task_json(task), f"The test run is {task.key}.")
        return 0
    say(f"The test run is {task.key}.")
    return wait_and_report(args, link, task.key)


def enable(args: argparse.Namespace, target: Target) -> None:
    request = _command(args)
    row = target.link().call(lambda api: api.automations.Enable(with_environment(request, api)))
    report(args, showing.row_json(row), words.after_enable(row))


def pause(args: argparse.Namespace, target: Target) -> None:
    link, request = target.link(), _command(args)
    row = link.call(lambda api: api.automations.Pause(request))
    if args.wait and row.current:
        say(f"Waiting for {row.current}…")
        wait(link, row.current)
        row = detail_of(link, row.id).automation
    report(args, showing.row_json(row), words.after_pause(row))


def send(args: argparse.Namespace, target: Target) -> None:
    request = _command(args)
    row = target.link().call(lambda api: api.automations.Send(request))
    line = command_line(args, "automation", "show", row.id)
    report(args, showing.row_json(row), f"{row.url} accepted the event. To see its run: {line}")


def remove(args: argparse.Namespace, target: Target) -> None:
    request = _command(args)
    row = target.link().call(lambda api: api.automations.Remove(request))
    going_on = row.current and f" {row.current} goes on to its end."
    report(args, showing.row_json(row), f"Removed {row.id}: {row.name}{going_on}")


def _command(args: argparse.Namespace) -> pb.AutomationCommand:
    typed = getattr(args, "payload", "")
    return pb.AutomationCommand(
        command_id=new_id(),
        id=as_text(args.id),
        hash=as_text(getattr(args, "hash", "")),
        # More than the engine takes, so that it is the one to state its limit.
        payload=sys.stdin.buffer.read(MAX_MESSAGE_BYTES)
        if typed == "-"
        else as_text(typed).encode(),
    )
