"""`farhand version`: this client's version, and with --host or --at the far engine's."""

import argparse

from farhand_client.cli.output import print_json
from farhand_client.cli.target import resolve
from farhand_client.plain import one_line
from farhand_proto.version import VERSION


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand version --host devbox"


def run(args: argparse.Namespace) -> int:
    versions, lines = {"version": VERSION}, [f"farhand {VERSION}"]
    if args.host or args.at:
        from farhand_proto.engine_pb2 import StatusRequest

        link = resolve(args).link()
        versions["engine"] = link.call(lambda api: api.engine.Status(StatusRequest())).version
        lines.append(one_line(f"engine on {link.machine}: {versions['engine']}"))
    if args.json:
        print_json(versions)
    else:
        print(*lines, sep="\n")
    return 0
