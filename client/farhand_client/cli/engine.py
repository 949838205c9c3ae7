"""`farhand engine`: the engine's status and life."""

import argparse
import fcntl
import time

from farhand_client.cli.output import ask, can_ask, report, say
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import Target, resolve
from farhand_client.errors import Stopped
from farhand_client.link.link import Link
from farhand_client.link.local import LocalRoad
from farhand_client.words import ago, count, timestamp
from farhand_proto.engine_pb2 import InstallRequest, StatusReply, StatusRequest, StopRequest

_ACTIONS = {
    "status": "Show the engine, without starting it. Exits 1 if none runs.",
    "start": "Start it, unless it runs.",
    "stop": "Stop it, interrupting any running turns.",
    "restart": "Restart it, interrupting any running turns.",
    "install": "Have systemd or launchd start it after a reboot.",
    "uninstall": "Undo install. The engine goes on running.",
}


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand engine restart --host devbox"
    for action, summary in _ACTIONS.items():
        parser.subcommand(action, summary, f"farhand engine {action}")


def run(args: argparse.Namespace) -> int:
    try:
        target = resolve(args, start=args.action not in ("status", "stop"))
    except Stopped as stopped:
        report(args, {"running": False, "pid": None, "version": None, "socket": None}, str(stopped))
        return 0 if args.action == "stop" else 1
    link = target.link()
    if args.action in ("install", "uninstall"):
        install(link, args, remove=args.action == "uninstall")
        return 0
    if args.action == "stop" and link.road.kind == "relay":
        say(f"Nothing can start the engine on {link.machine} again through the relay.")
        if can_ask() and ask("Stop it all the same? [y/N]").lower() not in ("y", "yes"):
            return 1
    status = _status(link)
    if args.action in ("stop", "restart"):
        request = StopRequest(started=status.started, restart=args.action == "restart")
        link.call(lambda api: api.engine.Stop(request))
        if status.running:
            say(f"{count(status.running, 'running turn')} had to be interrupted.")
        if args.action == "stop":
            _wait_for_its_end(target)
            report(
                args, {"running": False, "pid": None}, f"The engine on {link.machine} has stopped."
            )
            return 0
        link.quiet()
        while (status := _status(link)).started == request.started:
            time.sleep(0.05)
    _print(args, link, status)
    return 0


def install(link: Link, args: argparse.Namespace, *, remove: bool = False) -> None:
    reply = link.call(lambda api: api.engine.Install(InstallRequest(remove=remove)))
    done = "no longer starts" if remove else "now starts"
    report(
        args,
        {"installed": not remove, "path": reply.path, "todo": reply.todo or None},
        f"The engine on {link.machine} {done} by itself ({reply.path}). {reply.todo}".rstrip(),
    )


def _status(link: Link) -> StatusReply:
    return link.call(lambda api: api.engine.Status(StatusRequest()))


def _wait_for_its_end(target: Target) -> None:
    if isinstance(target.road, LocalRoad):
        with open(target.home.lock) as lock:
            while target.home.stopped.exists():  # Until another client starts the next engine.
                try:
                    return fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    time.sleep(0.01)
    return None


def _print(args: argparse.Namespace, link: Link, status: StatusReply) -> None:
    upgrade = f"\nIt restarts into {status.upgrade} when it is idle." if status.upgrade else ""
    report(
        args,
        {
            "running": True,
            "pid": status.pid,
            "version": status.version,
            "socket": status.socket,
            "hostname": status.hostname,
            "started": timestamp(status.started),
            "turns": status.running,
            "questions": status.questions,
            "upgrade": status.upgrade or None,
            "abilities": list(status.abilities),
        },
        f"Farhand {status.version} on {link.machine}: pid {status.pid}, "
        f"started {ago(status.started)}, {count(status.running, 'turn')} running, "
        f"{count(status.questions, 'question')} open.{upgrade}",
    )
