"""Works out what replaying changes would do to the files as they are now, and then does it."""

import contextlib
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from farhand_server.workspaces.snapshots.disk import Disk
from farhand_server.workspaces.snapshots.errors import Stale
from farhand_server.workspaces.snapshots.merging import Merger, Overlap
from farhand_server.workspaces.snapshots.trees import UNSTORED, Change, show


@dataclass(frozen=True)
class Plan:
    """Files in `conflicts` and `unstored` are left as they are."""

    changes: tuple[Change, ...]
    # Someone else's change overlaps. With `overwrite`, only where other files are in the way.
    conflicts: tuple[str, ...]
    # A version that is needed is in no snapshot, as the file is too large or cannot be read.
    unstored: tuple[str, ...]

    @property
    def paths(self) -> tuple[str, ...]:
        """The files that would be written or removed, for display."""
        return tuple(show(change.path) for change in self.changes)

    @property
    def names(self) -> tuple[str, ...]:
        """The same files, as the system knows them."""
        return tuple(os.fsdecode(change.path) for change in self.changes)


def plan(disk: Disk, merger: Merger, changes: Iterable[Change], overwrite: bool) -> Plan:
    chains = by_file(changes)
    present = disk.read_all(chains)
    planned, conflicts, unstored = [], [], []
    for path, chain in sorted(chains.items()):
        entry = present[path]
        if any(side and side.mode == UNSTORED for side in (entry, *(c.new for c in chain))):
            if entry != chain[-1].new:
                unstored.append(path)
            continue
        try:
            for change in chain:
                entry = merger.carry(change, entry, force=overwrite)
        except Overlap:
            conflicts.append(path)
            continue
        if entry != present[path]:
            planned.append(Change(path, present[path], entry))
    going = {change.path for change in planned if not change.new}
    blocked = {c.path for c in planned if c.new and not going.issuperset(disk.obstacles(c.path))}
    return Plan(
        tuple(change for change in planned if change.path not in blocked),
        tuple(map(show, sorted([*conflicts, *blocked]))),
        tuple(map(show, unstored)),
    )


def carry_out(disk: Disk, changes: tuple[Change, ...]) -> None:
    """Make every change or, as far as the disk allows, none."""
    present = disk.read_all([change.path for change in changes])
    for change in changes:
        if present[change.path] != change.old:
            raise _stale(change)
    made = []
    try:
        # Removals come first, as they may clear the way for a file or a folder of the same name.
        for change in sorted(changes, key=lambda change: change.new is not None):
            _make(disk, change)
            made.append(change)
    except BaseException:
        for path, old, new in reversed(made):
            with contextlib.suppress(OSError, Stale):
                _make(disk, Change(path, new, old))
        raise
    for change in changes:
        if not change.new:
            disk.prune(change.path)


def _make(disk: Disk, change: Change) -> None:
    if disk.read(change.path) != change.old:
        raise _stale(change)
    if change.new:
        disk.write(change.path, change.new)
    else:
        disk.remove(change.path)


def by_file(changes: Iterable[Change]) -> dict[bytes, list[Change]]:
    """Each file's changes, joined where nobody came between them, so that opposites cancel."""
    chains: dict[bytes, list[Change]] = defaultdict(list)
    for path, old, new in changes:
        chain = chains[path]
        if chain and chain[-1].new == old:
            old = chain.pop().old
        if old != new:
            chain.append(Change(path, old, new))
    return {path: chain for path, chain in chains.items() if chain}


def _stale(change: Change) -> Stale:
    return Stale(f"{show(change.path)} has just changed, so no file was restored. Try again.")
