"""A task's worktrees: its own, one for each writer beside others, and one to try a merge in."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from farhand_proto.work_pb2 import Check, Task
from farhand_server.tasks.opened import OpenTask
from farhand_server.tasks.run import Halt
from farhand_server.workspaces.repository import Repository, Worktree

OWN = ""


@dataclass(frozen=True)
class Worktrees:
    opened: OpenTask
    repository: Repository
    # Where all worktrees are.
    folder: Path

    def path(self, name: str = OWN) -> Path:
        own = self.opened.detail.ref.split("/")[-2]
        return self.folder / (f"{own}.{name}" if name else own)

    def ref(self, name: str) -> str:
        return f"{self.opened.detail.ref.rpartition('/')[0]}/{name}"

    def of(self, name: str = OWN) -> Worktree:
        ref = self.ref(f"side-{name}") if name else self.opened.detail.ref
        return Worktree(self.repository, self.path(name), ref)

    def standing(self) -> list[Worktree]:
        """Those that are there, and hold work."""
        record = self.opened.record
        return [
            self.of(n) for n, ready in record.worktrees.items() if ready and self.path(n).is_dir()
        ]

    async def remove(self) -> None:
        for name in [*self.opened.record.worktrees]:
            # Git may still know of one whose folder is gone.
            if self.path(name).is_dir() or Path(self.opened.task.repo, ".git").exists():
                await self.of(name).remove()


@dataclass(frozen=True)
class Site:
    """Gets worktrees ready to work in."""

    worktrees: Worktrees
    include: Sequence[str]
    setup: Sequence[str]
    execute: Callable[[str, Path], Awaitable[Check]]
    _ready: set[str] = field(default_factory=set)

    async def open(self, name: str = OWN, commit: str = "") -> Worktree:
        worktree, opened = self.worktrees.of(name), self.worktrees.opened
        record, commit = opened.record, commit or opened.detail.origin.commit
        if name in self._ready:
            return worktree
        is_new = name not in record.worktrees
        was_made = await worktree.make(commit, self.include)
        if was_made and not is_new and record.worktrees[name]:
            record.set_aside[name] = await worktree.tree()
        if was_made or is_new:
            record.worktrees[name] = False
        if not name:
            opened.task.worktree = str(self.worktrees.path())
        if not record.worktrees[name]:
            await self._set_up(name, commit, is_fresh=is_new and was_made)
        self._ready.add(name)
        return worktree

    async def _set_up(self, name: str, commit: str, *, is_fresh: bool) -> None:
        """Set-up has the network, so it runs only on the user's own files, never on a model's."""
        worktree, opened = self.worktrees.of(name), self.worktrees.opened
        record = opened.record
        if not is_fresh:
            await opened.commit()
            await worktree.reset(commit)
        for command in self.setup:
            if not (check := await self.execute(command, self.worktrees.path(name))).passed:
                raise Halt(
                    Task.STATUS_FAILED,
                    f'Set-up failed with {check.summary}: {command}. "farhand task show '
                    f'{opened.key}" has its output. Mend project.setup, and resume.',
                )
        if self.setup:
            await worktree.mark_ready()
        if work := record.set_aside.get(name):
            await worktree.reset(work)
            del record.set_aside[name]
        elif record.seed.tree and not name:
            record.conflicts.extend(await worktree.merge(record.seed.base, record.seed.tree))
        record.worktrees[name] = True
