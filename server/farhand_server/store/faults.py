"""What SQLite's errors mean to a person."""

import os
import sqlite3
from pathlib import Path

from farhand_server.errors import MAKE_ROOM, MAKE_WRITABLE, Refusal

RESTORE = (
    'It is damaged, and has been left as it is. Stop the engine, and run "farhand backup --restore '
    'FILE" on that machine.'
)
_FIXES = {
    sqlite3.SQLITE_FULL: MAKE_ROOM,
    sqlite3.SQLITE_IOERR: "Its disk is full or failing. See to that, and try again.",
    sqlite3.SQLITE_READONLY: MAKE_WRITABLE,
    sqlite3.SQLITE_CANTOPEN: "Its folder must be there, writable, and on a disk with room.",
    sqlite3.SQLITE_BUSY: "Another program is writing to it. End that one, and try again.",
    sqlite3.SQLITE_CORRUPT: RESTORE,
    sqlite3.SQLITE_NOTADB: RESTORE,
}


class StoreFault(Refusal):
    """The store's file, or its disk, is not as it must be."""

    def __init__(self, path: Path, cause: object, fix: str = "") -> None:
        host = os.uname().nodename
        super().__init__(
            f"The engine on {host} cannot use the store {path}: {cause}. {fix}".strip()
        )
        self.cause, self.fix = cause, fix


def fault_of(path: Path, error: BaseException) -> StoreFault | None:
    """None if the statement is to blame."""
    fix = _FIXES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
    return StoreFault(path, error, fix) if fix else None
