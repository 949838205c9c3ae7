"""`farhand serve`: make the engine reachable through a relay, and offer a pairing code."""

import argparse
import os
import queue
import re
import shlex
import sys
import threading

from farhand_client.cli.engine import install
from farhand_client.cli.output import can_ask, confirm, report, say
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure, Refused
from farhand_client.link.api import Api
from farhand_client.link.follow import watch_engine
from farhand_client.link.link import Link
from farhand_client.link.machines import pair_words
from farhand_client.plain import plain
from farhand_client.words import DEVICE_ROLES, UNITS, timestamp
from farhand_proto.devices_pb2 import ServeReply, ServeRequest, StopServingRequest
from farhand_proto.events_pb2 import DeviceActivity
from farhand_proto.roles_pb2 import Role
from farhand_proto.wire import new_id, now


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand serve --relay wss://relay.example.com --role approve"
    parser.add_argument("--listen", metavar="HOST:PORT", default="", help="be your own relay")
    parser.add_argument(
        "--role", choices=DEVICE_ROLES, default="control", help="what the new device may do"
    )
    parser.add_argument(
        "--expires", metavar="TIME", type=_seconds, help="shut the device out after 30m, 12h, 7d"
    )
    parser.add_argument("--workspace", metavar="PATH", help="where devices start; no boundary")
    parser.add_argument("--stop", action="store_true", help="leave the relay")


def run(args: argparse.Namespace) -> int:
    target = resolve(args)
    link = target.link()
    if args.stop:
        stop = StopServingRequest(command_id=new_id())
        stopped = link.call(lambda api: api.devices.StopServing(stop)).stopped
        what = "has left the relay. Its devices stay paired" if stopped else "was not serving"
        report(args, {"stopped": stopped}, f"{link.machine} {what}.")
        return 0
    request = ServeRequest(
        command_id=new_id(),
        relay=args.relay or ("" if args.listen else os.environ.get("FARHAND_RELAY", "")),
        token=os.environ.get("FARHAND_RELAY_TOKEN", "").strip(),
        listen=args.listen,
        role=Role.Value(f"ROLE_{args.role.upper()}"),
        workspace=target.path(args.workspace),
        lifetime=args.expires,
    )

    def serve(api: Api) -> ServeReply:
        request.environment.CopyFrom(api.environment)
        return api.devices.Serve(request)

    served = link.call(serve)
    _print(args, served)
    if args.json or not sys.stdout.isatty():
        return 0
    paired = _wait_for_a_device(link, served)
    if paired and not served.supervised and can_ask():
        _offer_to_install(link, args)
    return 0 if paired is not False else 1


def _seconds(typed: str) -> int:
    found = re.fullmatch(r"([1-9][0-9]{0,8}) ?([smhd])", typed.strip().lower())
    if not found:
        raise argparse.ArgumentTypeError(f"{typed} is not a time such as 90s, 30m, 12h or 7d")
    return int(found[1]) * UNITS[found[2]]


def _print(args: argparse.Namespace, served: ServeReply) -> None:
    line = shlex.join(pair_words(served))
    token = "\nThat device needs the relay's FARHAND_RELAY_TOKEN too." if served.needs_token else ""
    reboot = '\n"farhand engine install" keeps it reachable after a reboot.'
    report(
        args,
        {
            "name": served.name,
            "code": served.code,
            "expires": timestamp(served.expires),
            "relay": served.relay,
            "fingerprint": served.fingerprint,
            "command": line,
        },
        f"This machine is {served.name} (fingerprint {served.fingerprint[:16]}).\n"
        f"Pairing code {served.code}: it works once, for ten minutes. On the other device, run:\n\n"
        f"    {line}\n{token}\n"
        f'It stays reachable until "farhand serve --stop".{"" if served.supervised else reboot}',
    )


def _wait_for_a_device(link: Link, served: ServeReply) -> bool | None:
    """Whether one paired, or None if the person did not wait to see."""
    news: queue.SimpleQueue[DeviceActivity | Failure] = queue.SimpleQueue()

    def listen() -> None:
        try:
            for update in watch_engine(link, served.position):
                for event in update.events:
                    news.put(event.device_activity)
        except Failure as failure:
            news.put(failure)

    say("Waiting for a device. Ctrl+C leaves, and the code still works.")
    threading.Thread(target=listen, daemon=True).start()
    try:
        while True:
            heard = news.get(timeout=min(600, max(1, (served.expires - now()) / 1000)))
            if isinstance(heard, Failure):
                raise heard
            if heard.kind in (DeviceActivity.KIND_PAIRED, DeviceActivity.KIND_WRONG_CODE):
                print(plain(heard.text), flush=True)
                if not heard.tries_left:
                    return heard.kind == DeviceActivity.KIND_PAIRED
    except queue.Empty:
        say('The code has run out. "farhand serve" makes a new one.')
        return False
    except KeyboardInterrupt:
        say("")
        return None


def _offer_to_install(link: Link, args: argparse.Namespace) -> None:
    try:
        if confirm("Start the engine at boot, so that devices can still reach it?"):
            install(link, args)
    except Refused as refusal:
        say(str(refusal))
    except (KeyboardInterrupt, EOFError):
        say("")
