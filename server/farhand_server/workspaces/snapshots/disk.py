"""Reads and writes a workspace's files without ever passing through a symbolic link."""

import contextlib
import errno
import os
import stat
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from farhand_server.workspaces.snapshots.objects import Objects, digest
from farhand_server.workspaces.snapshots.trees import LEFT_OUT, UNSTORED, Entry, parents

LARGEST_FILE = 16 * 2**20

_NO_FOLDER = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Disk:
    def __init__(self, workspace: Path, closed: tuple[Path, ...], objects: Objects) -> None:
        self.root = os.fsencode(workspace).rstrip(b"/") + b"/"
        self._closed = tuple(os.fsencode(folder).lower() + b"/" for folder in closed)
        self._objects = objects

    def is_barred(self, path: bytes) -> bool:
        # Letter case is ignored because macOS opens a file under any spelling.
        marked = b"/%b/" % path.lower()
        if b"/.git/" in marked or b"/../" in marked:
            return True
        return (self.root.lower() + marked[1:]).startswith(self._closed)

    @contextlib.contextmanager
    def folder(self, path: bytes, *, make: bool = False) -> Iterator[int]:
        if make:
            with contextlib.suppress(FileExistsError):
                os.mkdir(self.root)
        descriptor = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in filter(None, path.split(b"/")):
                if make:
                    with contextlib.suppress(FileExistsError):
                        os.mkdir(name, dir_fd=descriptor)
                above = descriptor
                flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
                descriptor = os.open(name, flags, dir_fd=above)
                os.close(above)
            yield descriptor
        finally:
            os.close(descriptor)

    def read(self, path: bytes) -> Entry | None:
        """Store the file as it is now. None if there is none, or a folder."""
        if self.is_barred(path):
            return LEFT_OUT
        above, _, name = path.rpartition(b"/")
        try:
            with self.folder(above) as folder:
                return self.read_in(folder, name)
        except OSError as error:
            if error.errno in _NO_FOLDER:
                return None
            if error.errno in (errno.EACCES, errno.ENAMETOOLONG):
                return LEFT_OUT
            raise

    def read_all(self, paths: Collection[bytes]) -> dict[bytes, Entry | None]:
        # Where letter case is ignored, both names of a renamed file open it, but one is its own.
        spellings = Counter(map(_folded, paths))
        files = {path: self.read(path) for path in paths}
        for path, entry in files.items():
            if entry and spellings[_folded(path)] > 1 and not self._is_spelled(path):
                files[path] = None
        return files

    def read_in(self, folder: int, name: bytes, known: Entry | None = None) -> Entry | None:
        try:
            found = os.lstat(name, dir_fd=folder)
            if stat.S_ISDIR(found.st_mode):
                return None
            if stat.S_ISLNK(found.st_mode):
                mode, content = stat.S_IFLNK, os.readlink(name, dir_fd=folder)
            elif not stat.S_ISREG(found.st_mode):
                return LEFT_OUT
            elif found.st_size > LARGEST_FILE:
                return Entry(UNSTORED, digest(b"%d %d" % (found.st_size, found.st_mtime_ns)))
            else:
                mode = stat.S_IFREG | found.st_mode & 0o777
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                with open(os.open(name, flags, dir_fd=folder), "rb") as file:
                    content = file.read(found.st_size) or b""
        except FileNotFoundError:
            return None
        except PermissionError:
            return LEFT_OUT
        return Entry(mode, self._objects.put(b"blob", content, known.oid if known else None))

    def write(self, path: bytes, entry: Entry) -> None:
        content = self._objects.get(b"blob", entry.oid)
        above, _, name = path.rpartition(b"/")
        draft = _draft_of(name)
        self.drop_draft(path)
        with self.folder(above, make=True) as folder:
            try:
                if entry.mode == stat.S_IFLNK:
                    os.symlink(content, draft, dir_fd=folder)
                else:
                    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                    with open(os.open(draft, flags, 0o600, dir_fd=folder), "wb") as file:
                        file.write(content)
                        os.fchmod(file.fileno(), entry.mode & 0o777)
                _remove_hollow(folder, name)
                os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)

    def drop_draft(self, path: bytes) -> None:
        """Remove what a `write` that was cut off has left."""
        above, _, name = path.rpartition(b"/")
        with contextlib.suppress(OSError), self.folder(above) as folder:
            os.unlink(_draft_of(name), dir_fd=folder)

    def remove(self, path: bytes) -> None:
        above, _, name = path.rpartition(b"/")
        with self.folder(above) as folder:
            os.unlink(name, dir_fd=folder)

    def prune(self, path: bytes) -> None:
        """Remove the folders above `path` that are empty."""
        with contextlib.suppress(OSError):
            for parent in parents(path):
                above, _, name = parent.rpartition(b"/")
                with self.folder(above) as folder:
                    os.rmdir(name, dir_fd=folder)

    def obstacles(self, path: bytes) -> Iterator[bytes]:
        """The files that must go before one can be written at `path`."""
        for place in reversed([path, *parents(path)]):
            try:
                mode = os.lstat(self.root + place).st_mode
            except FileNotFoundError:
                return
            if not stat.S_ISDIR(mode):
                if place != path:
                    yield place
                return
        for name in os.listdir(self.root + path):
            inner = path + b"/" + name
            if stat.S_ISDIR(os.lstat(self.root + inner).st_mode):
                yield from self.obstacles(inner)
            else:
                yield inner

    def _is_spelled(self, path: bytes) -> bool:
        places = (os.path.split(self.root + place) for place in (path, *parents(path)))
        return all(name in os.listdir(above) for above, name in places)


def _draft_of(name: bytes) -> bytes:
    return b".farhand-%b" % digest(name).hex()[:12].encode()


def _folded(path: bytes) -> str:
    return os.fsdecode(path).casefold()


def _remove_hollow(folder: int, name: bytes) -> None:
    """If `name` is a folder, remove it. Fails if it holds anything but folders."""
    with contextlib.suppress(FileNotFoundError):
        if stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
            for _, inner, _, descriptor in os.fwalk(name, topdown=False, dir_fd=folder):
                for each in inner:
                    os.rmdir(each, dir_fd=descriptor)
            os.rmdir(name, dir_fd=folder)
