"""`farhand team attach`: a seat's or an @ thread's conversation, in its program's own screen."""

import argparse
import os
import re
import shlex

from farhand_client.cli.output import print_json
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import Target, resolve
from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.tasks.reading import detail_of, tasks_of
from farhand_proto.agents_pb2 import AttachReply, AttachRequest
from farhand_proto.conversations_pb2 import OpenReply, OpenRequest
from farhand_proto.tasks_pb2 import ListTasksRequest
from farhand_proto.wire import as_text, new_id

_MOST_TASKS = 50


def configure(parser: Parser) -> None:
    parser.add_argument(
        "seat",
        metavar="SEAT",
        help='KEY/SEAT, a seat of the newest task, @claude, @codex or "main"',
    )
    parser.add_argument(
        "--conversation", metavar="ID", help="for a chat's thread: that chat, not the newest here"
    )


def run(args: argparse.Namespace) -> int:
    target = resolve(args)
    link, typed = target.link(), as_text(args.seat).strip()
    request = AttachRequest()
    if typed.startswith("@") or typed.lower() == "main":
        request.aside = typed[1:].lower() if typed.startswith("@") else ""
        request.conversation = as_text(args.conversation or _newest_chat(link, target, args))
    else:
        request.conversation = _seat(link, target, args, typed)

    def rpc(api: Api) -> AttachReply:
        request.environment.CopyFrom(api.environment)
        return api.agents.Attach(request)

    reply = link.call(rpc)
    link.close()
    if args.json:
        print_json({"directory": reply.directory, "command": list(reply.words)})
        return 0
    words = _through(args, target, reply)
    return os.execv(words[0], words)


def _through(args: argparse.Namespace, target: Target, reply: AttachReply) -> list[str]:
    """The command that puts the program on this terminal."""
    there = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', reply.directory, *reply.words]
    command = shlex.join(["farhand", "team", "attach", args.seat])
    by_hand = f"In a terminal on {target.road.machine}, run: {command}"
    if args.at is not None:
        raise Failure(f"The relay carries no terminal. Use --host, if you have ssh. {by_hand}")
    if not (os.isatty(0) and os.isatty(1)):
        raise Failure("The program's screen needs a terminal. --json prints its command.")
    if args.host is None:
        return there
    from farhand_client.link.ssh.system import ssh_program

    if (ssh := ssh_program()) is None:
        raise Failure(f"That needs the ssh program, which this machine lacks. {by_hand}")
    far = " ".join(map(_for_any_shell, there))
    return [*ssh, "-t", "-o", "RemoteCommand=none", "--", target.road.machine, far]


def _for_any_shell(word: str) -> str:
    """Inside quotes, fish still reads a backslash, and tcsh an exclamation mark."""
    return "'" + re.sub(r"['\\!]", r"'\\\g<0>'", word) + "'"


def _newest_chat(link: Link, target: Target, args: argparse.Namespace) -> str:
    def rpc(api: Api) -> OpenReply:
        place = target.place(args.workspace)
        request = OpenRequest(place=place, environment=api.environment, new_id=new_id(12))
        return api.conversations.Open(request)

    if (reply := link.call(rpc)).new:
        raise Failure("There is no conversation here. Name one with --conversation ID.")
    return reply.conversation.id


def _seat(link: Link, target: Target, args: argparse.Namespace, typed: str) -> str:
    """The conversation of that seat."""
    key, _, name = typed.rpartition("/")
    keys = [key]
    if not key:
        tasks = tasks_of(link, ListTasksRequest(place=target.place(args.workspace)))
        keys = [task.key for task in sorted(tasks, key=lambda task: -task.updated)[:_MOST_TASKS]]
    for each in keys:
        for seat in detail_of(link, each).seats:
            if seat.seat.lower() == name.lower() and seat.conversation:
                return seat.conversation
    raise Failure(
        f'No seat "{name}" has worked on {key or "a task here"}. "farhand task show KEY" lists a '
        "task's seats."
    )
