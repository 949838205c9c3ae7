"""`farhand notifications`: what has happened, and where word of it is sent."""

import argparse
from typing import Any

from farhand_client.cli.output import BOLD, DIM, print_json, print_table, report, say, styled
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import command_line, resolve
from farhand_client.cli.typed import an_id, secret
from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.notifications import KINDS, cleared, kind_of, next_step, state_of
from farhand_client.plain import one_line
from farhand_client.words import ago, count, enum_word, timestamp
from farhand_proto import notifications_pb2 as pb
from farhand_proto.wire import as_text, new_id


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand notifications connect ntfy https://ntfy.sh/TOPIC"

    def subcommand(name: str, summary: str, example: str = "") -> Parser:
        return parser.subcommand(name, summary, f"farhand notifications {name} {example}".strip())

    add = subcommand("list", "List them, newest first. They then count as seen.").add_argument
    add("--all", action="store_true", help="dismissed ones too")
    add("--peek", action="store_true", help="do not count them as seen")
    add = subcommand("dismiss", "Put some away. This answers nothing.", "3 4").add_argument
    add("id", nargs="+", type=an_id, help="their numbers")
    subcommand("clear", "Dismiss all that have been seen.")
    subcommand("targets", "List where they are sent, and how each target is doing.")
    add = subcommand("connect", "Add a target.", "ntfy https://ntfy.sh/TOPIC").add_argument
    add("kind", choices=["desktop", "ntfy", "webhook"], help="the sort of target")
    add("url", nargs="?", default="", help="the topic's or the webhook's; - reads standard input")
    add("--name", default="", help="for a second one of its kind (default: the kind)")
    add("--token-stdin", action="store_true", help="read a bearer token from standard input")
    add(
        "--content",
        action=argparse.BooleanOptionalAction,
        help="send titles and text too (default: only to the desktop)",
    )
    add("--only", action="append", choices=KINDS, help="send only this kind; may be repeated")
    add = subcommand("disconnect", "Remove a target.", "ntfy").add_argument
    add("name", help="as the list of targets shows it")
    add = subcommand("test", "Send a test message now.", "ntfy").add_argument
    add("name", nargs="?", default="", help="one target (default: all)")


def run(args: argparse.Namespace) -> int:
    actions = {"list": _list, "dismiss": _mark, "clear": _mark, "targets": _targets}
    actions |= {"connect": _connect, "disconnect": _disconnect, "test": _test}
    return actions[args.action](args, resolve(args).link())


def _list(args: argparse.Namespace, link: Link) -> int:
    reply = link.call(lambda api: api.notifications.List(pb.NotificationsRequest(all=args.all)))
    if args.json:
        print_json([*map(_as_json, reply.notifications)])
    elif reply.notifications:
        print("\n\n".join(_as_text(args, each) for each in reply.notifications), flush=True)
    else:
        say(f"There are no notifications on {link.machine}.")
    unseen = [each.id for each in reply.notifications if not each.seen]
    if unseen and reply.may_mark and not args.peek:
        request = pb.MarkNotificationsRequest(command_id=new_id(), seen=unseen)
        link.call(lambda api: api.notifications.Mark(request))
    return 0


def _mark(args: argparse.Namespace, link: Link) -> int:
    clear = args.action == "clear"
    named = [] if clear else args.id
    request = pb.MarkNotificationsRequest(command_id=new_id(), dismiss=named, clear=clear)
    reply = link.call(lambda api: api.notifications.Mark(request))
    said = cleared(reply) if clear else f"Dismissed {count(len(reply.dismissed), 'notification')}."
    report(args, {"dismissed": list(reply.dismissed), "unseen": reply.unseen}, said)
    return 0


