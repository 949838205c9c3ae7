"""Making a link, from the invitation to the digits, and moving and ending one."""

import argparse
import getpass
import os
import re
import shlex
from collections.abc import Sequence
from typing import TypeVar

from farhand_client.cli.output import ask, can_ask, report, say
from farhand_client.cli.target import Target
from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.link.follow import watch_engine
from farhand_client.link.link import Link
from farhand_client.links import link_json
from farhand_client.words import count, timestamp
from farhand_proto import links_pb2 as pb
from farhand_proto.wire import as_text, new_id

R = TypeVar("R", pb.InviteRequest, pb.JoinRequest, pb.MoveLinkRequest)


def links_of(link: Link) -> Sequence[pb.TeamLink]:
    return link.call(lambda api: api.links.List(pb.LinksRequest())).links


def invite(args: argparse.Namespace, target: Target, link: Link) -> int:
    request = pb.InviteRequest(command_id=new_id(), name=args.name, repo=args.repo)
    request.place.CopyFrom(target.place(args.workspace))
    made = link.call(lambda api: api.links.Invite(_routed(request, args, api)))
    own = re.sub(r"\W", "", getpass.getuser()).strip("_")[:32] or "them"
    line, name = shlex.join(["farhand", "link", "join", own, made.text]), made.link.name
    token = (
        "They need the relay's FARHAND_RELAY_TOKEN too, and --relay with its URL.\n"
        * made.needs_token
    )
    told = {"invitation": made.text, "command": line, "expires": timestamp(made.expires)}
    report(
        args,
        link_json(made.link) | told,
        f"This invitation to {made.link.project} works once, for ten minutes. "
        f"Have {name} run this in their own project:\n\n    {line}\n\n{token}"
        "Then you both confirm eight digits.",
    )
    if args.json or not can_ask():
        return 0
    say(f'Waiting for {name}. Ctrl+C leaves, and "farhand link" shows the digits later.')
    try:
        joined = _wait_for_a_join(link, made.link.id)
    except KeyboardInterrupt:
        say("")
        return 0
    return _compare(args, link, joined)


def join(args: argparse.Namespace, target: Target, link: Link) -> int:
    request = pb.JoinRequest(command_id=new_id(), name=args.name, invitation=args.invitation)
    request.repo = args.repo
    request.place.CopyFrom(target.place(args.workspace))
    joined = link.call(lambda api: api.links.Join(_routed(request, args, api)))
    if can_ask() and not args.json:
        return _compare(args, link, joined)
    report(args, link_json(joined), joined.standing)
    return 0


def confirm(args: argparse.Namespace, link: Link, name: str, digits: str) -> None:
    request = pb.ConfirmLinkRequest(command_id=new_id(), name=name, digits=digits)
    confirmed = link.call(lambda api: api.links.Confirm(request))
    report(args, link_json(confirmed), f"Confirmed. {confirmed.standing}")


def move(args: argparse.Namespace, link: Link) -> int:
    request = pb.MoveLinkRequest(command_id=new_id(), name=args.name)
    moved = link.call(lambda api: api.links.Move(_routed(request, args, api)))
    sentence = f"This end of {moved.name} is now at {moved.relay}. The other must be there too."
    report(args, link_json(moved), f"{sentence} {moved.problem}".strip())
    return 0


def revoke(args: argparse.Namespace, link: Link, name: str) -> None:
    request = pb.RevokeLinkRequest(command_id=new_id(), name=name)
    ended = link.call(lambda api: api.links.Revoke(request))
    sentence = f"The link {ended.name} has ended. They are told as soon as they can be reached."
    if ended.unsent:
        sentence += f" {count(ended.unsent, 'unsent letter')} will not go."
    taken_back = f"The invitation for {ended.name} no longer works."
    report(args, link_json(ended), sentence if ended.digits else taken_back)


def _routed(request: R, args: argparse.Namespace, api: Api) -> R:
    request.relay = as_text(args.relay or "")
    request.token = as_text(os.environ.get("FARHAND_RELAY_TOKEN", "").strip())
    request.environment.CopyFrom(api.environment)
    return request


def _wait_for_a_join(link: Link, id: str) -> pb.TeamLink:
    for number, update in enumerate(watch_engine(link)):
        if number and not update.fresh and all(it.changed != "links" for it in update.events):
            continue
        found = next((each for each in links_of(link) if each.id == id), None)
        if not found or found.state == pb.TeamLink.STATE_ENDED:
            break
        if found.digits:
            return found
    raise Failure("The invitation has run out, or was taken back. Invite again.")


def _compare(args: argparse.Namespace, link: Link, joined: pb.TeamLink) -> int:
    """Enter is no yes: the digits guard nothing unless somebody has compared them."""
    name = joined.name
    say(f"Compare these digits with {name}, by voice or in person:\n\n    {joined.digits}\n")
    try:
        while (said := ask(f"Does {name} see the same? [yes/no]").lower()[:1]) not in ("y", "n"):
            say("Ctrl+C leaves it for later.")
    except (KeyboardInterrupt, EOFError):
        say(f"\n{joined.standing}")
        return 0
    if said == "n":
        revoke(args, link, name)
        return 1
    confirm(args, link, name, joined.digits)
    return 0
