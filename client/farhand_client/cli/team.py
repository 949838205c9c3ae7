"""`farhand team`: the templates of teams, and running one."""

import argparse
from typing import Any

from farhand_client.cli import team_attach, team_card
from farhand_client.cli.output import print_json, print_table, report, say
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import Target, command_line, resolve
from farhand_client.cli.task.options import add_task_options, request_of, words_of
from farhand_client.cli.typed import add_text
from farhand_client.link.link import Link
from farhand_client.tasks import adjustments, approach
from farhand_client.tasks.reading import detail_of
from farhand_client.tasks.waiting import with_environment
from farhand_proto import teams_pb2 as pb
from farhand_proto.tasks_pb2 import AddTaskRequest
from farhand_proto.wire import as_text, new_id


def configure(parser: Parser) -> None:
    parser.epilog = 'Example: farhand team run bug-hunt "the sum is wrong"'
    parser.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")
    parser.subcommand("list", "List the templates.", "farhand team list")

    each = parser.subcommand(
        "show", "Show a template, and what would fill each seat.", "farhand team show lean-pair"
    )
    each.add_argument("name", help="the template")
    each.add_argument("--toml", action="store_true", help="print its file, with the prompts")

    each = parser.subcommand(
        "new", "Copy a template to a file to edit.", "farhand team new my-pair --from lean-pair"
    )
    each.add_argument(
        "name", help="the copy's name; with a built-in one's, it is used in its place"
    )
    each.add_argument(
        "--from", dest="like", metavar="TEAM", default="", help="what to copy (default: lean-pair)"
    )
    each.add_argument("--project", action="store_true", help="write it in the project, to share")

    each = parser.subcommand(
        "run",
        "Start a task with a team, and wait until it needs you or has ended.",
        'farhand team run lean-pair "fix the sum" --seat reviewer=codex,high',
    )
    each.add_argument("name", help="the template")
    add_text(each, "+", "the brief")
    each.add_argument("--no-wait", action="store_true", help="return once it has started")
    group = each.add_argument_group("changes to the template")
    for name, metavar, about in (
        ("seat", "SEAT=MODEL,EFFORT", 'a model, an effort or both, for a seat or for "all"'),
        ("mcp", "SEAT=SERVER,...", 'the MCP servers of a seat, or of "all"'),
        ("add", "'JOB SEAT PROMPT'", "a stage in which a seat is to plan, build or review"),
        ("drop", "NAME", "do without that seat or stage"),
        ("scope", "plan|review", "stop before anybody writes"),
        ("passes", "N", "how often a review may reject before you decide"),
    ):
        group.add_argument(f"--{name}", metavar=metavar, action="append", default=[], help=about)
    group.add_argument(
        "--checkpoint", action="store_true", help="approve a plan before any writing"
    )
    add_task_options(each)

    team_card.configure(
        parser.subcommand(
            "card",
            "Show a lead's card, or adjust it.",
            "farhand team card 9c41d07be2 seat reviewer codex high",
        )
    )
    team_attach.configure(
        parser.subcommand(
            "attach",
            "Open a seat's thread in claude's or codex's own screen.",
            "farhand team attach APP-7/reviewer",
        )
    )


def run(args: argparse.Namespace) -> int:
    if args.action == "attach":
        return team_attach.run(args)
    if args.action == "card":
        return team_card.run(args)
    target = resolve(args)
    match args.action:
        case "run":
            return _run(args, target)
        case "show":
            request = pb.ShowTeamRequest(name=as_text(args.name))
            request.place.CopyFrom(target.place(args.workspace))
            template = _filled(target.link(), request)
            text = template.text.rstrip("\n") if args.toml else _described(template)
            report(args, _as_json(template) | {"toml": template.text}, text)
        case "new":
            _new(args, target)
        case _:
            _list(args, target)
    return 0


def _list(args: argparse.Namespace, target: Target) -> None:
    place = target.place(args.workspace)
    reply = target.link().call(
        lambda api: api.teams.List(pb.TeamsRequest(place=place, environment=api.environment))
    )
    if args.json:
        print_json([*map(_as_json, reply.templates)])
    else:
        rows = [
            [each.approach.name, approach.mode(each.approach), each.owner, each.approach.summary]
            for each in reply.templates
        ]
        print_table(["NAME", "MODE", "FROM", "WHAT IT DOES"], rows)
    for mistake in reply.mistakes:
        say(mistake)


def _new(args: argparse.Namespace, target: Target) -> None:
    request = pb.NewTeamRequest(
        command_id=new_id(),
        name=as_text(args.name),
        like=as_text(args.like),
        place=target.place(args.workspace),
        in_project=args.project,
    )
    link = target.link()
    made = link.call(lambda api: api.teams.New(with_environment(request, api)))
    check = command_line(args, "team", "show", made.approach.name)
    sentence = f"Wrote {made.path} on {link.machine}. Edit it, and check it with: {check}"
    report(args, _as_json(made), sentence)


def _run(args: argparse.Namespace, target: Target) -> int:
    from farhand_client.cli.task.changing import tell
    from farhand_client.cli.task.ending import wait_and_report

    typed = [("seat", f"all {args.reasoning}")] * bool(args.reasoning)
    names = "add", "drop", "seat", "mcp", "passes", "scope"
    typed += [(n, each) for n in names for each in getattr(args, n)]
    typed += [("checkpoint", "on")] * args.checkpoint
    changes = [adjustments.read(name, as_text(value)) for name, value in typed]
    request, link = request_of(args, target, words_of(args)), target.link()
    showing = pb.ShowTeamRequest(
        name=as_text(args.name), place=request.place, model=request.model, adjustments=changes
    )
    template = _filled(link, showing)
    request.approach.CopyFrom(template.approach)
    request.when = AddTaskRequest.WHEN_NOW
    task = link.call(lambda api: api.tasks.Add(with_environment(request, api)))
    how = detail_of(link, task.key).approach  # With the review gate, if that is on.
    say(f"{task.key}: {approach.layout(how)}")
    for line in approach.as_lines(approach.seats(how, template.model)):
        say(f"  {line}")
    if args.no_wait:
        tell(args, task)
        return 0
    return wait_and_report(args, link, task.key)


def _filled(link: Link, request: pb.ShowTeamRequest) -> pb.Template:
    return link.call(lambda api: api.teams.Show(with_environment(request, api)))


def _described(template: pb.Template) -> str:
    rows = [
        *approach.facts(template.approach, template.model),
        ("File", template.path or "built in"),
    ]
    return "\n".join([template.approach.summary, "", *approach.as_lines(rows)]).lstrip("\n")


def _as_json(template: pb.Template) -> dict[str, Any]:
    found = {"from": template.owner, "path": template.path or None, "model": template.model or None}
    return approach.as_json(template.approach) | found
