"""Takes a snapshot: one lstat for each file, and a read of only those that have changed."""

import contextlib
import errno
import os
import shutil
import stat
import threading
import time

from farhand_server.workspaces.snapshots import trees
from farhand_server.workspaces.snapshots.disk import LARGEST_FILE, Disk
from farhand_server.workspaces.snapshots.errors import TooLarge
from farhand_server.workspaces.snapshots.git import Git
from farhand_server.workspaces.snapshots.ignores import contents
from farhand_server.workspaces.snapshots.listing import Folder, Listing, signature, stamp
from farhand_server.workspaces.snapshots.objects import Objects
from farhand_server.workspaces.snapshots.trees import LEFT_OUT, Entry

MOST_BYTES = 2 * 2**30
SPARE_BYTES = 256 * 2**20

_WORTH_A_PACK = 200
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
        for path in contents(os.fsencode(self._pins)).split(b"\0")[:-1]:
            self._pinned.update((path, *trees.parents(path)))

    def pin(self, path: bytes) -> None:
        """Cover `path` from now on, even if it is ignored."""
        if path not in self._pinned:
            with self._pins.open("ab") as file:
                file.write(path + b"\0")
            self._pinned.update((path, *trees.parents(path)))
            if self._listing:
                self._listing.admit(path)

    def snapshot(self) -> bytes:
        if time.monotonic() < self._retry_at:
            raise TooLarge(self._refusal)
        # A scan that fails leaves the listing half updated, so only success puts it back.
        listing, self._listing = self._listing, None
        listing = listing or Listing(self._git, self._disk, self._pinned, self._stop)
        try:
            tree = self._scan(listing)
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

    def _scan(self, listing: Listing) -> bytes:
        began = time.time_ns()
        folders = listing.refresh()
        changed: dict[Folder, list[bytes]] = {}
        size = 0
        for folder in folders:
            if not self._is_as_stored(folder):
                changed[folder], more = self._restamp(folder, began)
                size += more
        if size > MOST_BYTES:
            raise TooLarge(f"it has over {MOST_BYTES // 2**30} GB of files to store")
        if size and shutil.disk_usage(self._git.folder).free < size + SPARE_BYTES:
            raise OSError(errno.ENOSPC, f"the disk that holds {self._git.folder} is nearly full")
        many = sum(map(len, changed.values())) > _WORTH_A_PACK
        rewritten: set[bytes] = set()
        with self._objects.packing() if many else contextlib.nullcontext():
            for folder in reversed(folders):
                if folder.dirty or folder in changed or folder.path in rewritten:
                    listing.check_stop()
                    was = folder.tree
                    self._store(folder, changed.get(folder, []))
                    if folder.tree != was:
                        rewritten.add(folder.path[: folder.path.rfind(b"/", 0, -1) + 1])
        assert folders[0].tree
        return folders[0].tree

    def _is_as_stored(self, folder: Folder) -> bool:
        """Nearly all the time of a snapshot is spent in this loop."""
        lstat = os.lstat
        try:
            descriptor = os.open(self._disk.root + folder.path, os.O_RDONLY | os.O_DIRECTORY)
            try:
                for name, stored in folder.files.items():
                    if hash(signature(lstat(name, dir_fd=descriptor))) != stored:
                        return False
            finally:
                os.close(descriptor)
        except OSError:
            return False
        return folder.tree is not None

    def _restamp(self, folder: Folder, began: int) -> tuple[list[bytes], int]:
        """The files to read, and their size. Each is stamped before it is read, never after."""
        names, size = [], 0
        for name, stored in folder.files.items():
            try:
                found = os.lstat(self._disk.root + folder.path + name)
            except OSError:
                folder.files[name] = None
                names.append(name)
                continue
            if hash(signature(found)) != stored:
                folder.files[name] = stamp(found, began)
                names.append(name)
                size += found.st_size if found.st_size <= LARGEST_FILE else 0
        return names, size

    def _store(self, folder: Folder, changed: list[bytes]) -> None:
        folder.dirty = False
        stored = trees.read(self._objects, folder.tree)
        entries = {name: stored.get(name) for name in folder.files}
        with contextlib.ExitStack() as stack:
            try:
                descriptor = stack.enter_context(self._disk.folder(folder.path))
            except OSError as error:
                if error.errno not in _SHUT or not folder.path:
                    raise
                folder.tree, folder.files = None, dict.fromkeys(folder.files)
                return
            for name in changed:
                entries[name] = self._disk.read_in(descriptor, name, entries[name])
        entries |= {name: LEFT_OUT for name in folder.left_out if name != b".git"}
        for name, inner in folder.folders.items():
            entries[name] = Entry(stat.S_IFDIR, inner.tree) if inner.tree else LEFT_OUT
        present = {name: entry for name, entry in entries.items() if entry}
        folder.tree = trees.write(self._objects, present, folder.tree)
