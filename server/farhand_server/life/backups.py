"""A backup: the store, the home's own files and the attachments, as a stream of tar.gz."""

import asyncio
import os
import stat
import tarfile
import zlib
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from farhand_proto.events_pb2 import DeviceActivity
from farhand_proto.home import Home
from farhand_proto.upkeep_pb2 import BackupReply
from farhand_server.caller import Caller
from farhand_server.store.copies import copy_store
from farhand_server.store.store import Change, Store
from farhand_server.threads import to_completion

# Small enough that a chat on the same link does not queue long behind one.
_PIECE = 128 * 1024
_GZIP = 16 + zlib.MAX_WBITS


class Backups:
    def __init__(
        self, home: Home, store: Store, log: Callable[[Change, DeviceActivity], None]
    ) -> None:
        self._home = home
        self._store = store
        self._log = log
        self._copying = asyncio.Lock()

    async def make(self, caller: Caller) -> AsyncIterator[BackupReply]:
        if caller.fingerprint:
            text = f"{caller.name} took a backup, which holds this machine's keys."
            taken = DeviceActivity(kind=DeviceActivity.KIND_BACKUP, device=caller.name, text=text)
            self._log(change := Change(), taken)
            await self._store.commit(change)
        async with self._copying:
            copy = await to_completion(self._copy)
        try:
            pieces = _packed(_archive(self._home, copy))
            while piece := await to_completion(lambda: next(pieces, b"")):
                yield BackupReply(data=piece)
        finally:
            await to_completion(copy.close)  # This frees its blocks, which takes long.

    def _copy(self) -> BinaryIO:
        """Open, and with no name: nothing is left of it however the call ends."""
        copy_store(self._store.path, draft := self._home.state / "backup.draft")
        try:
            return draft.open("rb")
        finally:
            draft.unlink()


def _archive(home: Home, store: BinaryIO) -> Iterator[bytes]:
    names: dict[tuple[int, int], str] = {}
    yield from _member(str(home.store.relative_to(home.root)), store, names)
    for path in _files(home):
        try:
            file = open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb")  # noqa: SIM115
        except FileNotFoundError:
            continue
        with file:
            yield from _member(str(path.relative_to(home.root)), file, names)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _files(home: Home) -> Iterator[Path]:
    for top in (home.root, home.work / "attachments"):
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if home.is_backed_up(Path(folder, name))]
            yield from filter(Path.is_file, (Path(folder, name) for name in sorted(names)))


def _member(name: str, file: BinaryIO, names: dict[tuple[int, int], str]) -> Iterator[bytes]:
    found, head = os.fstat(file.fileno()), tarfile.TarInfo(name)
    head.mode, head.mtime = found.st_mode & stat.S_IRWXU, int(found.st_mtime)
    if (
        found.st_nlink > 1
        and (first := names.setdefault((found.st_dev, found.st_ino), name)) != name
    ):
        head.type, head.linkname = tarfile.LNKTYPE, first
    else:
        head.size = found.st_size
    yield head.tobuf()
    for offset in range(0, head.size, _PIECE):
        length = min(_PIECE, head.size - offset)
        yield file.read(length).ljust(length, b"\n")  # It may have been cut short meanwhile.
    yield bytes(-head.size % tarfile.BLOCKSIZE)


def _packed(plain: Iterator[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(1, wbits=_GZIP)
    yield from filter(None, map(packer.compress, plain))
    yield packer.flush()
