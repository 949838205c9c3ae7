"""The three-way merge of one file."""

import stat

from farhand_server.workspaces.snapshots.git import Git
from farhand_server.workspaces.snapshots.objects import Objects
from farhand_server.workspaces.snapshots.trees import Change, Entry


class Overlap(Exception):
    """Both sides changed the same thing."""


class Merger:
    def __init__(self, git: Git, objects: Objects) -> None:
        self._git = git
        self._objects = objects

    def carry(self, change: Change, onto: Entry | None, *, force: bool = False) -> Entry | None:
        """Make `change` to `onto`. Where they overlap, `force` lets the change win."""
        _, old, new = change
        if onto in (old, new):
            return new
        if old == new:
            return onto
        if old and new and onto and all(stat.S_ISREG(side.mode) for side in (old, new, onto)):
            flipped = old.mode ^ new.mode
            mode = onto.mode & ~flipped | new.mode & flipped
            if oid := self._merge(old.oid, new.oid, onto.oid, force):
                return Entry(mode, oid)
        if force:
            return new
        raise Overlap

    def _merge(self, old: bytes, new: bytes, onto: bytes, force: bool) -> bytes | None:
        if onto in (old, new):
            return new
        if old == new:
            return onto
        files = [self._git.scratch / name for name in ("onto", "old", "new")]
        for file, oid in zip(files, (onto, old, new), strict=True):
            file.write_bytes(self._objects.get(b"blob", oid))
        options = ["--stdout", "--theirs"] if force else ["--stdout"]
        # The status is the number of conflicts, or 255 for a binary file.
        done = self._git.run("merge-file", *options, *files, accept=range(256))
        return None if done.returncode else self._objects.put(b"blob", done.stdout)
