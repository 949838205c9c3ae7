"""Reads the store, and writes it through one thread that commits all that waits at once."""

import asyncio
import contextlib
import logging
import queue
import sqlite3
import threading
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from google.protobuf.message import DecodeError
from sqlalchemy import Connection, Executable, Row, insert, text

from farhand_proto.wire import new_id
from farhand_server.errors import Refusal
from farhand_server.store import schema
from farhand_server.store.database import open_database
from farhand_server.store.faults import RESTORE, StoreFault, fault_of
from farhand_server.store.scrubbing import Scrubber

T = TypeVar("T")

log = logging.getLogger(__name__)

# One frame of a screen.
_LINGER_SECONDS = 0.016
_LAST_SCRUB_SECONDS = 2
_FIRST_TRIAL_SECONDS, _LONGEST_TRIAL_SECONDS = 0.25, 5
# It changes nothing, and is written all the same.
_TRIAL = text("PRAGMA user_version = 0")


class WriteFailed(Refusal):
    """A change did not reach the disk. None of it is in the store."""


@dataclass
class Change:
    """Writes that are stored together or not at all.

    Build one and commit it with no `await` in between: changes then reach the store in the order
    in which they were made in memory.
    """

    writes: list[tuple[Executable, Mapping[str, Any] | None]] = field(default_factory=list)
    # Called on the event loop, in order, once it is durable or once it has failed.
    when_stored: list[Callable[[], object]] = field(default_factory=list)
    when_failed: list[Callable[[WriteFailed], object]] = field(default_factory=list)
    # A search index from which it deletes words that must not stay on the disk.
    scrubs: str = ""

    def add(self, statement: Executable, values: Mapping[str, Any] | None = None) -> None:
        self.writes.append((statement, values))


_Waiting = tuple[Change, "asyncio.Future[None]"]


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = open_database(path)
        self._reader = self._database.connect()
        self.epoch = new_id(16)
        self.run: int = self._reader.execute(
            insert(schema.epochs).values(epoch=self.epoch)
        ).lastrowid
        self._loop = asyncio.get_running_loop()
        self._waiting: queue.SimpleQueue[list[_Waiting] | None] = queue.SimpleQueue()
        self._gathered: list[_Waiting] = []
        self._lingering: asyncio.TimerHandle | None = None
        # The newest write of this run that failed.
        self.failure: WriteFailed | None = None
        # Takes up what failed writes have cut off, once the disk takes writes again.
        self.when_mended: Callable[[], Awaitable[None]] | None = None
        self._mending: asyncio.Task[None] | None = None
        self._logged = ""
        self._writer = threading.Thread(target=self._write_for_ever, name="store", daemon=True)
        self._writer.start()

    def rows(
        self, query: Executable, values: Mapping[str, Any] | None = None
    ) -> Sequence[Row[Any]]:
        """A few rows, found by an index. Under WAL this never waits for the writer."""
        return self._reader.execute(query, values).all()

    def row(self, query: Executable, values: Mapping[str, Any] | None = None) -> Row[Any] | None:
        return self._reader.execute(query, values).first()

    async def read(self, reading: Callable[[Connection], T]) -> T:
        """A read that may be long, off the event loop."""

        def read() -> T:
            try:
                with self._database.connect() as connection:
                    return reading(connection)
            except sqlite3.Error as error:
                raise fault_of(self.path, error) or error from None
            except DecodeError:
                raise StoreFault(self.path, "a record cannot be read", RESTORE) from None

        return await asyncio.to_thread(read)

    def commit(self, change: Change) -> "asyncio.Future[None]":
        """Queue a change. It goes ahead whether or not the result is awaited."""
        done = self.commit_soon(change)
        self.hurry()
        return done

    def commit_soon(self, change: Change) -> "asyncio.Future[None]":
        """Queue a change that nobody waits for, to share a write to the disk with the next few."""
        self._gathered.append((change, done := self._loop.create_future()))
        self._lingering = self._lingering or self._loop.call_later(_LINGER_SECONDS, self._hand_over)
        return done

    def hurry(self) -> None:
        """Write what is queued, with all else that is decided in this pass of the event loop."""
        self._loop.call_soon(self._hand_over)

    def _hand_over(self) -> None:
        if self._lingering:
            self._lingering.cancel()
            self._waiting.put(self._gathered)
            self._gathered, self._lingering = [], None

    async def close(self) -> None:
        self.when_mended = None
        if self._mending:
            self._mending.cancel()
        self._hand_over()
        self._waiting.put(None)
        await asyncio.to_thread(self._writer.join)
        self._reader.close()

    def _write_for_ever(self) -> None:
        with self._database.connect() as connection:
            scrubber = Scrubber(cast(sqlite3.Connection, connection.connection.driver_connection))
            taken: list[list[_Waiting] | None] = []
            while None not in taken:
                taken = []
                with contextlib.suppress(queue.Empty):
                    taken.append(self._waiting.get(timeout=scrubber.pause))
                    while True:
                        taken.append(self._waiting.get_nowait())
                if batch := [waiting for some in taken for waiting in some or ()]:
                    self._write(connection, batch)
                    for index in {change.scrubs for change, _ in batch} - {""}:
                        scrubber.add(index)
                else:
                    scrubber.step()
            late = time.monotonic() + _LAST_SCRUB_SECONDS
            while scrubber.pause == 0 and time.monotonic() < late:
                scrubber.step()

    def _write(self, connection: Connection, batch: list[_Waiting]) -> None:
        failure = None
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            for change, _ in batch:
                for statement, values in change.writes:
                    connection.execute(statement, values)
            connection.commit()
        except Exception as error:
            connection.rollback()
            if len(batch) > 1:  # One change's fault must not fail the others.
                for waiting in batch:
                    self._write(connection, [waiting])
                return
            if not isinstance(error, StoreFault):
                log.exception("A write failed")
                error = StoreFault(self.path, getattr(error, "orig", error))
            elif str(error) != self._logged:
                log.error("%s", error)
            failure = WriteFailed(str(error))
            self._loop.call_soon_threadsafe(self._failed, failure)
        self._logged = str(failure)
        self._loop.call_soon_threadsafe(_settle, batch, failure)

    def _failed(self, failure: WriteFailed) -> None:
        self.failure = failure
        if not self._mending:
            self._mending = asyncio.create_task(self._mend())

    async def _mend(self) -> None:
        pause, met = _FIRST_TRIAL_SECONDS, None
        try:
            while met is not self.failure:
                await asyncio.sleep(pause)
                pause, met = min(2 * pause, _LONGEST_TRIAL_SECONDS), self.failure
                with contextlib.suppress(Refusal):
                    await self.commit(Change([(_TRIAL, None)]))
                    if self.when_mended:
                        await self.when_mended()
        finally:
            self._mending = None


def _settle(batch: list[_Waiting], failure: WriteFailed | None) -> None:
    for change, done in batch:
        if failure:
            for undo in change.when_failed:
                undo(failure)
        else:
            for tell in change.when_stored:
                tell()
        if done.cancelled():
            continue
        if failure:
            done.set_exception(failure)
            done.exception()  # It is logged already; asyncio need not complain if nobody waits.
        else:
            done.set_result(None)
