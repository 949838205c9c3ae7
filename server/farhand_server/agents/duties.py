"""Cuts a turn's tools to what its duty allows."""

from collections.abc import Iterable
from dataclasses import replace

from farhand_proto.work_pb2 import Duty
from farhand_server.tools.families import Family

# A seat's work is kept and committed by the engine, and it leaves nothing beyond its task.
_NOT_FOR_SEATS = {"git", "snapshots", "settings", "orders", "manual", "remember"}
_WRITING = {"git", "snapshots", "write", "edit"}
# Only a sandbox can keep a command from writing.
_RUNNING = {"bash", "jobs"}


def dutiful(
    families: Iterable[Family], duty: Duty, *, is_seat: bool, sandboxed: bool
) -> list[Family]:
    barred = set(_NOT_FOR_SEATS) if is_seat else set()
    if duty.read_only:
        barred |= _WRITING if sandboxed else _WRITING | _RUNNING
    if not barred:
        return list(families)
    kept = (
        replace(family, tools=tuple(tool for tool in family.tools if tool.name not in barred))
        for family in families
        if family.name not in barred
    )
    return [family for family in kept if family.tools]
