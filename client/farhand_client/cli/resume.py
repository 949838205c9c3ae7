"""`farhand resume`: open an earlier conversation, picked from a list unless it is named."""

import argparse

from farhand_client.cli.chat import need_terminal, open_chat, open_destination
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import Target, resolve
from farhand_client.cli.turn_options import add_turn_options
from farhand_client.errors import Failure
from farhand_client.tui.places.visit import Visit, visit
from farhand_proto.wire import as_text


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
    return _pick(target, args)


def _pick(target: Target, args: argparse.Namespace) -> int:
    import asyncio

    from farhand_client.tui.tether import Tether
    from farhand_proto.conversations_pb2 import Place

    tether = Tether(target.road, target.dialled)
    tether.link.connected()
    here = Visit(target.home, tether.link, Place(directory=as_text(target.directory)))
    there = asyncio.run(visit("conversations", here))
    if there is None or there.machine:
        tether.link.close()
    return 0 if there is None else open_destination(target, args, there, tether)
