"""`farhand chat`, which is also plain `farhand`."""

import argparse
import sys

from farhand_client.cli.target import Target, resolve
from farhand_client.cli.turn_options import (
    add_headless_options,
    add_start_options,
    add_turn_options,
)
from farhand_client.errors import Failure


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
    need_terminal()
    target = resolve(args, may_pair=True)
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
    from farhand_client.tui.chat import Start, run

    return run(
        Start(
            home=target.home,
            road=target.road,
            dialled=target.dialled,
            directory=target.directory,
            workspace=workspace,
            conversation=conversation,
            new=new,
            model=args.model,
            yolo=args.yolo,
        )
    )
