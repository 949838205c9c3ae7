"""The subcommands that make a task, change it, and start or stop it."""

import argparse

from farhand_client.cli.output import report, say
from farhand_client.cli.target import command_line, resolve
from farhand_client.cli.task.options import allowance_of, given, keys_in, request_of, words_of
from farhand_client.cli.task.showing import whereabouts
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_client.tasks.as_json import task_json
from farhand_client.tasks.waiting import with_environment
from farhand_client.tasks.words import state_named
from farhand_proto import tasks_pb2 as pb
from farhand_proto.conversations_pb2 import Place
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Task


def add(args: argparse.Namespace) -> None:
    brief = words_of(args)
    target = resolve(args)
    link, request = target.link(), request_of(args, target, brief)
    request.after.extend(keys_in(args.after))
    request.milestone, request.team = args.milestone, args.team
    if args.start or args.next:
        request.when = request.WHEN_NOW if args.start else request.WHEN_UP_NEXT
    task = link.call(lambda api: api.tasks.Add(with_environment(request, api)))
    tell(args, task)
    if not args.json:
        _say_what_comes_next(args, link, task)


def edit(args: argparse.Namespace) -> None:
    request = pb.EditTaskRequest(
        outcome=words_of(args) if args.text else None,
        criteria=args.criterion and pb.Words(words=given(args.criterion)),
        checks=args.check and pb.Words(words=given(args.check)),
        after=args.after and pb.Words(words=keys_in(args.after)),
        milestone=args.milestone,
        model=args.model,
        reasoning=args.reasoning,
        allowance=more if (more := allowance_of(args)).ByteSize() else None,
    )
    if args.seat and args.model is None and args.reasoning is None:
        raise Failure("--seat needs --model or --reasoning.")
    if not request.ListFields():
        raise Failure('Give a new brief, or an option to change. See "farhand task edit --help".')
    request.command_id, request.key, request.seat = new_id(), args.key, args.seat
    task = resolve(args).link().call(lambda api: api.tasks.Edit(with_environment(request, api)))
    tell(args, task, "Changed. ")


def move(args: argparse.Namespace) -> None:
    if not (args.to or args.top or args.before or args.behind):
        raise Failure("Say where: backlog, up-next, --top, --before KEY or --behind KEY.")
    request = pb.MoveTaskRequest(
        command_id=new_id(),
        key=args.key,
        to=args.to and state_named(args.to),
        before=args.before,
        behind=args.behind,
        top=args.top,
    )
    link = resolve(args).link()
    tell(args, task := link.call(lambda api: api.tasks.Move(request)))
    if args.to and not args.json:
        _say_what_comes_next(args, link, task)


def start(args: argparse.Namespace) -> None:
    request = pb.StartTaskRequest(command_id=new_id(), key=args.key, more=allowance_of(args))
    link = resolve(args).link()
    tell(args, link.call(lambda api: api.tasks.Start(with_environment(request, api))))


def steer(args: argparse.Namespace) -> None:
    request = pb.TaskWordsRequest(
        command_id=new_id(), key=args.key, text=words_of(args), seat=args.seat
    )
    task = resolve(args).link().call(lambda api: api.tasks.Steer(request))
    tell(args, task, "The guidance is recorded. ")


def pause(args: argparse.Namespace) -> None:
    request = pb.TaskCommand(command_id=new_id(), key=args.key)
    tell(args, resolve(args).link().call(lambda api: api.tasks.Pause(request)))


def stop(args: argparse.Namespace) -> None:
    request = pb.TaskCommand(command_id=new_id(), key=args.key)
    tell(args, resolve(args).link().call(lambda api: api.tasks.Stop(request)))


def tell(args: argparse.Namespace, task: Task, lead: str = "") -> None:
    report(args, task_json(task), lead + whereabouts(task))


def _say_what_comes_next(args: argparse.Namespace, link: Link, task: Task) -> None:
    if task.state == Task.STATE_IN_PROGRESS:
        say(f"To wait for it: {command_line(args, 'task', 'wait', task.key)}")
    elif task.state == Task.STATE_BACKLOG and not task.blocked_by:
        say(f"To start it: {command_line(args, 'task', 'start', task.key)}")
    elif task.state == Task.STATE_UP_NEXT:
        request = pb.BoardRequest(place=Place(workspace=task.project))
        if not link.call(lambda api: api.boards.Show(request)).running:
            say(f"The queue is paused. To run it: {command_line(args, 'queue', 'run')}")
