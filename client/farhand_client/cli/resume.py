"""`farhand resume`: open an earlier conversation, picked from a list unless it is named."""

import argparse

from farhand_client.cli.chat import need_terminal, open_chat
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import resolve
from farhand_client.cli.turn_options import add_turn_options
from farhand_client.errors import Failure


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand resume 3fa9 --at otter-lamp-42"
    parser.add_argument(
        "id", nargs="?", help="its id, or the beginning of it; without one, it asks"
    )
    add_turn_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.json:
        raise Failure('resume opens the chat. For JSON, use "farhand conversations --json".')
    need_terminal()
    target = resolve(args, may_pair=True)
    if args.id:
        return open_chat(target, args, args.id)
    return open_chat(target, args, "", place="conversations")
