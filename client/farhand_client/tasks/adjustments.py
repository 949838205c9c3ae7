"""Reads a change to an approach as it is typed: a name, and then its value."""

from collections.abc import Sequence

from farhand_client.amounts import usd
from farhand_client.errors import Failure
from farhand_proto.approaches_pb2 import Approach, Source
from farhand_proto.teams_pb2 import AdjustCardRequest, Adjustment
from farhand_proto.wire import new_id

EFFORTS = ("auto", "low", "medium", "high", "xhigh", "max")
CHOICES = {
    "scope": ("plan", "review"),
    "source": ("tracked", "committed", "with-new"),
    "checkpoint": ("on", "off"),
}
_COUNTS = {"passes": 100, "at-once": 16, "assignments": 10**6, "minutes": 10**6}
_JOBS = ("plan", "build", "review")
NAMES = ("seat", "add", "drop", "prompt", "mcp", "checks", "finish", *CHOICES, *_COUNTS, "usd")


def of_a_card(card: str, name: str, typed: str) -> AdjustCardRequest:
    """`name` is one of NAMES, or "outcome"."""
    request = AdjustCardRequest(command_id=new_id(), card=card)
    if name == "outcome":
        request.outcome = typed
    else:
        request.adjustments.append(read(name, typed))
    return request


def read(name: str, typed: str) -> Adjustment:
    """`name` is one of NAMES."""
    found, word = Adjustment(), typed.strip().lower()
    if name in CHOICES and word not in CHOICES[name]:
        raise Failure(f"{name} is one of: {', '.join(CHOICES[name])}.")
    match name:
        case "seat" | "mcp":
            _read_seat(found, name, typed.replace(",", " ").replace("=", " ", 1).split())
        case "add":
            job, seat, told, *_ = *typed.split(maxsplit=2), "", "", ""
            if job.lower() not in _JOBS or not seat:
                raise Failure(
                    f"Write {', '.join(_JOBS[:-1])} or {_JOBS[-1]}, a seat's name, and its prompt, "
                    'as in "add review security Look for injection."'
                )
            found.add, found.seat = job.lower(), seat
            if told:
                found.prompt = told.strip()
        case "drop":
            if not word:
                raise Failure("Name the seat or the stage to drop.")
            found.drop = word
        case "prompt":
            seat, told, *_ = *typed.split(maxsplit=1), "", ""
            if not told:
                raise Failure("Name a seat, and then write what it is to be told.")
            found.seat, found.prompt = seat, told.strip()
        case "checks":
            found.checks.SetInParent()
            found.checks.words.extend(filter(None, map(str.strip, typed.splitlines())))
        case "finish":
            found.finish = typed.strip()
        case "scope":
            found.scope = Approach.Scope.Value(f"SCOPE_{word.upper()}")
        case "source":
            found.source = Source.Value(f"SOURCE_{word.upper().replace('-', '_')}")
        case "checkpoint":
            found.checkpoint = word == "on"
        case "usd":
            found.allowance.usd = usd(word)
        case _:
            if not (word.isdecimal() and len(word) < 9 and 1 <= int(word) <= _COUNTS[name]):
                raise Failure(f"{name} is a whole number from 1 to {_COUNTS[name]:,}.")
            holder = found.allowance if name in ("assignments", "minutes") else found
            setattr(holder, name.replace("-", "_"), int(word))
    return found


def _read_seat(found: Adjustment, name: str, words: Sequence[str]) -> None:
    seat, *values = words or [""]
    found.seat = "" if seat.lower() == "all" else seat
    if name == "mcp" and seat:
        found.servers.SetInParent()
        found.servers.words.extend(values)
        return
    if values and values[-1].lower() in EFFORTS:
        found.reasoning = values.pop().lower()
    if len(values) == 1:
        found.model = values[0]
    elif values or not found.reasoning:
        what = "its MCP servers" if name == "mcp" else "a model, an effort or both"
        raise Failure(f'Name a seat or "all", and then {what}.')
