"""Making, changing and reviewing an automation."""

import argparse

from farhand_client.automations.reading import detail_of, secret_of
from farhand_client.cli.automation import showing
from farhand_client.cli.automation.triggers import trigger_of
from farhand_client.cli.output import ask, can_ask, print_json, report, say
from farhand_client.cli.target import Target, command_line
from farhand_client.cli.task.options import allowance_of, given, request_of, words_of
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_client.tasks.waiting import with_environment
from farhand_proto import automations_pb2 as pb
from farhand_proto.tasks_pb2 import Words
from farhand_proto.wire import as_text, new_id


def add(args: argparse.Namespace, target: Target) -> None:
    brief = words_of(args)
    if bool(brief) == bool(args.task):
        raise Failure('Give --task KEY or a brief. See "farhand automation add --help".')
    request = pb.AddAutomationRequest(
        command_id=new_id(),
        trigger=trigger_of(args, pb.Trigger()),
        name=as_text(args.name),
        task=as_text(args.task),
        work=request_of(args, target, brief),
        yolo=args.yolo,
    )
    link = target.link()
    row = link.call(lambda api: api.automations.Add(with_environment(request, api)))
    _print(args, link, row, with_secret=row.trigger.webhook)


def edit(args: argparse.Namespace, target: Target) -> None:
    link = target.link()
    before = detail_of(link, args.id).automation.trigger
    trigger = trigger_of(args, before)
    request = pb.EditAutomationRequest(
        name=as_text(args.name),
        trigger=None if trigger == before else trigger,
        task=as_text(args.task),
        outcome=words_of(args),
        criteria=None if args.criterion is None else Words(words=given(args.criterion)),
        checks=None if args.check is None else Words(words=given(args.check)),
        model=args.model,
        reasoning=args.reasoning,
        seat=as_text(args.seat),
        yolo=args.yolo,
    )
    if (allowance := allowance_of(args)).ByteSize():
        request.allowance.CopyFrom(allowance)
    if not request.ByteSize():
        say('That changes nothing. "farhand automation edit --help" tells what can be changed.')
    request.command_id, request.id = new_id(), args.id
    row = link.call(lambda api: api.automations.Edit(with_environment(request, api)))
    _print(args, link, row, with_secret=trigger.webhook and not before.webhook)


def review(args: argparse.Namespace, target: Target) -> None:
    link = target.link()
    if not (seen := args.hash):
        detail = detail_of(link, args.id)
        seen = detail.automation.hash
        if not args.json:
            showing.print_detail(detail)
        if args.json or not can_ask():
            line = command_line(args, "automation", "review", args.id, "--hash", seen[:12])
            raise Failure(f"Nothing was approved. To approve it as it is now: {line}")
        if ask("Approve this for runs that nobody watches? [y/N]").lower() not in ("y", "yes"):
            raise Failure("Nothing was approved.")
    request = pb.AutomationCommand(command_id=new_id(), id=args.id, hash=seen)
    row = link.call(lambda api: api.automations.Review(request))
    report(args, showing.row_json(row), f"{row.id} is reviewed.")
    showing.say_next(args, row)


def secret(args: argparse.Namespace, target: Target) -> None:
    link = target.link()
    if args.new:
        request = pb.EditAutomationRequest(command_id=new_id(), id=args.id, new_secret=True)
        link.call(lambda api: api.automations.Edit(request))
    hook = secret_of(link, args.id)
    if args.json:
        print_json({"url": hook.url, "secret": hook.secret})
    else:
        showing.print_hook(hook)


def _print(args: argparse.Namespace, link: Link, row: pb.Automation, *, with_secret: bool) -> None:
    detail = detail_of(link, row.id)
    hook = secret_of(link, row.id) if with_secret else None
    if args.json:
        print_json(showing.detail_json(detail) | ({"secret": hook.secret} if hook else {}))
        return
    showing.print_detail(detail)
    if hook:
        print()
        showing.print_hook(hook)
    showing.say_next(args, row)
