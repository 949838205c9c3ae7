"""`farhand project`: what the agent is told here, now and in earlier versions."""

import argparse
import json
from typing import Any

from farhand_client.cli import project_work
from farhand_client.cli.output import BOLD, print_json, print_table, styled
from farhand_client.cli.parser import Parser, number
from farhand_client.cli.target import resolve
from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.plain import one_line, plain
from farhand_client.project import contents, heading
from farhand_client.words import clock, timestamp
from farhand_proto.conversations_pb2 import Place
from farhand_proto.projects_pb2 import (
    CommandsRequest,
    ShowProjectRequest,
    SlashCommand,
    Version,
    VersionsRequest,
)


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand project --host devbox:app"
    parser.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")
    show = parser.subcommand(
        "show", "Show what is in force, or one version with its text.", "farhand project show 3"
    )
    show.add_argument(
        "version", nargs="?", type=number(int, most=2**32 - 1), help="its number, as why gives it"
    )
    parser.subcommand("history", "List the versions, newest first.", "farhand project history")
    project_work.add_subcommands(parser)


def run(args: argparse.Namespace) -> int:
    target = resolve(args)
    link, place = target.link(), target.place(args.workspace)
    others = {
        "history": _history,
        "settings": project_work.show_settings,
        "set": project_work.change_settings,
        "repos": project_work.list_repositories,
    }
    if other := others.get(args.action):
        other(args, link, place)
        return 0

    def ask(api: Api) -> tuple[Version, list[SlashCommand]]:
        given = api.environment
        version = api.projects.Show(
            ShowProjectRequest(place=place, number=args.version, environment=given)
        )
        if args.version:
            return version, []
        request = CommandsRequest(place=place, environment=given)
        return version, list(api.projects.Commands(request).commands)

    version, commands = link.call(ask)
    if args.json:
        print_json(_whole_json(version, None if args.version else commands))
        return 0
    print(one_line(heading(version)))
    for title, rows in contents(version, commands):
        print(f"\n{styled(title, BOLD)}")
        column = min(max(len(name) for name, _ in rows), 36)
        for name, words in rows:
            print(f"  {one_line(name):<{column}}  {one_line(words)}".rstrip())
    for document in version.documents if args.version else ():
        print(f"\n{styled(one_line(f'── {document.path}'), BOLD)}\n{plain(document.text)}")
    return 0


def _history(args: argparse.Namespace, link: Link, place: Place) -> None:
    versions: list[Version] = []
    request = VersionsRequest(place=place)
    while request.before != 1 and (
        page := link.call(lambda api: api.projects.Versions(request)).versions
    ):
        versions += page
        request.before = page[-1].number
    if args.json:
        print_json([_row_json(version) for version in versions])
    elif versions:
        rows = [
            [str(v.number), clock(v.time), v.device, f"in {v.folder}: " * bool(v.folder) + what]
            for v in versions
            for what in [v.changes or "no instructions and no settings"]
        ]
        print_table(["VERSION", "STORED", "DEVICE", "CHANGES"], rows, numbers=[0])
    else:
        print("There is no version yet. The first message sent here stores one.")


def _row_json(version: Version) -> dict[str, Any]:
    return {
        "project": version.project or None,
        "version": version.number or None,
        "time": timestamp(version.time),
        "device": version.device or None,
        "folder": version.folder or None,
        "changes": version.changes,
    }


def _whole_json(version: Version, commands: list[SlashCommand] | None) -> dict[str, Any]:
    whole = _row_json(version) | {
        "settings": {key: json.loads(value) for key, value in sorted(version.settings.items())},
        "files": [
            {"path": each.path, "patterns": list(each.patterns), "text": each.text}
            for each in version.documents
        ],
        "skills": [
            {"name": each.name, "description": each.description, "path": each.path}
            for each in version.skills
        ],
        "problems": list(version.problems),
    }
    if commands is not None:
        whole["commands"] = [
            {"name": each.name, "takes": each.takes, "summary": each.summary, "path": each.path}
            for each in commands
        ]
    return whole
