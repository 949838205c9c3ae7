"""A link that one screen can hand on to the next, so that a far machine is dialled once."""

import threading
from collections.abc import Callable

from farhand_client.link.link import Link
from farhand_client.link.road import Endpoint, Road


class Tether:
    def __init__(self, road: Road, dialled: Endpoint | None) -> None:
        self._trouble = ""
        self._listener: Callable[[str], None] = lambda cause: None
        self._telling = threading.Lock()
        self.link = Link(road, patience=None, dialled=dialled, on_trouble=self._tell)

    def report_to(self, listener: Callable[[str], None]) -> None:
        """It is told why the link is cut, or "" while it works: now, and at each change."""
        with self._telling:
            self._listener = listener
            listener(self._trouble)

    def _tell(self, cause: str) -> None:
        with self._telling:
            self._trouble = cause
            self._listener(cause)
