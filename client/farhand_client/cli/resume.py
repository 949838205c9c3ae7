"""`farhand resume`: open an earlier conversation, picked from a list unless it is named."""

import argparse

from farhand_client.cli.chat import need_terminal, open_chat
from farhand_client.cli.output import ask, print_table
from farhand_client.cli.target import Target, resolve
from farhand_client.cli.turn_options import add_turn_options
from farhand_client.errors import Failure

_OFFERED = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand resume 3fa9 --at otter-lamp-42"
    parser.add_argument("id", nargs="?", help="its id, or the beginning of it")
    add_turn_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.json:
        raise Failure('resume opens the chat. For JSON, use "farhand conversations --json".')
    need_terminal()
    target = resolve(args, may_pair=True)
    if args.id:
        return open_chat(target, args, args.id)
    conversation = _pick(target)
    return open_chat(resolve(args) if target.dialled else target, args, conversation)


def _pick(target: Target) -> str:
    from farhand_client.cli.conversations import HEADINGS, cells, newest

    link = target.link()
    rows = list(newest(link, _OFFERED))
    link.close()
    if not rows:
        raise Failure(f'There are no conversations on {link.machine} yet. "farhand" begins one.')
    print_table(["", *HEADINGS], [[str(n), *cells(row)] for n, row in enumerate(rows, 1)])
    typed = ask("Which one? [1]") or "1"
    if not typed.isdecimal() or len(typed) > 2:
        return typed
    if not 1 <= int(typed) <= len(rows):
        raise Failure(f"Give a number from 1 to {len(rows)}, or an id.")
    return rows[int(typed) - 1].id
