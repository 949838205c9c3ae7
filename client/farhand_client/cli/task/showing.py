"""`task list` and `task show`, and the pieces of them that other subcommands print."""

import argparse
import textwrap
from collections.abc import Sequence
from itertools import islice

from farhand_client.cli.output import BOLD, DIM, columns, print_json, print_table, say, styled
from farhand_client.cli.target import command_line, resolve
from farhand_client.link.link import Link
from farhand_client.plain import literal, one_line, plain
from farhand_client.tasks import approach, feed, words
from farhand_client.tasks.as_json import detail_json, entry_json, task_json
from farhand_client.tasks.reading import detail_of, feed_of, tasks_of
from farhand_client.words import clock
from farhand_proto.events_pb2 import Event
from farhand_proto.tasks_pb2 import ListTasksRequest, TaskDetail, TaskResult
from farhand_proto.words import clipped
from farhand_proto.work_pb2 import Task

_ENDED_SHOWN = 10


def whereabouts(task: Task) -> str:
    """Such as "APP-7 is in Up next (after APP-6)." """
    column = words.COLUMNS.get(task.state, "unknown")
    place = column.lower() if words.has_begun(task) else f"in {column}"
    is_implied = task.status in (Task.STATUS_RUNNING, Task.STATUS_REVIEW)
    standing = "" if is_implied else words.standing(task)
    return one_line(f"{task.key} is {place}" + f" ({standing})" * bool(standing) + ".")


def board(args: argparse.Namespace) -> None:
    target = resolve(args)
    link, place = target.link(), None if args.all else target.place(args.workspace)

    def listed(states: Sequence[Task.State.ValueType], most: int | None) -> list[Task]:
        request = ListTasksRequest(
            place=place, states=states, milestone=args.milestone, limit=min(most or 1000, 1000)
        )
        return list(islice(tasks_of(link, request), most))

    cut = []
    if args.json or args.state or args.limit:
        tasks = listed([*map(words.state_named, args.state or ())], args.limit)
    else:
        *going, done, cancelled = words.COLUMNS
        tasks = listed(going, None)
        for state in (done, cancelled):
            ended = listed([state], _ENDED_SHOWN + 1)
            tasks += ended[:_ENDED_SHOWN]
            cut += ended[_ENDED_SHOWN:]
    if args.json:
        print_json([task_json(task) for task in tasks])
    elif tasks:
        print_tasks(tasks)
    elif args.state or args.milestone:
        say("No task matches.")
    else:
        say(f'There is no task here on {link.machine}. "farhand task add BRIEF" makes one.')
    for task in cut:
        say(f'"--state {words.state_word(task)}" lists the older ones too.')


def print_tasks(tasks: Sequence[Task]) -> None:
    rows = [[task.key, words.state_word(task), words.standing(task)] for task in tasks]
    taken = sum(max(7, *map(len, column)) + 2 for column in zip(*rows, strict=True))
    room = max(width - taken, 20) if (width := columns()) else None
    for row, task in zip(rows, tasks, strict=True):
        title = one_line(task.title)
        row.append(clipped(title, room) if room else title)
    print_table(["KEY", "STATE", "STATUS", "TITLE"], rows)


def show(args: argparse.Namespace) -> None:
    link = resolve(args).link()
    detail = detail_of(link, args.key)
    task, events = detail.task, feed_of(link, detail.task.key)
    if args.json:
        print_json(detail_json(detail) | {"feed": [*map(entry_json, events)]})
        return
    print(styled(one_line(f"{task.key}: {task.title}"), BOLD))
    for name, value in _facts(detail):
        if value:
            print(f"  {name:<11}{literal(' '.join(value.splitlines()))}")
    if any(seat.state for seat in detail.seats) or len(detail.seats) > 1:
        print(f"\n{styled('Seats', BOLD)}")
        for seat in detail.seats:
            print(f"  {one_line(seat.seat)}, {words.seat_state(seat)}: {words.receipt(seat)}")
            if seat.conversation:
                command = command_line(args, "conversations", "show", seat.conversation)
                print(styled(f"    {literal(command)}", DIM))
    print(f"\n{styled('Feed', BOLD)}")
    for event in events:
        _print_entry(event, args.full)
    if detail.HasField("result"):
        print()
        print_result(detail.result, prose=False)
    if steps := next_steps(args, link, task):
        print("", *steps, sep="\n")


