"""The options that say what starts an automation's runs."""

import argparse

from farhand_client.automations.times import moment_of
from farhand_client.automations.words import SOURCES
from farhand_client.cli.parser import number
from farhand_client.errors import Failure
from farhand_proto.automations_pb2 import Trigger
from farhand_proto.wire import as_text, now


def add_trigger_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what starts a run").add_argument
    add("--once-at", metavar="TIME", help='such as "2030-01-31 02:30", "02:30" or "in 2h"')
    add("--cron", metavar="EXPR", help="five fields, or such as @daily; it needs --tz")
    add("--tz", metavar="ZONE", help="the IANA zone of --cron or --once-at")
    add("--webhook", action="store_true", help="each request that has its secret")
    add("--listen", metavar="HOST:PORT", help="the webhook's address (default: a loopback port)")
    add("--backlog", choices=list(SOURCES), help="each item that gh lists, one at a time")
    add("--label", metavar="NAME", action="append", help="only the issues that have this label")
    add("--backlog-command", metavar="CMD", help="each line that this prints, one at a time")
    add("--network", action="store_true", help="that command has the network")
    add(
        "--every",
        metavar="MINUTES",
        type=number(int),
        help="how often an empty backlog is listed again (default: 60)",
    )


def trigger_of(args: argparse.Namespace, before: Trigger) -> Trigger:
    """What the options make of the trigger so far. They replace what cannot go with them."""
    if args.tz and not (args.once_at or args.cron or before.cron):
        raise Failure("--tz is for --cron and --once-at.")
    trigger = Trigger()
    names_backlog = args.backlog or args.backlog_command
    if args.webhook:
        trigger.listen = before.listen
    elif not args.once_at:
        trigger.CopyFrom(before)
        if args.cron or names_backlog:
            trigger.once_at, trigger.webhook, trigger.listen = 0, False, ""
        if args.cron:
            trigger.minutes = 0
        if args.every and trigger.HasField("backlog"):
            trigger.cron = ""
    if names_backlog or args.label:
        trigger.backlog.ClearField("labels")
    if names_backlog:
        trigger.ClearField("backlog")
    given = Trigger(
        once_at=args.once_at and moment_of(args.once_at, args.tz or "", now()),
        cron=as_text(args.cron or ""),
        zone=as_text(args.tz or ""),
        webhook=args.webhook,
        listen=as_text(args.listen or ""),
        minutes=args.every,
    )
    trigger.MergeFrom(given)
    if names_backlog or args.label or args.network:
        backlog = trigger.backlog
        backlog.source = args.backlog or backlog.source
        backlog.command = as_text(args.backlog_command or backlog.command)
        backlog.labels.extend(map(as_text, args.label or ()))
        backlog.network |= args.network
    return trigger
