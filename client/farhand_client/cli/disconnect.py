"""`farhand disconnect`: have the engine forget a provider and its key."""

import argparse

from farhand_client.cli.output import report
from farhand_client.cli.target import resolve
from farhand_proto.providers_pb2 import DisconnectRequest
from farhand_proto.wire import new_id


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand disconnect openrouter"
    parser.add_argument("provider")


def run(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    request = DisconnectRequest(command_id=new_id(), name=args.provider)
    link.call(lambda api: api.providers.Disconnect(request))
    report(args, {"name": args.provider}, f"{link.machine} has forgotten {args.provider}.")
    return 0
