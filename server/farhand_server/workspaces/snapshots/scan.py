"""Takes a snapshot: one lstat for each file, and a read of only those that have changed."""

import contextlib
import errno
import os
import shutil
import stat
import threading
import time
from collections.abc import Callable

from farhand_server.workspaces.snapshots import trees
from farhand_server.workspaces.snapshots.disk import LARGEST_FILE, Disk
from farhand_server.workspaces.snapshots.errors import TooLarge
from farhand_server.workspaces.snapshots.git import Git
from farhand_server.workspaces.snapshots.listing import Folder, Listing, signature, stamp
from farhand_server.workspaces.snapshots.objects import Objects
from farhand_server.workspaces.snapshots.trees import LEFT_OUT, Entry

MOST_BYTES = 2 * 2**30
SPARE_BYTES = 256 * 2**20

_WORTH_A_PACK = 200
_WORTH_A_WARNING = 10_000
# Finding a workspace too large takes a second or two, which no command should pay each time.
_RETRY_SECONDS = 300
_SHUT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EACCES, errno.EPERM)


class Scanner:
    def __init__(self, git: Git, objects: Objects, disk: Disk, stop: threading.Event) -> None:
        self._git = git
        self._objects = objects
        self._disk = disk
        self._stop = stop
        self._listing: Listing | None = None
        self._refusal = ""
        self._retry_at = 0.0
        self._pins = git.folder / "pinned"
        self._pinned: set[bytes] = set()
        self._pins.touch()
        for path in self._pins.read_bytes().split(b"\0")[:-1]:
            self._pinned.update((path, *trees.parents(path)))

    def pin(self, path: bytes) -> None:
        """Cover `path` from now on, even if it is ignored."""
        if path not in self._pinned:
            with self._pins.open("ab") as file:
                file.write(path + b"\0")
            self._pinned.update((path, *trees.parents(path)))
            if self._listing:
                self._listing.admit(path)

    def snapshot(self, warn: Callable[[int], object] | None = None) -> bytes:
        """`warn` is told how many files it is about to read, if that takes a while."""
        if time.monotonic() < self._retry_at:
            raise TooLarge(self._refusal)
        # A scan that fails leaves the listing half updated, so only success puts it back.
        listing, self._listing = self._listing, None
        listing = listing or Listing(self._git, self._disk, self._pinned, self._stop)
        try:
            tree = self._scan(listing, warn)
        except TooLarge as error:
            self._refusal = (
                f"What commands change in {trees.show(self._disk.root)} on {os.uname().nodename} "
                f"cannot be rewound, as {error}. Name the bulk in a .gitignore, or work in a "
                "smaller folder."
            )
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            raise TooLarge(self._refusal) from None
        self._listing = listing
        return tree

    def _scan(self, listing: Listing, warn: Callable[[int], object] | None) -> bytes:
        began = time.time_ns()
        folders = listing.refresh()
        count = size = 0
        for folder in folders:
            if changed := self._restamp(folder, began):
                folder.outdated += tuple(changed)
                count += len(changed)
                size += sum(each for each in changed.values() if each <= LARGEST_FILE)
        if size > MOST_BYTES:
            raise TooLarge(f"it has over {MOST_BYTES // 2**30} GB of files to store")
        if size and shutil.disk_usage(self._git.folder).free < size + SPARE_BYTES:
            raise OSError(errno.ENOSPC, f"the disk that holds {self._git.folder} is nearly full")
        if warn and count > _WORTH_A_WARNING:
            warn(count)
        rewritten: dict[bytes, list[bytes]] = {}
        with self._objects.packing() if count > _WORTH_A_PACK else contextlib.nullcontext():
            for folder in reversed(folders):
                if folder.outdated or not folder.tree or folder.path in rewritten:
                    listing.check_stop()
                    was = folder.tree
                    self._store(folder, {*folder.outdated, *rewritten.get(folder.path, ())})
                    if folder.tree != was:
                        above, slash, name = folder.path[:-1].rpartition(b"/")
                        rewritten.setdefault(above + slash, []).append(name)
        assert folders[0].tree
        return folders[0].tree

    def _restamp(self, folder: Folder, began: int) -> dict[bytes, int]:
        """The size of each file to read. A file is stamped before it is read, never after."""
        try:
            descriptor = os.open(self._disk.root + folder.path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            if error.errno not in _SHUT:
                raise
            folder.files = dict.fromkeys(folder.files)
            return dict.fromkeys(folder.files, 0)
        changed, lstat = {}, os.lstat
        try:
            # Nearly all the time of a snapshot is spent in this loop.
            for name, stored in folder.files.items():
                try:
                    found = lstat(name, dir_fd=descriptor)
                except OSError:
                    folder.files[name], changed[name] = None, 0
                    continue
                if hash(signature(found)) != stored:
                    folder.files[name], changed[name] = stamp(found, began), found.st_size
        finally:
            os.close(descriptor)
        return changed

    def _store(self, folder: Folder, names: set[bytes]) -> None:
        folder.outdated = ()
        tree = trees.Tree(self._objects, folder.tree)
        entries: dict[bytes, Entry | None] = {}
        with contextlib.ExitStack() as stack:
            try:
                descriptor = stack.enter_context(self._disk.folder(folder.path))
            except OSError as error:
                if error.errno not in _SHUT or not folder.path:
                    raise
                folder.tree = None
                return
            for name in names if folder.tree else folder.names():
                if name in folder.files:
                    entries[name] = self._disk.read_in(descriptor, name, tree.get(name))
                elif inner := folder.folders.get(name):
                    entries[name] = Entry(stat.S_IFDIR, inner.tree) if inner.tree else LEFT_OUT
                else:
                    entries[name] = LEFT_OUT if name in folder.left_out else None
        # Git takes a tree with this name for a damaged one.
        entries.pop(b".git", None)
        folder.tree = tree.amend(entries)
