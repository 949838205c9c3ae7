"""Git objects by id. A few are read and written in place, which is far quicker than a process."""

import contextlib
import hashlib
import os
import subprocess
import zlib
from collections.abc import Iterator

from farhand_server.workspaces.snapshots.git import Git


class Objects:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._folder = str(git.folder / "objects")
        self._reader: subprocess.Popen[bytes] | None = None
        self._packer: subprocess.Popen[bytes] | None = None

    def put(self, kind: bytes, content: bytes, known: bytes | None = None) -> bytes:
        """Store `content`, unless its id turns out to be `known`, and return the id."""
        whole = _frame(kind, content)
        oid = digest(whole)
        if oid == known:
            return oid
        if self._packer and self._packer.stdin and kind == b"blob":
            # git passes over any that it has in a pack.
            self._packer.stdin.write(b"blob\ndata %d\n%b\n" % (len(content), content))
            return oid
        path = self._path(oid)
        with contextlib.suppress(FileNotFoundError):
            if os.stat(path).st_size:  # A power cut can leave an empty file.
                return oid
        with contextlib.suppress(FileExistsError):
            os.mkdir(os.path.dirname(path))
        # A tree is mostly ids, which do not compress.
        self._git.save(path, zlib.compress(whole, int(kind == b"blob")))
        return oid

    def get(self, kind: bytes, oid: bytes) -> bytes:
        try:
            with open(self._path(oid), "rb") as file:
                content = zlib.decompress(file.read()).partition(b"\0")[2]
        except (FileNotFoundError, zlib.error):
            content = self._unpack(oid)
        if digest(_frame(kind, content)) != oid:
            raise OSError(f"{oid.hex()} is missing from {self._git.folder}, or damaged")
        return content

    @contextlib.contextmanager
    def packing(self) -> Iterator[None]:
        """Blobs put meanwhile go into one pack, and cannot be read until the end."""
        with self._git.start("fast-import", "--quiet", "--depth=0") as self._packer:
            packer = self._packer
            try:
                yield
            finally:
                self._packer = None
        if packer.returncode:
            raise OSError(f"git could not write a pack in {self._git.folder}")

    def rest(self) -> None:
        """End the process that reads packs."""
        reader, self._reader = self._reader, None
        if reader:
            reader.communicate()

    def _unpack(self, oid: bytes) -> bytes:
        reader = self._reader = self._reader or self._git.start("cat-file", "--batch")
        assert reader.stdin and reader.stdout
        reader.stdin.write(oid.hex().encode() + b"\n")
        reader.stdin.flush()
        match reader.stdout.readline().split():
            case [_, _, size]:
                return reader.stdout.read(int(size) + 1)[:-1]
        return b""

    def _path(self, oid: bytes) -> str:
        name = oid.hex()
        return f"{self._folder}/{name[:2]}/{name[2:]}"


def digest(data: bytes) -> bytes:
    return hashlib.sha1(data, usedforsecurity=False).digest()


def _frame(kind: bytes, content: bytes) -> bytes:
    return b"%b %d\0%b" % (kind, len(content), content)
