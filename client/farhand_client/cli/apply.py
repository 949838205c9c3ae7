"""`farhand apply`: the work of a conversation in a worktree, into the checkout."""

import argparse

from farhand_client.cli.parser import Parser


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand apply k3f9"
    parser.add_argument("conversation", metavar="ID", help="a conversation begun with --worktree")


def run(args: argparse.Namespace) -> int:
    from farhand_client.cli.output import print_json
    from farhand_client.cli.target import resolve
    from farhand_client.tasks.applying import applied, apply_worktree

    reply = resolve(args).link().call(apply_worktree(args.conversation))
    if args.json:
        left = list(reply.submodules)
        print_json({"checkout": reply.checkout, "changed": reply.changed, "submodules": left})
    else:
        print(applied(reply))
    return 0
