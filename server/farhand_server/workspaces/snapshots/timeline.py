"""One conversation's recorded changes, and the forks that name points among them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from farhand_server.workspaces.snapshots.archive import Archive, Step
from farhand_server.workspaces.snapshots.objects import digest
from farhand_server.workspaces.snapshots.plans import Plan
from farhand_server.workspaces.snapshots.store import WorkspaceStore


@dataclass(frozen=True)
class Fork:
    """The conversation's work up to step `last`."""

    last: int
    # The earliest of its steps that a restore has taken back since: where the two ways part.
    parted: int | None = None


@dataclass(frozen=True)
class Timeline:
    store: WorkspaceStore
    conversation: str
    # The event number, label and step of each change, oldest first.
    steps: Callable[[], Sequence[tuple[int, str, Step]]]

    async def forks(self) -> dict[str, Fork]:
        return await self.store.run(lambda _: self._load())

    async def fork(self, name: str) -> bool:
        """Name the work as it stands. False if the name is taken by other work."""
        fork = Fork(max((number for number, _, _ in self.steps()), default=0))

        def work(archive: Archive) -> bool:
            forks = self._load()
            if forks.setdefault(name, fork) != fork:
                return False
            self._save(archive, forks)
            return True

        return await self.store.run(work)

    async def plan_restore(self, first: int) -> Plan:
        """How to take back step `first` and all after it."""
        return await self.store.plan_undo([step for n, _, step in self.steps() if n >= first])

    async def restore(self, first: int, plan: Plan) -> None:
        """Apply the plan, within the recording that is made of the tool's call."""

        def work(archive: Archive) -> None:
            archive.apply(plan, recorded=True)
            forks = self._load()
            for name, fork in forks.items():
                if first <= (fork.parted or fork.last):
                    forks[name] = replace(fork, parted=first)
            self._save(archive, forks)

        await self.store.run(work)

    async def plan_merge(self, fork: Fork) -> Plan:
        """How to bring back the fork's steps: all of them, if no restore took any back."""
        first = fork.parted or 0
        return await self.store.plan_redo(
            [s for n, _, s in self.steps() if first <= n <= fork.last]
        )

    @property
    def _file(self) -> Path:
        return self.store.folder / f"forks-{digest(self.conversation.encode()).hex()}.json"

    def _load(self) -> dict[str, Fork]:
        if not self._file.exists():
            return {}
        return {name: Fork(*row) for name, row in json.loads(self._file.read_bytes()).items()}

    def _save(self, archive: Archive, forks: dict[str, Fork]) -> None:
        rows = {name: astuple(fork) for name, fork in forks.items()}
        archive.git.save(self._file, json.dumps(rows).encode())
