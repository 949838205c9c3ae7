"""Puts a backup in the place of a home's data. It needs no engine, and deletes nothing."""

import contextlib
import fcntl
import gzip
import os
import shutil
import sqlite3
import tarfile
import tempfile
import time
import zlib
from pathlib import Path

from farhand_client.errors import Failure
from farhand_proto.home import Home

_SQLITE = b"SQLite format 3\0"


def restore(home: Home, backup: Path) -> Path | None:
    """Returns the folder of the files that were replaced, if any were."""
    home.make(home.state)
    with open(os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o600)) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Failure('The engine is running. Run "farhand engine stop" first.') from None
        staged = Home(home.state / "restoring")
        shutil.rmtree(staged.root, ignore_errors=True)
        try:
            _unpack(backup, staged)
            _prepare(staged.store)
            return _swap(home, staged)
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, sqlite3.Error) as error:
            raise Failure(f"{backup} is no whole backup ({error}). Nothing was changed.") from None
        finally:
            shutil.rmtree(staged.root, ignore_errors=True)


def _unpack(backup: Path, staged: Home) -> None:
    staged.make(staged.state)
    with backup.open("rb") as file:
        if file.peek(len(_SQLITE)).startswith(_SQLITE):
            staged.store.touch(mode=0o600)
            shutil.copyfile(backup, staged.store)
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(f"{backup}-wal", f"{staged.store}-wal")
            return
        with gzip.open(file) as plain, tarfile.open(fileobj=plain, mode="r|") as archive:
            for member in archive:
                path = _place(staged, member.name)
                staged.make(path.parent)
                if member.islnk():
                    path.hardlink_to(_place(staged, member.linkname))
                elif member.isfile() and (content := archive.extractfile(member)):
                    with path.open("xb") as target:
                        shutil.copyfileobj(content, target)
                        os.fchmod(target.fileno(), member.mode & 0o700 | 0o400)
                else:
                    raise tarfile.TarError(f"{member.name[:200]} is not a file")
            # The checksum is at the very end.
            while plain.read(1 << 16):
                pass


def _place(staged: Home, name: str) -> Path:
    if ".." in Path(name).parts or not staged.is_backed_up(path := staged.root / name):
        raise tarfile.TarError(f"{name[:200]} has no place in one")
    return path


def _prepare(store: Path) -> None:
    with contextlib.closing(sqlite3.connect(store)) as database:
        if database.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise sqlite3.DatabaseError("its store is damaged")
        # Its machine may still be serving, and devices may have been revoked since.
        database.executescript("DELETE FROM serving; DELETE FROM pairing_code;")
        if database.execute("PRAGMA table_info(links)").fetchall():  # An older store has none.
            database.executescript("UPDATE links SET relay = '';")
    with store.open("rb") as file:
        os.fsync(file.fileno())


def _swap(home: Home, staged: Home) -> Path | None:
    """Cut off at any point, it is finished by being run again."""
    names = [path.relative_to(staged.root) for path in staged.root.rglob("*") if path.is_file()]
    store = home.store.relative_to(home.root)
    # A write-ahead log that stayed would be played into the restored store.
    logs = [store.with_name(store.name + end) for end in ("-wal", "-shm", "-journal")]
    attached = home.work.relative_to(home.root)
    there = [name for name in (*logs, *names) if os.path.lexists(home.root / name)]
    aside = None
    if replaced := [name for name in there if not name.is_relative_to(attached)]:
        prefix = time.strftime("replaced-%Y%m%d-%H%M%S-")
        aside = Home(Path(tempfile.mkdtemp(prefix=prefix, dir=home.make(home.backups))))
        for name in replaced:
            (home.root / name).rename(aside.make((aside.root / name).parent) / name.name)
    for name in names:
        shutil.move(staged.root / name, home.make((home.root / name).parent) / name.name)
    return aside.root if aside else None
