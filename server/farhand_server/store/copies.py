"""Consistent copies of the store, made while it is in use."""

import contextlib
import sqlite3
import time
from pathlib import Path

from farhand_server.store.faults import RESTORE, StoreFault, fault_of

# It holds what has been deleted since, so it does not stay for good.
_KEPT_SECONDS = 14 * 24 * 3600
_BEFORE_MIGRATION = "before-upgrade.db"


def copy_store(path: Path, target: Path) -> None:
    """`target` is private, and whole and sound if this returns. It blocks, but no writer."""
    target.unlink(missing_ok=True)
    target.touch(mode=0o600)
    try:
        with (
            contextlib.closing(sqlite3.connect(path)) as source,
            contextlib.closing(sqlite3.connect(target, isolation_level=None)) as copy,
        ):
            copy.execute("PRAGMA journal_mode=OFF")
            source.backup(copy)
            # The copy has taken on the write-ahead log, which would be a second file.
            copy.execute("PRAGMA journal_mode=OFF")
            [verdict] = copy.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise StoreFault(path, " ".join(verdict.split()), RESTORE)
    except BaseException as error:
        target.unlink()
        raise fault_of(path, error) or error from None


def keep_before_migration(path: Path) -> None:
    draft = path.with_name(f"{_BEFORE_MIGRATION}.draft")
    copy_store(path, draft)
    draft.replace(path.with_name(_BEFORE_MIGRATION))


def drop_old_copy(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError):
        kept = path.with_name(_BEFORE_MIGRATION)
        if time.time() - kept.stat().st_mtime > _KEPT_SECONDS:
            kept.unlink()
