"""Reads and follows the log for a client."""

import asyncio
import contextlib
import functools
import re
from collections.abc import AsyncIterator, Callable, Iterable
from datetime import datetime, timedelta
from pathlib import Path

from farhand_proto.upkeep_pb2 import LogRecord, LogsReply, LogsRequest
from farhand_server.life.log import EPOCH, LogFile, without_secrets

_RECORD = re.compile(r"^([-\dT:.]{26}\+00:00) (\w+) (\S+): (.*(?:\n\t.*)*)", re.MULTILINE)
_PAGE = 100


async def read_log(
    file: LogFile, request: LogsRequest, keys: Callable[[], Iterable[str]]
) -> AsyncIterator[LogsReply]:
    alarm = asyncio.Event()
    wake = functools.partial(asyncio.get_running_loop().call_soon_threadsafe, alarm.set)
    file.followers.add(wake)
    try:
        after, tail = request.after, 0 if request.after else request.tail
        while True:
            alarm.clear()
            records = await asyncio.to_thread(_read, file.baseFilename, after, tail, keys())
            for start in range(0, len(records), _PAGE):
                yield LogsReply(records=records[start : start + _PAGE])
            if not request.follow:
                return
            after, tail = records[-1].time if records else after, 0
            await alarm.wait()
    finally:
        file.followers.discard(wake)


def _read(name: str, after: int, tail: int, keys: Iterable[str]) -> list[LogRecord]:
    """Oldest first."""
    records: list[LogRecord] = []
    for path in (Path(name), Path(f"{name}.1")):
        found = []
        with contextlib.suppress(FileNotFoundError):
            found = _RECORD.findall(path.read_text("utf-8", errors="replace"))
        for spelled, level, source, lines in reversed(found):
            time = (datetime.fromisoformat(spelled) - EPOCH) // timedelta(microseconds=1)
            if time <= after or len(records) == tail > 0:
                return records[::-1]
            text = without_secrets(lines.replace("\n\t", "\n"), keys)
            source = source.removeprefix("farhand_server.")
            records.append(LogRecord(time=time, level=level, source=source, text=text))
    return records[::-1]
