"""`farhand milestone`: named groups of a project's tasks."""

import argparse

from farhand_client.cli.output import print_json, print_table, report, say
from farhand_client.cli.parser import Parser, did_you_mean
from farhand_client.cli.target import resolve
from farhand_client.cli.task.showing import print_tasks
from farhand_client.errors import Failure
from farhand_client.plain import one_line
from farhand_client.tasks.as_json import milestone_json, task_json
from farhand_client.tasks.reading import tasks_of
from farhand_proto.tasks_pb2 import (
    Board,
    BoardRequest,
    ListTasksRequest,
    Milestone,
    MilestoneRequest,
)
from farhand_proto.wire import new_id


def configure(parser: Parser) -> None:
    parser.epilog = 'Example: farhand milestone add v2 "Ready for the new billing"'
    parser.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")
    parser.subcommand("list", "List them, with their progress.", "farhand milestone list")

    def about_one(name: str, summary: str, example: str = "") -> Parser:
        made = parser.subcommand(name, summary, f"farhand milestone {name} v2 {example}".strip())
        made.add_argument("name", type=str.strip, help="the milestone")
        return made

    about_one("show", "List its tasks.")
    add = about_one("add", "Make one, or say anew what it is for.", '"Ready for the new billing"')
    add.add_argument("about", nargs="*", help="what it is for")
    rename = about_one("rename", "Give it another name.", "v2.0")
    rename.add_argument("new", type=str.strip, help="the new name")
    about_one("remove", "Remove it. Its tasks stay.")


def run(args: argparse.Namespace) -> int:
    target = resolve(args)
    link, place = target.link(), target.place(args.workspace)
    board = link.call(lambda api: api.boards.Show(BoardRequest(place=place)))
    if args.action == "list":
        _list(args, board)
        return 0
    request = MilestoneRequest(command_id=new_id(), place=place, name=args.name)
    if args.action == "add":
        if args.about:
            request.about = " ".join(args.about)
    else:
        found = _named(board, args.name)
        request.rename, request.remove = getattr(args, "new", ""), args.action == "remove"
    if args.action == "show":
        tasks = list(tasks_of(link, ListTasksRequest(place=place, milestone=found.name)))
        whole = milestone_json(found) | {"items": [*map(task_json, tasks)]}
        report(args, whole, _line(found))
        if tasks and not args.json:
            print_tasks(tasks)
        return 0
    board = link.call(lambda api: api.boards.SetMilestone(request))
    if request.remove:
        report(args, milestone_json(found), f"Removed {found.name}. Its tasks stay.")
    else:
        found = _named(board, request.rename or request.name)
        report(args, milestone_json(found), _line(found))
    return 0


def _list(args: argparse.Namespace, board: Board) -> None:
    if args.json:
        print_json([*map(milestone_json, board.milestones)])
    elif board.milestones:
        rows = [
            [each.name, f"{each.done} of {each.tasks}", each.about] for each in board.milestones
        ]
        print_table(["NAME", "DONE", "ABOUT"], rows)
    else:
        say('There is no milestone here. "farhand milestone add NAME" makes one.')


def _named(board: Board, name: str) -> Milestone:
    by_name = {each.name.casefold(): each for each in board.milestones}
    if (found := by_name.get(" ".join(name.split()).casefold())) is None:
        hint = did_you_mean(name, [each.name for each in board.milestones])
        raise Failure(f'{board.project} has no milestone "{name}".{hint}')
    return found


def _line(milestone: Milestone) -> str:
    progress = f"{milestone.name}: {milestone.done} of {milestone.tasks} done."
    return one_line(f"{progress} {milestone.about}")
