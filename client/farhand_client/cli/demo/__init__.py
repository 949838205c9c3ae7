"""`farhand demo`: the agent fixes a test through a relay, over a link that is cut half-way."""

import argparse
import signal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand demo --scripted"
    parser.add_argument(
        "--scripted", action="store_true", help="use the scripted model even if you have one"
    )


def run(args: argparse.Namespace) -> int:
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    from farhand_client.cli.demo.show import show

    return show(scripted=args.scripted)
