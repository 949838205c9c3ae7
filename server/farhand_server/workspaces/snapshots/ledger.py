"""Decides whose change each one is, when recordings of one workspace overlap in time."""

import itertools
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field

from farhand_server.workspaces.snapshots import trees
from farhand_server.workspaces.snapshots.merging import Merger, Overlap
from farhand_server.workspaces.snapshots.objects import Objects
from farhand_server.workspaces.snapshots.trees import Change

_order = itertools.count()


@dataclass(frozen=True, eq=False)
class Window:
    """An open recording. With `only`, the tree holds that one file."""

    tree: bytes
    only: bytes | None
    opened: int = field(default_factory=lambda: next(_order))
    # What others have recorded since it opened, oldest first.
    others: list[Change] = field(default_factory=list)


class Ledger:
    def __init__(self) -> None:
        # Weak, because a recording that is cancelled as it begins is never ended.
        self.open: weakref.WeakSet[Window] = weakref.WeakSet()

    def claim(self, objects: Objects, changes: Sequence[Change], opened: int | None) -> None:
        """Keep `changes`, made since `opened` or just now, out of every command's recording."""
        for window in self.open:
            if window.only is not None:
                continue
            if opened is None or opened > window.opened:
                window.others.extend(changes)
            else:
                # Some of it may be in the window's own first tree already.
                window.others.extend(
                    Change(path, trees.find(objects, window.tree, path), new)
                    for path, _, new in changes
                )

    def own(self, objects: Objects, merger: Merger, window: Window, tree: bytes) -> list[Change]:
        """What changed from the window's tree to `tree`, less what others account for."""
        changes = {change.path: change for change in trees.diff(objects, window.tree, tree)}
        others = list(window.others)
        # A file tool may have written its file and not yet ended its recording.
        for writer in self.open:
            if writer.only in changes:
                assert writer.only
                first = max(writer, window, key=lambda each: each.opened)
                old = trees.find(objects, first.tree, writer.only)
                others.append(Change(writer.only, old, changes[writer.only].new))
        settled = set()
        for path, old, new in reversed(others):
            if path not in changes or path in settled:
                continue
            mine = changes[path]
            try:
                changes[path] = mine._replace(new=merger.carry(Change(path, new, old), mine.new))
            except Overlap:
                # This command wrote over the other's change, so its own starts from there.
                changes[path] = mine._replace(old=new)
                settled.add(path)
        return [change for change in changes.values() if change.old != change.new]
