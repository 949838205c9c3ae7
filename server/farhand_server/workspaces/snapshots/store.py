"""The engine's snapshots as the event loop sees them: a store and a thread for each workspace."""

import asyncio
import os
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, unquote_to_bytes

from farhand_proto.home import Home
from farhand_server.workspaces.snapshots.archive import Archive, Step
from farhand_server.workspaces.snapshots.errors import Unavailable
from farhand_server.workspaces.snapshots.ledger import Ledger, Window
from farhand_server.workspaces.snapshots.objects import digest
from farhand_server.workspaces.snapshots.plans import Plan
from farhand_server.workspaces.snapshots.trees import show

T = TypeVar("T")

# After this long unused, a workspace gives up its thread and what it remembers of each file.
_IDLE_SECONDS = 4 * 3600


class WorkspaceStore:
    """Every method raises Unavailable, and nothing else, when it cannot do its job."""

    def __init__(self, home: Home, workspace: Path, closed: tuple[Path, ...]) -> None:
        self.workspace = workspace
        self._home = home
        self.folder = home.state / "snapshots" / digest(os.fsencode(workspace)).hex()[:20]
        self._closed = closed
        self._ledger = Ledger()
        self._stop = threading.Event()
        self._archive: Archive | None = None
        self._thread: ThreadPoolExecutor | None = None
        self._idle: asyncio.TimerHandle | None = None

    async def begin(
        self, only: Path | None = None, warn: Callable[[int], object] = lambda files: None
    ) -> "Recording":
        """Start to record the workspace, or `only` the one file in it that a file tool writes.

        `warn` is called on the loop if many files have to be read first.
        """
        path = None if only is None else os.fsencode(only.relative_to(self.workspace))
        loop = asyncio.get_running_loop()

        def warning(files: int) -> None:
            loop.call_soon_threadsafe(warn, files)

        return Recording(self, await self.run(lambda archive: archive.open(path, warning)))

    async def since(self, before: str) -> Step | None:
        """End a recording that a crash cut off, given its `before`."""
        tree, _, only = before.partition(":")
        path = unquote_to_bytes(only) or None
        return await self.run(lambda archive: archive.close(Window(bytes.fromhex(tree), path)))

    async def plan_undo(self, steps: Sequence[Step], *, overwrite: bool = False) -> Plan:
        """How to take back `steps`, given oldest first. Writes nothing in the workspace."""
        opposites = [Step(step.after, step.before) for step in reversed(steps)]
        return await self.run(lambda archive: archive.plan(opposites, overwrite))

    async def plan_redo(self, steps: Sequence[Step]) -> Plan:
        return await self.run(lambda archive: archive.plan(steps, overwrite=False))

    async def paths(self, steps: Sequence[Step]) -> list[list[str]]:
        """The files of each step, for display."""
        return await self.run(
            lambda archive: [[show(change.path) for change in archive.changes(s)] for s in steps]
        )

    async def step_of(self, plan: Plan) -> Step | None:
        """What `apply` would return."""
        return await self.run(lambda archive: archive.step_of(plan.changes))

    async def apply(self, plan: Plan, *, recorded: bool = False) -> Step | None:
        """Raises Stale if a file is no longer as planned.

        Open recordings leave the step out, unless `recorded` says that one of them is for it.
        """
        return await self.run(lambda archive: archive.apply(plan, recorded))

    async def run(self, work: Callable[[Archive], T]) -> T:
        """Do `work` after all that was asked for earlier. Once begun, it runs to its end."""
        if self._stop.is_set():
            raise Unavailable("The engine is stopping.")
        loop = asyncio.get_running_loop()
        if self._idle:
            self._idle.cancel()
        self._idle = loop.call_later(_IDLE_SECONDS, self._sleep)
        self._thread = self._thread or ThreadPoolExecutor(1, "snapshots")
        return await loop.run_in_executor(self._thread, self._work, work)

    async def close(self) -> None:
        self._stop.set()
        if self._idle:
            self._idle.cancel()
        if self._thread:
            await asyncio.to_thread(self._thread.shutdown)

    def _sleep(self) -> None:
        if self._thread:
            self._thread.shutdown(wait=False)
        self._thread = self._archive = None

    def _work(self, work: Callable[[Archive], T]) -> T:
        try:
            # The user may delete a store to win back its space.
            if not self._archive or not os.access(self.folder, os.F_OK):
                self._home.make(self.folder)
                self._archive = Archive(
                    self.folder, self.workspace, self._closed, self._ledger, self._stop
                )
            archive = self._archive
            try:
                return work(archive)
            finally:
                archive.objects.rest()
        except (OSError, ValueError, RecursionError, subprocess.SubprocessError) as error:
            raise Unavailable(
                f"The snapshots of {show(os.fsencode(self.workspace))} on {os.uname().nodename} "
                f"failed: {show(os.fsencode(str(error)))}."
            ) from error


class Recording:
    def __init__(self, store: WorkspaceStore, window: Window) -> None:
        self._store = store
        self._window = window
        # What `since` needs: the tree and, for a file tool, its file.
        self.before = window.tree.hex() + (f":{quote(window.only)}" if window.only else "")

    async def end(self) -> Step | None:
        """What changed since the recording began, or None if nothing did."""
        return await self._store.run(lambda archive: archive.close(self._window))


class Snapshots:
    """One for each engine. Nothing in a `closed` folder is recorded or written."""

    def __init__(self, home: Home, closed: tuple[Path, ...]) -> None:
        self._home = home
        self._closed = (*closed, home.state)
        self._stores: dict[Path, WorkspaceStore] = {}

    def of(self, workspace: Path) -> WorkspaceStore:
        """`workspace` is absolute and resolved."""
        if workspace not in self._stores:
            self._stores[workspace] = WorkspaceStore(self._home, workspace, self._closed)
        return self._stores[workspace]

    async def close(self) -> None:
        await asyncio.gather(*(store.close() for store in self._stores.values()))
