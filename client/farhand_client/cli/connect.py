"""`farhand connect`: store a model provider on the engine."""

import argparse
import getpass
import sys

from farhand_client.cli.output import can_ask, report
from farhand_client.cli.target import resolve
from farhand_proto.providers_pb2 import ConnectRequest
from farhand_proto.wire import new_id


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand connect local --base-url http://localhost:8080/v1"
    parser.add_argument("provider", help="openrouter, openai, or any name with --base-url")
    parser.add_argument("--base-url", metavar="URL", default="", help="a server of your own")
    parser.add_argument("--api", choices=["chat"], default="chat", help="its wire format")
    parser.add_argument("--key-stdin", action="store_true", help="read the key from stdin")
    parser.add_argument("--model", default="", help="its model to use unless another is named")


def run(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    request = ConnectRequest(
        command_id=new_id(), name=args.provider, base_url=args.base_url, model=args.model
    )
    if args.key_stdin:
        request.key = sys.stdin.buffer.read(16384).decode("utf-8-sig", "replace")
    elif can_ask():
        optional = " (Enter for none)" if args.base_url else ""
        request.key = getpass.getpass(f"API key for {args.provider}{optional}: ")
    reply = link.call(lambda api: api.providers.Connect(request))
    model = f" The model is {reply.model}." if reply.model else ""
    report(
        args,
        {"name": reply.name, "base_url": reply.base_url, "model": reply.model or None},
        f"{link.machine} now uses {reply.name}, at {reply.base_url}.{model}",
    )
    return 0
