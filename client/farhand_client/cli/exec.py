"""`farhand exec`: one prompt, run to its end."""

import argparse

from farhand_client.cli.turn_options import (
    add_headless_options,
    add_start_options,
    add_turn_options,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'Example: farhand exec "fix the failing test" --host devbox:app --yolo'
    parser.add_argument("prompt", help="what to do; - reads it from standard input")
    add_start_options(parser)
    add_turn_options(parser)
    add_headless_options(parser)


def run(args: argparse.Namespace) -> int:
    from farhand_client.cli.headless import run_headless

    return run_headless(args, args.prompt)
