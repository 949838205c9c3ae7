"""`farhand resume`: open an earlier conversation, picked from a list unless it is named."""

import argparse

from farhand_client.cli.chat import need_terminal, open_chat, open_destination
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import Target, resolve
from farhand_client.cli.turn_options import add_turn_options
from farhand_client.errors import Failure
from farhand_client.tui.places.visit import Destination, Visit, visit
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
    there = _pick(target)
    if there is None:
        return 0
    # The picker has used up the first connection of a remote road.
    again = target.road if target.dialled else None
    return open_destination(target, args, there._replace(machine=there.machine or again))


def _pick(target: Target) -> Destination | None:
    import asyncio

    from farhand_client.link.link import Link
    from farhand_proto.conversations_pb2 import Place

    link = Link(target.road, patience=None, dialled=target.dialled)
    link.connected()
    here = Visit(target.home, link, Place(directory=as_text(target.directory)))
    try:
        return asyncio.run(visit("conversations", here))
    finally:
        link.close()
