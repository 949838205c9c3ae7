"""`farhand queue`: the switch that starts a project's ready tasks as they come."""

import argparse

from farhand_client.cli.output import print_json
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import command_line, resolve
from farhand_client.cli.task.showing import print_tasks
from farhand_client.plain import one_line
from farhand_client.tasks.as_json import task_json
from farhand_client.tasks.reading import tasks_of
from farhand_client.tasks.waiting import with_environment
from farhand_client.words import count
from farhand_proto.tasks_pb2 import BoardRequest, ListTasksRequest, QueueRequest
from farhand_proto.wire import new_id
from farhand_proto.work_pb2 import Task


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand queue run --host devbox:app"
    parser.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")
    parser.subcommand("status", "Show what runs, and what is next.", "farhand queue status")
    parser.subcommand(
        "run", "Start the tasks of Up next, in order, as each is ready.", "farhand queue run"
    )
    parser.subcommand("pause", "Start no more. Running tasks go on.", "farhand queue pause")


def run(args: argparse.Namespace) -> int:
    target = resolve(args)
    link, place = target.link(), target.place(args.workspace)
    if args.action == "status":
        board = link.call(lambda api: api.boards.Show(BoardRequest(place=place)))
    else:
        request = QueueRequest(command_id=new_id(), place=place, run=args.action == "run")
        board = link.call(lambda api: api.boards.SetQueue(with_environment(request, api)))
    states = [Task.STATE_IN_PROGRESS, Task.STATE_UP_NEXT]
    tasks = list(tasks_of(link, ListTasksRequest(place=place, states=states)))
    begun, waiting = ([task for task in tasks if task.state == state] for state in states)
    if args.json:
        print_json(
            {
                "project": board.project,
                "running": board.running,
                "at_once": board.at_once,
                "in_progress": [*map(task_json, begun)],
                "up_next": [*map(task_json, waiting)],
            }
        )
        return 0
    how = f"runs {count(board.at_once, 'task')} at a time" if board.running else "is paused"
    print(one_line(f"The queue of {board.project} {how}."))
    if tasks:
        print_tasks(begun + waiting)
    if not waiting:
        move = command_line(args, "task", "move", "KEY", "up-next")
        print(one_line(f"Up next is empty. To put a task there: {move}"))
    return 0
