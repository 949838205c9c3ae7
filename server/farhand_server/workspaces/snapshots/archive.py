"""One workspace's snapshots, as blocking calls that one thread makes in turn."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from farhand_server.workspaces.snapshots import plans, trees
from farhand_server.workspaces.snapshots.disk import Disk
from farhand_server.workspaces.snapshots.git import Git
from farhand_server.workspaces.snapshots.ledger import Ledger, Window
from farhand_server.workspaces.snapshots.merging import Merger
from farhand_server.workspaces.snapshots.objects import Objects
from farhand_server.workspaces.snapshots.plans import Plan
from farhand_server.workspaces.snapshots.scan import Scanner
from farhand_server.workspaces.snapshots.trees import Change


@dataclass(frozen=True)
class Step:
    """Two trees that hold just the files that changed. `paths` spells those for display."""

    before: str
    after: str
    paths: tuple[str, ...] = ()


class Archive:
    def __init__(
        self,
        folder: Path,
        workspace: Path,
        closed: tuple[Path, ...],
        ledger: Ledger,
        stop: threading.Event,
    ) -> None:
        self.git = Git(folder)
        self.objects = Objects(self.git)
        self.disk = Disk(workspace, closed, self.objects)
        self._scanner = Scanner(self.git, self.objects, self.disk, stop)
        self.merger = Merger(self.git, self.objects)
        self._ledger = ledger
        self.git.save(folder / "description", self.disk.root + b"\n")

    def open(self, only: bytes | None, warn: Callable[[int], object] | None = None) -> Window:
        if only is not None:
            self._scanner.pin(only)
        window = Window(self._snapshot(only, warn), only)
        self._ledger.open.add(window)
        return window

    def close(self, window: Window) -> Step | None:
        self._ledger.open.discard(window)
        # A command may remove the workspace itself, and that is most worth taking back.
        is_gone = not os.path.lexists(self.disk.root)
        tree = trees.build(self.objects, {}) if is_gone else self._snapshot(window.only)
        if window.only is None:
            changes = self._ledger.own(self.objects, self.merger, window, tree)
        else:
            changes = list(trees.diff(self.objects, window.tree, tree))
        self._ledger.claim(self.objects, changes, window.opened)
        return self.step_of(changes)

    def changes(self, step: Step) -> Iterable[Change]:
        return trees.diff(self.objects, bytes.fromhex(step.before), bytes.fromhex(step.after))

    def plan(self, steps: Sequence[Step], overwrite: bool) -> Plan:
        changes = (change for step in steps for change in self.changes(step))
        return plans.plan(self.disk, self.merger, changes, overwrite)

    def apply(self, plan: Plan, recorded: bool) -> Step | None:
        step = self.step_of(plan.changes)
        plans.carry_out(self.disk, plan.changes)
        if not recorded:
            self._ledger.claim(self.objects, plan.changes, None)
        return step

    def made_of(self, step: Step) -> Step | None:
        """The part of a step that had reached the files when `apply` was cut off."""
        changes = list(self.changes(step))
        for change in changes:
            self.disk.drop_draft(change.path)
        present = self.disk.read_all([change.path for change in changes])
        return self.step_of([each for each in changes if present[each.path] != each.old])

    def _snapshot(self, only: bytes | None, warn: Callable[[int], object] | None = None) -> bytes:
        if only is None:
            return self._scanner.snapshot(warn)
        return trees.build(self.objects, {only: self.disk.read(only)})

    def step_of(self, changes: Sequence[Change]) -> Step | None:
        if not changes:
            return None
        before = trees.build(self.objects, {path: old for path, old, _ in changes})
        after = trees.build(self.objects, {path: new for path, _, new in changes})
        return Step(before.hex(), after.hex(), tuple(trees.show(path) for path, _, _ in changes))
