"""The current or the archived conversations: loaded by the page, and kept true by the journal."""

from collections.abc import Callable, Sequence
from typing import Any

from farhand_client.link.link import Link
from farhand_client.tui.places.live import Loaded
from farhand_client.tui.places.stage import Stage
from farhand_proto.conversations_pb2 import ListRequest
from farhand_proto.events_pb2 import Conversation, Event

_FIRST_PAGE = 200
_PAGE = 1000


class Shelf:
    def __init__(
        self, stage: Stage[Any], link: Link, changed: Callable[["Shelf"], object], *, archived: bool
    ) -> None:
        self._changed = changed
        self.page = Loaded(stage, self._fetch, self._add)
        self._link = link
        self._archived = archived
        self._rows: dict[str, Conversation] = {}
        # What the journal has told of is newer than any page, even one that arrives later.
        self._told: set[str] = set()
        self._next: str | None = ""

    def rows(self) -> list[Conversation]:
        return sorted(self._rows.values(), key=lambda row: -row.updated)

    def load_more(self) -> None:
        if self._next is not None and not self.page.loading:
            self.page.refresh()

    def apply(self, events: Sequence[Event]) -> None:
        touched = False
        for event in events:
            row = event.conversation_changed
            if name := row.id or event.conversation_deleted:
                touched = True
                self._told.add(name)
                if row.id and row.archived == self._archived:
                    self._rows[name] = row
                else:
                    self._rows.pop(name, None)
        if touched and self.page.value is not None:
            self._changed(self)

    def _fetch(self) -> tuple[list[Conversation], str]:
        if self._next:
            return self._list(ListRequest(limit=_PAGE, page=self._next, archived=self._archived))
        rows, after = self._list(ListRequest(limit=_FIRST_PAGE, archived=self._archived))
        # Pinned ones stand at the top, however old they are.
        request = ListRequest(limit=_PAGE, pinned=True)
        more = bool(after) and not self._archived
        while more:
            pinned, request.page = self._list(request)
            rows += pinned
            more = bool(request.page)
        return rows, after

    def _list(self, request: ListRequest) -> tuple[list[Conversation], str]:
        reply = self._link.call(lambda api: api.conversations.List(request))
        return list(reply.conversations), reply.next_page

    def _add(self, page: tuple[list[Conversation], str]) -> None:
        rows, after = page
        self._rows |= {row.id: row for row in rows if row.id not in self._told}
        self._next = after or None
        self._changed(self)
