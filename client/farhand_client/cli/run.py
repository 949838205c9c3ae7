"""`farhand run`: a saved program, with a typed input and output."""

import argparse

from farhand_client.cli.output import print_json, print_table, say
from farhand_client.cli.target import resolve
from farhand_client.cli.turn_options import add_headless_options, add_turn_options
from farhand_client.errors import Failure


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Examples:\n"
        '  farhand run triage --input \'{"report": "Sums come out wrong"}\'\n'
        "  farhand run triage --input @report.json --host devbox:app\n"
        "  farhand run --list"
    )
    parser.add_argument("program", nargs="?", help="its name, or its path on the engine's machine")
    parser.add_argument(
        "--input",
        metavar="JSON",
        help="its input (default: {}); @FILE reads a local file, and - standard input",
    )
    parser.add_argument("--list", action="store_true", help="list the programs, as plain run does")
    parser.add_argument("--workspace", metavar="PATH", help="work here, not in the git root")
    add_turn_options(parser)
    add_headless_options(parser)
    parser.set_defaults(conversation="", discuss=False, worktree=False, repo="")


def run(args: argparse.Namespace) -> int:
    if args.list and args.program is not None:
        raise Failure("Give a program or --list, not both.")
    if args.program is None and args.input is None:
        return _list(args)
    if not args.program:
        raise Failure('Name the program to run. "farhand run --list" lists them.')
    from farhand_client.cli.headless import run_headless

    return run_headless(args, "{}" if args.input is None else args.input, args.program)


def _list(args: argparse.Namespace) -> int:
    from farhand_proto.programs_pb2 import ProgramsRequest

    target = resolve(args)
    place = target.place(args.workspace)
    reply = target.link().call(
        lambda api: api.programs.List(ProgramsRequest(place=place, environment=api.environment))
    )
    if args.json:
        print_json(
            [
                {"name": each.name, "path": each.path, "description": each.description}
                | {"tools": [*each.tools], "input": [*each.fields], "error": each.mistake or None}
                for each in reply.programs
            ]
        )
    elif reply.programs:
        rows = [
            (each.name, ", ".join(each.fields), "(broken)" if each.mistake else each.description)
            for each in reply.programs
        ]
        print_table(("PROGRAM", "INPUT", "ABOUT"), rows)
        print(end="", flush=True)
        for mistake in filter(None, (each.mistake for each in reply.programs)):
            say(mistake)
    else:
        folders = " or ".join(reply.folders)
        say(f'There are no programs in {folders}. "farhand manual programs" shows one.')
    return 0
