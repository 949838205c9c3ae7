"""Gets what was deleted out of the store's files, a little at a time between other writes.

SQLite overwrites a deleted row. Its words stay in a search index until all of that has been merged,
and in the write-ahead log until that is emptied.
"""

import logging
import sqlite3
from collections.abc import Iterator

log = logging.getLogger(__name__)

_PAGES_A_STEP = 64
_SECONDS_FOR_A_READER = 0.2
_SECONDS_AFTER_A_FAULT = 30


class Scrubber:
    """For the writer's thread."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._due: set[str] = set()
        self._begun: set[str] = set()
        self._fault = ""
        self._steps: Iterator[float] = iter(())
        # The seconds until the next step, or None while there is nothing to do.
        self.pause: float | None = None

    def add(self, index: str) -> None:
        self._due.add(index)
        if self.pause in (None, _SECONDS_AFTER_A_FAULT):
            self._steps, self.pause = self._work(), 0

    def step(self) -> None:
        try:
            self.pause = next(self._steps, None)
        except sqlite3.Error as error:
            if str(error) != self._fault:
                log.warning("Deleted words cannot be scrubbed from the store yet: %s", error)
            self._fault, self._due = str(error), self._due | self._begun
            self._steps, self.pause = self._work(), _SECONDS_AFTER_A_FAULT

    def _work(self) -> Iterator[float]:
        while self._due:
            self._begun.add(index := self._due.pop())
            # A negative number begins a merge of everything, and a positive one goes on with it.
            pages = -_PAGES_A_STEP
            while self._merge(index, pages):
                pages = _PAGES_A_STEP
                yield 0
            while not (self._due or self._empty_log()):
                yield _SECONDS_FOR_A_READER
        self._begun.clear()

    def _merge(self, index: str, pages: int) -> bool:
        """False if there was nothing left to do."""
        before = self._database.total_changes
        self._database.execute(f"INSERT INTO {index}({index}, rank) VALUES ('merge', ?)", [pages])
        return self._database.total_changes - before > 1

    def _empty_log(self) -> bool:
        """False if a reader is in the way. To wait for it would hold up every write."""
        [patience] = self._database.execute("PRAGMA busy_timeout").fetchone()
        self._database.execute("PRAGMA busy_timeout = 0")
        try:
            return not self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            self._database.execute(f"PRAGMA busy_timeout = {patience}")
