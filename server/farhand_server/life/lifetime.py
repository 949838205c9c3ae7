"""When this engine started, and how it is to end."""

import asyncio
from collections.abc import Callable

from farhand_proto.home import Home
from farhand_proto.wire import now


class Lifetime:
    def __init__(self, home: Home, close: Callable[[], None]) -> None:
        self._home = home
        self._close = close
        self.started = now()
        self.over = asyncio.Event()
        # The Python that takes this process over, if the engine is to start again.
        self.successor = ""

    def stop(self) -> None:
        self._close()
        self.over.set()

    def stop_for_good(self) -> None:
        self._home.stopped.touch(mode=0o600)
        self.successor = ""
        self.stop()

    def restart(self, python: str) -> None:
        if not self.over.is_set():
            self.successor = python
            self.stop()
