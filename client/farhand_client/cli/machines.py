"""`farhand machines`: every machine that this client knows, all asked at once."""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from farhand_client.cli.output import print_json, print_table, report, say
from farhand_client.cli.parser import Parser
from farhand_client.errors import Failure, Stopped, Unreachable
from farhand_client.link.known import known_roads
from farhand_client.link.link import Link
from farhand_client.link.machines import Machines, PairedMachine
from farhand_client.link.road import Road
from farhand_proto.engine_pb2 import PingRequest, StatusRequest
from farhand_proto.home import Home

_MOST_AT_ONCE = 64


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand machines forget otter-lamp-42"
    parser.add_argument("--json", action="store_true", help="print one JSON value")
    parser.subcommand("list", "Ask each for its round trip and its work.", "farhand machines")
    forget = parser.subcommand(
        "forget", "Forget one, with its pairing.", "farhand machines forget otter-lamp-42"
    )
    forget.add_argument("name", nargs="+", metavar="NAME", help="as the list shows it")


def run(args: argparse.Namespace) -> int:
    home = Home.from_environment()
    if args.action == "forget":
        _forget(Machines(home), args)
        return 0
    rows = survey(home)
    if args.json:
        print_json(rows)
        return 0
    headings = ["NAME", "ROAD", "STATE", "ROUND TRIP", "RUNNING", "QUESTIONS", "VERSION"]
    print_table(headings, [_cells(row) for row in rows])
    for row in rows:
        if row["error"] and row["road"] != "local":
            say(row["error"])
    return 0


def survey(home: Home) -> list[dict[str, Any]]:
    """A row for each machine, this one first."""
    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        return list(pool.map(_ask, known_roads(home)))


def _ask(road: Road) -> dict[str, Any]:
    row: dict[str, Any] = {"name": road.machine, "road": road.kind, "state": "online"}
    row |= dict.fromkeys(["error", "round_trip_ms", "running", "questions", "version"])
    try:
        # As a redial: nothing may prompt while many are asked at once.
        with closing(Link(road, patience=0, dialled=road.dial(first=False))) as link:
            status = link.call(lambda api: api.engine.Status(StatusRequest()))
            began = time.monotonic()
            link.call(lambda api: api.engine.Ping(PingRequest()))
            row["round_trip_ms"] = round((time.monotonic() - began) * 1000, 1)
    except Failure as failure:
        states: dict[type[Failure], str] = {Stopped: "stopped", Unreachable: "offline"}
        return row | {"state": states.get(type(failure), "refused"), "error": str(failure)}
    return row | {
        "running": status.running,
        "questions": status.questions,
        "version": status.version,
    }


def _cells(row: dict[str, Any]) -> list[str]:
    if row["state"] != "online":
        return [row["name"], row["road"], row["state"], "", "", "", ""]
    counts = (f"{row['round_trip_ms']:.0f} ms", str(row["running"]), str(row["questions"]))
    return [row["name"], row["road"], row["state"], *counts, row["version"]]


def _forget(machines: Machines, args: argparse.Namespace) -> None:
    typed = " ".join(args.name)
    known = machines.all()
    named = [machine for machine in known if machine.name == typed] or [
        machine for machine in known if _letters(machine.name) == _letters(typed)
    ]
    if not named:
        raise Failure(f'This client knows no machine "{typed}". See "farhand machines".')
    machine = named[0]
    machines.forget(machine)
    sentence = f"Forgot {machine.name}."
    if isinstance(machine, PairedMachine):
        sentence += (
            f' It lists this device until you run "farhand devices revoke {machine.device}" there.'
        )
    report(args, {"name": machine.name}, sentence)


def _letters(name: str) -> str:
    return name.lower().replace("-", "").replace(" ", "")
