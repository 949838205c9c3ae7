"""`farhand disconnect`: have the engine forget a provider and its key."""

import argparse

from farhand_client.cli.output import report
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import resolve
from farhand_proto.providers_pb2 import DisconnectRequest
from farhand_proto.wire import as_text, new_id


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand disconnect openrouter"
    parser.add_argument("provider", help="the name that it was connected by")


def run(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    name = as_text(args.provider).strip().lower()
    request = DisconnectRequest(command_id=new_id(), name=name)
    link.call(lambda api: api.providers.Disconnect(request))
    report(args, {"name": name}, f"Disconnected {name} on {link.machine}.")
    return 0
