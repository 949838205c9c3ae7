"""`farhand devices`: who is paired with the engine, and what each may do."""

import argparse
import time
from typing import Any

from farhand_client.cli.output import print_json, print_table, report, say
from farhand_client.cli.parser import Parser, number
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_client.words import DEVICE_ROLES, ago, enum_word, span, timestamp
from farhand_proto import devices_pb2 as pb
from farhand_proto.events_pb2 import DeviceActivity, Event
from farhand_proto.roles_pb2 import Role
from farhand_proto.wire import new_id, now


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand devices revoke old-laptop"
    parser.subcommand("list", "List the paired devices.", "farhand devices")
    revoke = parser.subcommand(
        "revoke", "Shut a device out, and pause what it started.", "farhand devices revoke phone"
    )
    revoke.add_argument("name", nargs="*", metavar="NAME", help="the device")
    revoke.add_argument("--all", action="store_true", help="every device, and any open code")
    rename = parser.subcommand("rename", "Rename a device.", "farhand devices rename mbp laptop")
    rename.add_argument("name", metavar="NAME", help="the device")
    rename.add_argument("new_name", metavar="NEW-NAME", help="what to call it")
    role = parser.subcommand(
        "role", "Set what a device may do.", "farhand devices role phone watch"
    )
    role.add_argument("name", nargs="+", metavar="NAME", help="the device")
    role.add_argument(
        "role", choices=DEVICE_ROLES, help="watch reads; approve also answers; control also directs"
    )
    log = parser.subcommand(
        "log", "Tell who paired, connected, answered or was refused.", "farhand devices log"
    )
    log.add_argument("--limit", metavar="N", type=number(int), default=200, help="the newest N")


def run(args: argparse.Namespace) -> int:
    match args.action:
        case "list":
            _list(resolve(args).link(), args)
        case "log":
            _log(resolve(args).link(), args)
        case "revoke" if args.all == bool(args.name):
            raise Failure("Give one device's name, or --all.")
        case "revoke":
            _revoke(resolve(args).link(), args)
        case "rename" if not args.new_name.strip():
            raise Failure("The new name is empty.")
        case "rename":
            _change(args, pb.ChangeDeviceRequest(name=args.name, new_name=args.new_name))
        case "role":
            role = Role.Value(f"ROLE_{args.role.upper()}")
            _change(args, pb.ChangeDeviceRequest(name=" ".join(args.name), role=role))
    return 0


def _list(link: Link, args: argparse.Namespace) -> None:
    reply = link.call(lambda api: api.devices.List(pb.DevicesRequest()))
    if args.json:
        print_json([_as_json(device) for device in reply.devices])
        return
    if reply.devices:
        headings = ["NAME", "ROLE", "SEEN", "PAIRED", "EXPIRES", "FINGERPRINT"]
        print_table(headings, [_cells(device) for device in reply.devices])
    else:
        say(f'No device is paired with {link.machine}. "farhand serve" prints a pairing code.')
    if reply.name:
        say(f"Serving as {reply.name} through {reply.relay}. {reply.problem}".rstrip())
    elif reply.devices:
        say('They cannot reach it until "farhand serve" is run again.')


def _log(link: Link, args: argparse.Namespace) -> None:
    request = pb.DeviceLogRequest()
    events: list[Event] = []
    while len(events) < args.limit:
        request.limit = min(args.limit - len(events), 1000)
        if not (page := link.call(lambda api: api.devices.Log(request)).events):
            break
        events[:0] = page
        request.before = page[0].number
    if args.json:
        print_json([_entry(event.time, event.device_activity) for event in events])
    elif events:
        rows = [[time.ctime(event.time / 1000), event.device_activity.text] for event in events]
        print_table(["WHEN", "WHAT"], rows)
    else:
        say(f"No device has done anything on {link.machine}.")


def _revoke(link: Link, args: argparse.Namespace) -> None:
    request = pb.RevokeRequest(command_id=new_id(), name=" ".join(args.name), all=args.all)
    reply = link.call(lambda api: api.devices.Revoke(request))
    lines = [f"Revoked {', '.join(reply.revoked)}." if reply.revoked else "No device was paired."]
    lines += (
        f'Paused {row.id} "{row.title}". Look at it: farhand resume {row.id}'
        for row in reply.paused
    )
    lines += (f"Paused the task {key}. Look at it: farhand task show {key}" for key in reply.tasks)
    lines += (f"Dropped the rule: {rule}" for rule in reply.rules)
    lines += (f"Dropped the standing order: {order}" for order in reply.orders)
    paused = [row.id for row in reply.paused]
    result = {"revoked": list(reply.revoked), "paused": paused, "rules": list(reply.rules)}
    result |= {"orders": list(reply.orders), "tasks": list(reply.tasks)}
    report(args, result, "\n".join(lines))


def _change(args: argparse.Namespace, request: pb.ChangeDeviceRequest) -> None:
    request.command_id = new_id()
    device = resolve(args).link().call(lambda api: api.devices.Change(request))
    report(args, _as_json(device), f"{device.name} has the role {enum_word(Role, device.role)}.")


def _cells(device: pb.Device) -> list[str]:
    left = (device.expires - now()) / 1000
    expires = "never" if not device.expires else f"in {span(left)}" if left > 0 else "expired"
    seen = "connected" if device.connected else ago(device.last_seen)
    role = enum_word(Role, device.role)
    return [device.name, role, seen, ago(device.paired), expires, device.fingerprint[:16]]


def _as_json(device: pb.Device) -> dict[str, Any]:
    return {
        "name": device.name,
        "role": enum_word(Role, device.role),
        "fingerprint": device.fingerprint,
        "paired": timestamp(device.paired),
        "last_seen": timestamp(device.last_seen),
        "connected": device.connected,
        "expires": timestamp(device.expires),
    }


def _entry(when: int, activity: DeviceActivity) -> dict[str, Any]:
    return {
        "time": timestamp(when),
        "kind": enum_word(DeviceActivity.Kind, activity.kind),
        "device": activity.device or None,
        "text": activity.text,
    }