def print_result(result: TaskResult, *, prose: bool = True) -> None:
    """`prose` is its report, and its reviewers' findings."""
    print(styled(words.result_line(result), BOLD))
    if prose and result.report.strip():
        print(plain(result.report).strip("\n"), end="\n\n")
    for check in result.checks:
        print(f"  {words.check_line(check)}")
    if result.outcome == Task.OUTCOME_CHANGES_UNVERIFIED and not result.checks:
        print("  There was no check to run, so this is unverified.")
    for line in words.left_out(result):
        print(f"  {line}")
    for verdict in result.verdicts:
        print(f"  {words.verdict_line(verdict)}")
        if (
            prose
            and verdict.findings
            and f"{verdict.seat}:\n{verdict.findings}" not in result.report
        ):
            print(textwrap.indent(plain(verdict.findings).strip("\n"), " " * 4))
    for file in result.files:
        print(f"  {words.file_line(file)}")
    if (more := result.changed - len(result.files)) > 0:
        print(f"  and {more:,} more")


def next_steps(args: argparse.Namespace, link: Link, task: Task) -> list[str]:
    """What a person can do about a task that needs one, as commands to paste."""

    def line(purpose: str, action: str, *more: str) -> str:
        return literal(f"{purpose}: {command_line(args, 'task', action, task.key, *more)}")

    result = ("--result", str(task.result))
    if task.status == Task.STATUS_ASKING:
        from farhand_client.cli.inbox import details
        from farhand_client.questions import open_questions

        asked = (question for question in open_questions(link) if question.task == task.key)
        return [line for question in asked for line in details(args, question)]
    if task.status == Task.STATUS_REVIEW:
        return [
            line("To read it", "diff"),
            line("To deliver it", "approve", *result),
            line("To send it back", "request-changes", "WORDS"),
        ]
    if task.status == Task.STATUS_HELD:
        return [line("To try again", "approve", *result)]
    if task.status in words.HALTED or (task.state == Task.STATE_CANCELLED and task.worktree):
        return [line("To see its work", "diff"), line("To go on", "resume")]
    return []


def _facts(detail: TaskDetail) -> list[tuple[str, str]]:
    task = detail.task
    column = words.COLUMNS.get(task.state, "")
    at = detail.stage if task.state == Task.STATE_IN_PROGRESS else None
    stages = approach.layout(detail.approach, at)
    return [
        ("State", ", ".join(filter(None, [column, words.standing(task)]))),
        ("Activity", words.activity(task) if words.has_begun(task) else task.activity),
        ("Allowance", words.allowance(task)),
        ("Stages", stages if len(detail.approach.seats) > 1 else ""),
        ("Approach", task.approach + ", with no questions and no sandbox" * detail.yolo),
        ("Model", " ".join(filter(None, [task.model, detail.reasoning]))),
        ("After", ", ".join(task.after)),
        ("Milestone", task.milestone),
        *(("Check", command) for command in detail.approach.checks),
        ("Repository", task.repo),
        ("Branch", detail.approval.branch or task.branch),
        ("Worktree", task.worktree),
        ("Kept at", "" if task.worktree or task.commit or not task.used.steps else detail.ref),
        ("Commit", task.commit),
    ]


def _print_entry(event: Event, full: bool) -> None:
    print(f"  {styled(clock(event.time), DIM)}  {feed.heading(event.feed)}")
    if (full or not feed.is_folded(event.feed)) and (body := feed.body(event.feed)):
        print(textwrap.indent(body, " " * 6))
