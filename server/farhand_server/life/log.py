"""The engine's log: one private file and one older one, each of at most 2 MB."""

import io
import logging
import logging.handlers
import os
import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

from farhand_proto.home import Home
from farhand_proto.wire import MIB

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LONGEST_RECORD = 20_000
_SECRETS = re.compile(
    r"(?<=://)[^/\s@]{1,500}(?=@)|\bsk-[\w-]{12,}"
    r"|(?:(?<=bearer )|(?<=token=)|(?<=key=)|(?<=password=)|(?<=secret=))[^\s&\"']{8,}",
    re.IGNORECASE,
)


def without_secrets(text: str, keys: Iterable[str] = ()) -> str:
    for key in keys:
        if len(key) >= 8:  # A shorter one is a local server's dummy, and may be a common word.
            text = text.replace(key, "[removed]")
    return _SECRETS.sub("[removed]", text)


class LogFile(logging.handlers.RotatingFileHandler):
    """A record is a line that begins with its time, and any further lines after a tab."""

    def __init__(self, home: Home) -> None:
        super().__init__(
            home.log, maxBytes=2 * MIB, backupCount=1, encoding="utf-8", errors="backslashreplace"
        )
        # Called in whichever thread has logged.
        self.followers: set[Callable[[], object]] = set()
        self._newest = 0

    def _open(self) -> io.TextIOWrapper:
        os.close(os.open(self.baseFilename, os.O_CREAT | os.O_WRONLY, 0o600))
        return super()._open()

    def emit(self, record: logging.LogRecord) -> None:
        # No two have the same time, so that a reader can go on after any one.
        self._newest = max(self._newest + 1, round(record.created * 1e6))
        super().emit(record)
        for wake in list(self.followers):
            wake()

    def format(self, record: logging.LogRecord) -> str:
        time = (EPOCH + timedelta(microseconds=self._newest)).isoformat(timespec="microseconds")
        text = "\n\t".join(without_secrets(super().format(record))[:_LONGEST_RECORD].splitlines())
        return f"{time} {record.levelname} {record.name}: {text}"


def start_log(home: Home) -> LogFile:
    file = LogFile(home)
    logging.basicConfig(handlers=[file], format="%(message)s")
    logging.getLogger("farhand_server").setLevel(logging.INFO)
    logging.captureWarnings(True)
    return file
