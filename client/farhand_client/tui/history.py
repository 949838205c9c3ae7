"""What was typed before, in a private file that every client of the home appends to."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

from prompt_toolkit.history import History

from farhand_proto.home import Home

# Only the file's end is read, so that a year of messages does not slow the launch.
_RECALLED_BYTES = 256 * 1024


class PrivateHistory(History):
    """One JSON string a line. A file that cannot be used costs the history, never the message."""

    def __init__(self, home: Home) -> None:
        super().__init__()
        self._home = home
        self._path = home.client / "history"

    def load_history_strings(self) -> Iterator[str]:
        lines: list[bytes] = []
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _RECALLED_BYTES))
            lines = file.readlines()
        for line in reversed(lines):
            with suppress(ValueError):
                if isinstance(text := json.loads(line.decode()), str):
                    yield text

    def store_string(self, string: str) -> None:
        with suppress(OSError):
            self._home.make(self._home.client)
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
            with open(os.open(self._path, flags, 0o600), "ab") as file:
                file.write(f"{json.dumps(string)}\n".encode())
