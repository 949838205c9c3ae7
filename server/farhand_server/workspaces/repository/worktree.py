"""A folder of its own in which a task or a chat changes a repository."""

import re
import stat
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from farhand_proto.approaches_pb2 import Origin
from farhand_server.errors import Refusal
from farhand_server.workspaces.repository import landing
from farhand_server.workspaces.repository.folder import Folder, read_record
from farhand_server.workspaces.repository.git import Git, lock
from farhand_server.workspaces.repository.names import spelt, unspelt
from farhand_server.workspaces.repository.objects import changes, edited, merged
from farhand_server.workspaces.repository.repository import Repository
from farhand_server.workspaces.repository.scanning import kinds_of

T = TypeVar("T")

_MARKER = re.compile(rb"<{7,} \S|>{7,} \S")


class Worktree:
    def __init__(self, repository: Repository, path: Path, ref: str) -> None:
        self.repository, self.path, self.ref = repository, path, ref

    async def do(self, work: Callable[[Folder], T]) -> T:
        def alone(git: Git) -> T:
            with lock("worktree", self.path):
                return work(Folder(git, self.path, self.ref, _notes(self.path)))

        return await self.repository.do(alone)

    async def make(self, commit: str, include: Sequence[str]) -> bool:
        """Detached at `commit`, with the work that `ref` holds. False if it was whole already."""
        return await self.do(lambda folder: folder.make(commit, include))

    async def mark_ready(self) -> None:
        """What has changed since the last `tree` is set-up's, and no work while it stays so."""
        await self.do(Folder.mark_ready)

    async def tree(self) -> str:
        """All its work. Once it is removed, what was saved of it."""
        return await self.do(Folder.tree)

    async def save(self) -> str:
        return await self.do(Folder.save)

    async def changed_submodules(self) -> list[str]:
        """No tree has those changes."""
        return [*map(spelt, await self.do(Folder.changed_submodules))]

    async def drop_new(self, tree: str) -> None:
        """Delete the files that are neither in `tree` nor ignored."""

        def drop(folder: Folder) -> None:
            git, current = folder.checkout, folder.tree()
            new = {path: "" for path, (old, _) in changes(git, tree, current).items() if not old}
            folder.switch(current, edited(git, current, new))

        await self.do(drop)

    async def drop_bytecode(self) -> None:
        """Python would miss an edit that kept a file's size, within a second of the one before."""
        await self.do(Folder.drop_bytecode)

    async def reset(self, tree: str) -> None:
        await self.do(lambda folder: folder.switch(folder.tree(), tree))

    async def merge(self, base: str, tree: str) -> list[str]:
        """Bring in the change between two trees. Returns the conflicts, marked in the files."""

        def merge(folder: Folder) -> list[str]:
            current = folder.save()
            result, conflicts = merged(folder.checkout, base, current, tree)
            folder.switch(current, result)
            return [*map(spelt, conflicts)]

        return await self.do(merge)

    async def update(self, origin: Origin, branch: str) -> tuple[Origin, list[str]]:
        """Put its work on the branch as it is now. Returns the new origin, and the conflicts."""
        return await self.do(lambda folder: _update(folder, origin, branch))

    async def unresolved(self, paths: Sequence[str]) -> list[str]:
        """Those that still have conflict markers."""
        return await self.do(lambda folder: [p for p in paths if _is_marked(folder.git, p)])

    async def remove(self) -> None:
        """Its work is saved first."""
        await self.do(Folder.remove)


class Belonging(NamedTuple):
    # The checkout that it was made from.
    top: Path
    # Its part of the repository's git folder.
    own: Path


def source_of(worktree: Path) -> Belonging:
    """From the engine's own notes, as a worker may have changed the worktree's `.git`."""
    if not (record := read_record(_notes(worktree))).top:
        raise Refusal(f"The worktree {worktree} is gone.")
    return Belonging(Path(record.top), Path(record.own))


def _notes(worktree: Path) -> Path:
    return worktree.parent / ".notes" / worktree.name


def _update(folder: Folder, origin: Origin, branch: str) -> tuple[Origin, list[str]]:
    git, record, current = folder.checkout, folder.record, folder.save()
    # If the engine died before it stored the new origin, the files have moved on already.
    if record.update[:1] != [origin.commit] or record.update[1] == current:
        new = landing.rebased(git, origin, branch)
        result, conflicts = merged(git, origin.tree, new.tree, current)
        record.update = [origin.commit, current, new.SerializeToString().hex(), *conflicts]
        folder.write_record()
        folder.switch(current, result)
    _, _, stored, *conflicts = record.update
    new = Origin.FromString(bytes.fromhex(stored))
    if new.commit == origin.commit:
        record.update = []
    folder.rebase(new.commit)
    folder.save()
    return new, [*map(spelt, conflicts)]


def _is_marked(git: Git, text: str) -> bool:
    for path, kind in kinds_of(git, {text, unspelt(text)}).items():
        if kind == stat.S_IFREG:
            with open(git.folder / path, "rb") as file:
                return any(map(_MARKER.match, file))
    return False
