"""The subcommands of `farhand project` about how its tasks are set up, and where they work."""

import argparse
import json
import tomllib

from farhand_client.cli.output import DIM, print_json, report, styled
from farhand_client.cli.parser import Parser, number
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_client.plain import literal
from farhand_proto.conversations_pb2 import Place
from farhand_proto.projects_pb2 import RepositoriesRequest
from farhand_proto.settings_pb2 import SetRequest, SettingsRequest
from farhand_proto.wire import new_id

# For each option: its setting, and what that is called.
_SETTINGS = {
    "setup": ("project.setup", "Set-up"),
    "checks": ("project.checks", "Checks"),
    "include": ("project.include", "Include"),
    "at_once": ("tasks.at_once", "At once"),
}


def add_subcommands(parser: Parser) -> None:
    parser.subcommand(
        "settings", "Show how its tasks are set up and checked.", "farhand project settings"
    )
    change = parser.subcommand(
        "set",
        "Change that, in the project's own file. Repeat an option to make a list. A list is "
        'replaced whole, and "" empties it.',
        'farhand project set --setup "npm ci" --check "npm test" --include .env',
    )
    for option, name, metavar, about in (
        ("--setup", "setup", "CMD", "makes a new worktree ready to run"),
        ("--check", "checks", "CMD", "must pass on each result"),
        ("--include", "include", "PATH", "an ignored file to copy into each worktree"),
    ):
        change.add_argument(option, dest=name, metavar=metavar, action="append", help=about)
    change.add_argument("--at-once", metavar="N", type=number(int), help="tasks that run at once")
    parser.subcommand("repos", "List its repositories, for --repo.", "farhand project repos")


def change_settings(args: argparse.Namespace, link: Link, place: Place) -> None:
    given = {name: value for name in _SETTINGS if (value := getattr(args, name)) is not None}
    if not given:
        raise Failure("Give --setup, --check, --include or --at-once.")
    for name, typed in given.items():
        value = [each for each in typed if each.strip()] if isinstance(typed, list) else typed
        _set(link, place, _SETTINGS[name][0], json.dumps(value, ensure_ascii=False))
    show_settings(args, link, place)


def show_settings(args: argparse.Namespace, link: Link, place: Place) -> None:
    reply = link.call(lambda api: api.settings.Get(SettingsRequest(place=place)))
    found = {each.key: each for each in reply.settings}
    values = {
        name: tomllib.loads(f"value = {found[key].value}")["value"]
        for name, (key, _) in _SETTINGS.items()
    }
    if args.json:
        print_json(values)
        return
    for name, (key, title) in _SETTINGS.items():
        items = values[name] if isinstance(values[name], list) else [str(values[name])]
        for index, item in enumerate(items):
            print(f"{'' if index else title:<9}{literal(item)}")
        if not items:
            print(f"{title:<9}{styled(f'none ({found[key].about})', DIM)}")
    sources = sorted({found[key].source for key, _ in _SETTINGS.values()} - {""})
    where = f"Set in {' and '.join(sources)}. " * bool(sources)
    print(styled(literal(f'\n{where}"farhand project set --help" tells how to change them.'), DIM))


def list_repositories(args: argparse.Namespace, link: Link, place: Place) -> None:
    reply = link.call(lambda api: api.projects.Repositories(RepositoriesRequest(place=place)))
    rows = [{"name": name, "path": path} for name, path in sorted(reply.paths.items())]
    if not (rows or args.json):
        raise Failure(f'There is no git repository here on {link.machine}. "git init" makes one.')
    width = max((len(row["name"]) for row in rows), default=0)
    report(args, rows, "\n".join(f"{row['name']:<{width}}  {row['path']}" for row in rows))


def _set(link: Link, place: Place, key: str, value: str) -> None:
    request = SetRequest(command_id=new_id(), key=key, value=value, place=place, project=True)
    link.call(lambda api: api.settings.Set(request))
