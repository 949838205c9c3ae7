"""Reads a change to an approach as it is typed: a name, and then its value."""

from collections.abc import Sequence

from farhand_client.amounts import usd
from farhand_client.errors import Failure
from farhand_proto.approaches_pb2 import Approach, Source
from farhand_proto.teams_pb2 import Adjustment

EFFORTS = ("auto", "low", "medium", "high", "xhigh", "max")
CHOICES = {
    "scope": ("plan", "review"),
    "source": ("tracked", "committed", "with-new"),
    "checkpoint": ("on", "off"),
}
_COUNTS = {"passes": 100, "at-once": 16, "assignments": 10**6, "minutes": 10**6}
NAMES = ("seat", "mcp", "checks", "finish", *CHOICES, *_COUNTS, "usd")


def read(name: str, typed: str) -> Adjustment:
    """`name` is one of NAMES."""
    found, word = Adjustment(), typed.strip().lower()
    if name in CHOICES and word not in CHOICES[name]:
        raise Failure(f"{name} is one of: {', '.join(CHOICES[name])}.")
    match name:
        case "seat" | "mcp":
            _read_seat(found, name, typed.replace(",", " ").replace("=", " ", 1).split())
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
