"""`farhand chat`, which is also plain `farhand`."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from farhand_client.cli.target import Target, resolve
from farhand_client.cli.turn_options import (
    add_headless_options,
    add_start_options,
    add_turn_options,
    check_start_options,
)
from farhand_client.errors import Failure

if TYPE_CHECKING:
    from farhand_client.tui.places.visit import Destination
    from farhand_client.tui.start import Start
    from farhand_client.tui.tether import Tether


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand chat --host devbox:code/app"
    add_start_options(parser)
    parser.add_argument("--new", action="store_true", help="do not reopen the last conversation")
    add_turn_options(parser)
    parser.add_argument("--once", metavar="TEXT", help="send this, print the answer and leave")
    add_headless_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.new and args.conversation:
        raise Failure("Give --new or --conversation, not both.")
    if args.once is not None:
        from farhand_client.cli.headless import run_headless

        return run_headless(args, args.once)
    for option in ("json", "stream_json", "max_turns", "timeout", "attach"):
        if getattr(args, option):
            raise Failure(f"--{option.replace('_', '-')} needs --once TEXT.")
    check_start_options(args)
    need_terminal()
    target = resolve(args, may_pair=True, meanwhile="farhand_client.tui.parts")
    if args.discuss:
        return _chat(_start(target, args)._replace(new=True, discussion=True))
    if args.worktree or args.repo:
        start = _start(target, args)._replace(worktree=args.worktree, repo=args.repo)
        return _chat(start._replace(workspace=target.path(args.workspace), new=args.new))
    return open_chat(target, args, args.conversation, target.path(args.workspace), args.new)


def need_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise Failure('The chat needs a terminal. In a script, use "farhand exec PROMPT".')


def open_chat(
    target: Target,
    args: argparse.Namespace,
    conversation: str,
    workspace: str = "",
    new: bool = False,
) -> int:
    start = _start(target, args)
    return _chat(start._replace(workspace=workspace, conversation=conversation, new=new))


def open_destination(
    target: Target, args: argparse.Namespace, there: "Destination", tether: "Tether"
) -> int:
    return _chat(_towards(_start(target, args)._replace(tether=tether), there))


def _start(target: Target, args: argparse.Namespace) -> "Start":
    from farhand_client.tui.start import Start
    from farhand_client.tui.terms import Terms

    return Start(target.home, target.road, target.dialled, Terms(args), target.directory)


def _chat(start: "Start") -> int:
    """One chat after another, for as long as the person goes on to other machines."""
    from farhand_client.tui.early import EarlyBox
    from farhand_proto.lean import import_for_the_screen

    while True:
        with EarlyBox() as early:
            import_for_the_screen()
            from farhand_client.tui.chat import run

            onward, back = run(start, early)
        if onward is None:
            return 0
        if onward == "demo":
            os.execv(sys.executable, [sys.executable, "-P", "-m", "farhand_client", "demo"])
        try:
            start = _towards(start, onward)
        except Failure as failure:
            from farhand_client.cli.output import say

            say(str(failure))
            start = _towards(start, back._replace(draft=onward.draft))


def _towards(start: "Start", there: "Destination") -> "Start":
    from farhand_client.link.local import LocalRoad

    if road := there.machine:
        local = isinstance(road, LocalRoad)
        dialled = None if local else road.dial(first=True)
        if road.key != start.road.key:
            start = start._replace(directory=os.getcwd() if local else "")
            start.terms.change_machine()
        start = start._replace(road=road, dialled=dialled, tether=None)
    return start._replace(
        conversation=there.conversation,
        workspace=there.workspace,
        discussion=False,
        worktree=False,
        repo="",
        new=not there.conversation,
        at=there.at,
        draft=there.draft,
        task=there.task,
    )
