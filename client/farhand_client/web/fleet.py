"""A link to each machine that the client knows, shared by all tabs and dialled on first use."""

import threading
import time
from collections.abc import Callable

from farhand_client.errors import Failure, Unreachable
from farhand_client.link.known import known_roads
from farhand_client.link.link import Link
from farhand_client.link.road import Endpoint, Road
from farhand_proto.home import Home


class Member:
    def __init__(self, road: Road, changed: Callable[[], object]) -> None:
        self.road = road
        # Why its link is cut; empty while it works.
        self.trouble = ""
        self._changed = changed
        self._link: Link | None = None
        self._dialling = threading.Lock()
        # A refused ssh login that is tried again and again gets the address banned.
        self._not_before = (0.0, "")

    def link(self, dialled: Endpoint | None = None) -> Link:
        with self._dialling:
            if self._link is None:
                dialled = dialled or self._dial()
                self._link = Link(self.road, patience=None, on_trouble=self._note, dialled=dialled)
            return self._link

    def close(self) -> None:
        if self._link:
            self._link.close()

    def _dial(self) -> Endpoint:
        """Never as a first dial, which may prompt in a terminal that nobody is looking at."""
        until, cause = self._not_before
        if time.monotonic() < until:
            raise Unreachable(cause)
        try:
            return self.road.dial(first=False)
        except Unreachable as error:
            self._not_before = (time.monotonic() + error.wait, str(error))
            raise

    def _note(self, cause: str) -> None:
        self.trouble = cause
        self._changed()


class Fleet:
    """`listeners` are called, from any thread, when a link is cut or works again."""

    def __init__(self, home: Home, first: Road, dialled: Endpoint) -> None:
        self.listeners: set[Callable[[], object]] = set()
        self._home = home
        self._members = {first.key: Member(first, self._changed)}
        self._members[first.key].link(dialled)
        self.look_again()

    def look_again(self) -> None:
        """Take in the machines that have become known since."""
        for road in known_roads(self._home):
            self._members.setdefault(road.key, Member(road, self._changed))

    def member(self, key: str) -> Member:
        if key not in self._members:
            raise Failure(f'This client knows no machine "{key[:100]}". See "farhand machines".')
        return self._members[key]

    def rows(self) -> list[dict[str, str]]:
        """The machine that the command was pointed at comes first."""
        return [
            {"key": key, "name": each.road.machine, "road": each.road.kind, "trouble": each.trouble}
            for key, each in self._members.items()
        ]

    def close(self) -> None:
        for member in self._members.values():
            member.close()

    def _changed(self) -> None:
        for listener in list(self.listeners):
            listener()
