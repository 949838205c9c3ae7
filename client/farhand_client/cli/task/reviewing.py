"""The subcommands for a task's results: remarks, approval, publishing and clearing up."""

import argparse
import re
import sys

from farhand_client.cli.output import ask, can_ask, report
from farhand_client.cli.target import command_line, resolve
from farhand_client.cli.task.changing import tell
from farhand_client.cli.task.ending import show_progress
from farhand_client.cli.task.options import words_of
from farhand_client.cli.task.patch import print_patches
from farhand_client.cli.task.showing import print_result, whereabouts
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_client.tasks.as_json import task_json
from farhand_client.tasks.reading import detail_of, whole_diff
from farhand_client.tasks.waiting import approve, with_environment
from farhand_client.tasks.words import delivery
from farhand_proto import tasks_pb2 as pb
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import LineComment, Task


def comment(args: argparse.Namespace) -> None:
    request = _words(args)
    request.test_note = args.test
    task = resolve(args).link().call(lambda api: api.tasks.Comment(request))
    report(args, task_json(task), f"Added to the feed of {task.key}.")


def request_changes(args: argparse.Namespace) -> None:
    request = _words(args)
    request.comments.extend(map(_line_comment, args.line or ()))
    if not (request.text or request.comments):
        raise Failure("Say what to change, in words or with --line.")
    link = resolve(args).link()
    task = link.call(lambda api: api.tasks.RequestChanges(with_environment(request, api)))
    tell(args, task, "Sent back. ")


def approve_result(args: argparse.Namespace) -> None:
    link = resolve(args).link()
    request = pb.ApproveRequest(
        command_id=new_id(), key=args.key, result=args.result, hash=args.hash, branch=args.branch
    )
    if not args.result:
        _show_and_ask(args, link, request)
    task = approve(link, request, on_event=show_progress)
    report(args, task_json(task), delivery(task))


def publish(args: argparse.Namespace) -> None:
    request = pb.PublishRequest(command_id=new_id(), key=args.key)
    if args.action == "pr":
        request.pull_request, request.result, request.draft = True, args.result or 0, args.draft
    reply = resolve(args).link().call(lambda api: api.tasks.Publish(with_environment(request, api)))
    sentence = reply.text if reply.url in reply.text else f"{reply.text}\n{reply.url}"
    report(args, {"text": reply.text, "url": reply.url or None}, sentence)


def clean(args: argparse.Namespace) -> None:
    target = resolve(args)
    request = pb.CleanRequest(command_id=new_id(), place=target.place(args.workspace))
    saved = sorted(target.link().call(lambda api: api.tasks.Clean(request)).saved.items())
    lines = [f"Removed the worktree of {key}. Its work is kept at {ref}." for key, ref in saved]
    report(
        args,
        [{"key": key, "ref": ref} for key, ref in saved],
        "\n".join(lines) or "No task that has ended has a worktree.",
    )


def _words(args: argparse.Namespace) -> pb.TaskWordsRequest:
    return pb.TaskWordsRequest(
        command_id=new_id(), key=args.key, text=words_of(args), result=args.result
    )


def _line_comment(typed: str) -> LineComment:
    if not (found := re.fullmatch(r"(.+?):([0-9]{1,9})[:\s]\s*(\S.*)", typed, re.DOTALL)):
        raise Failure(
            f'--line takes PATH:LINE:TEXT, such as "calc.py:2: name this", not "{typed}".'
        )
    return LineComment(path=found[1].removeprefix("./"), line=int(found[2]), text=found[3])


def _show_and_ask(args: argparse.Namespace, link: Link, request: pb.ApproveRequest) -> None:
    """Fills in the result that the person saw, so that a newer one cannot take its place."""
    detail = detail_of(link, args.key)
    task, result = detail.task, detail.result
    if task.state != Task.STATE_IN_REVIEW:
        raise Failure(f"{whereabouts(task)} It has no result that waits for approval.")
    if args.json or not (can_ask() and sys.stdout.isatty()):
        command = command_line(args, "task", "approve", task.key, "--result", str(result.number))
        raise Failure(f"Name the result that you have read. For the newest: {command}")
    print_result(result)
    print_patches(link, task.key, *whole_diff(link, task.key, result.number))
    sys.stdout.flush()
    branch = args.branch or detail.approval.branch or task.branch
    question = f"\nDeliver result {result.number} of {task.key}{f' to {branch}' * bool(branch)}?"
    if ask(f"{question} [y/N]").lower() not in ("y", "yes"):
        raise Failure("Nothing was approved.")
    request.result, request.hash = result.number, args.hash or result.hash