def _targets(args: argparse.Namespace, link: Link) -> int:
    targets = link.call(lambda api: api.notifications.Targets(pb.TargetsRequest())).targets
    if args.json:
        print_json([*map(_target_as_json, targets)])
    elif targets:
        rows = [
            [
                *(each.name, each.kind, each.place, _gets(each)),
                *(ago(each.delivered), str(each.waiting), each.problem),
            ]
            for each in targets
        ]
        headings = ["NAME", "KIND", "AT", "GETS", "LAST SENT", "UNSENT", "PROBLEM"]
        print_table(headings, rows, numbers=[5])
    else:
        connect = command_line(args, "notifications", "connect", "ntfy", "URL")
        say(f'Only attached terminals are told. "{connect}" adds a target.')
    return 0


def _connect(args: argparse.Namespace, link: Link) -> int:
    if args.url == "-" and args.token_stdin:
        raise Failure("Standard input can give the URL or the token, not both.")
    request = pb.ConnectTargetRequest(
        command_id=new_id(),
        kind=args.kind,
        name=as_text(args.name),
        url=secret("URL:") if args.url == "-" else as_text(args.url),
        token=secret("Token:") if args.token_stdin else "",
        content=args.content,
        only=[pb.Notification.Kind.Value(f"KIND_{word.upper()}") for word in args.only or ()],
    )

    def connect(api: Api) -> pb.NotificationTarget:
        request.environment.CopyFrom(api.environment)
        return api.notifications.Connect(request)

    row = link.call(connect)
    test = command_line(args, "notifications", "test", row.name)
    said = f'Connected {row.name}, at {row.place}. It gets {_gets(row)}. Try it with "{test}".'
    report(args, _target_as_json(row), said)
    return 0


def _disconnect(args: argparse.Namespace, link: Link) -> int:
    request = pb.DisconnectTargetRequest(command_id=new_id(), name=as_text(args.name))
    row = link.call(lambda api: api.notifications.Disconnect(request))
    report(args, _target_as_json(row), f"Disconnected {row.name}.")
    return 0


def _test(args: argparse.Namespace, link: Link) -> int:
    request = pb.TestTargetsRequest(name=as_text(args.name))
    targets = link.call(lambda api: api.notifications.Test(request)).targets
    lines = (f"{each.name}: {each.problem or 'Sent.'}" for each in targets)
    report(args, [*map(_target_as_json, targets)], "\n".join(lines))
    return int(any(each.problem for each in targets))


def _as_text(args: argparse.Namespace, each: pb.Notification) -> str:
    head = styled(one_line(each.headline), "" if each.seen or each.dismissed else BOLD)
    about = styled(f"{ago(each.time)}, {state_of(each)}", DIM)
    lines = [f"{each.id}  {head}  {about}", one_line(each.title), one_line(each.text)]
    if words := next_step(each):
        lines.append(styled(one_line(command_line(args, *words)), DIM))
    return "\n  ".join(filter(None, lines))


def _as_json(each: pb.Notification) -> dict[str, Any]:
    names = ("title", "text", "project", "task", "conversation", "automation", "question")
    return {
        "id": each.id,
        "time": timestamp(each.time),
        "kind": kind_of(each),
        "headline": each.headline,
        **{name: getattr(each, name) or None for name in names},
        **{name: getattr(each, name) for name in ("seen", "dismissed", "settled")},
    }


def _only(target: pb.NotificationTarget) -> list[str]:
    return [enum_word(pb.Notification.Kind, kind) for kind in target.only]


def _gets(target: pb.NotificationTarget) -> str:
    only = f" (only {', '.join(_only(target))})" if target.only else ""
    return ("titles and text" if target.content else "the kind and the task's key") + only


def _target_as_json(target: pb.NotificationTarget) -> dict[str, Any]:
    names = ("name", "kind", "place", "content", "device", "failures", "waiting")
    return {name: getattr(target, name) for name in names} | {
        "only": _only(target),
        "delivered": timestamp(target.delivered),
        "problem": target.problem or None,
        "retry_at": timestamp(target.retry_at),
    }
