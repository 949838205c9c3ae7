"""The conversations place: the list, the search, and keeping them in order."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from farhand_client.plain import one_line, plain
from farhand_client.tui.lines import ACCENT, BLANK, BOLD, DIM, Line, cells, prose
from farhand_client.tui.places.atlas import Destination, Spot
from farhand_client.tui.places.dialogs import Ask, Confirm, Dialog
from farhand_client.tui.places.live import Loaded, touches
from farhand_client.tui.places.page import Field, Key, Page
from farhand_client.tui.places.rows import INDENT, Cell, age, columns, project, state
from farhand_client.tui.places.scrolling import Choices
from farhand_client.tui.places.shelf import Shelf
from farhand_client.tui.places.tour import Scene
from farhand_proto.events_pb2 import Conversation, Event
from farhand_proto.library_pb2 import (
    ChangeConversationRequest,
    DeleteRequest,
    Hit,
    SearchReply,
    SearchRequest,
)
from farhand_proto.wire import new_id

_HITS = 200
# The next page is fetched when the cursor is this near the end of what is loaded.
_AHEAD = 100


class Conversations(Page):
    field: Field

    def __init__(self, scene: Scene) -> None:
        self._stage, self._link = scene.stage, scene.here.link
        self._open = scene.here.conversation
        self.field = Field(placeholder="type to search titles and messages")
        self.field.buffer.on_text_changed += lambda _: self._edited()
        self._words = ""
        self._archived = False
        self._shelf: Shelf | None = None
        self._listed = Choices[Conversation](lambda row: row.id)
        self._hits = Choices[Hit](lambda hit: hit.conversation.id)
        self._found = Loaded(self._stage, self._search, self._show_hits)
        # The words that the hits on the screen are for.
        self._hits_for = ""
        # Enter came before the hits did.
        self._opening = False

    def news(self, events: Sequence[Event] | None) -> None:
        if events is None:
            self._reload()
        elif self._shelf:
            self._shelf.apply(events)
        if self._words and touches(events, "conversation_changed", "conversation_deleted"):
            self._found.refresh()

    def keys(self) -> list[Key]:
        keys = self._hits.keys() if self._words else self._listed.keys(self._read_ahead)
        if self._words != self._hits_for:
            keys.append(Key(("enter",), lambda: setattr(self, "_opening", True)))
        if row := self._chosen():
            pin = partial(self._change, row, pinned=not row.pinned)
            archive = partial(self._change, row, archived=not row.archived)
            keys += [
                Key(("enter",), self._go, "enter", "open"),
                Key(("c-r",), partial(self._rename, row), "ctrl+r", "rename"),
                Key(("c-p",), pin, "ctrl+p", "unpin" if row.pinned else "pin"),
                Key(("c-x",), archive, "ctrl+x", "restore" if row.archived else "archive"),
                Key(("c-d",), partial(self._delete, row), "ctrl+d", "delete"),
            ]
        if not self._words:
            other = "current ones" if self._archived else "archived ones"
            keys.append(Key(("tab", "s-tab"), self._other_shelf, "tab", other))
        return keys

    def rows(self, width: int, height: int) -> list[Line]:
        body = self._search_rows if self._words else self._list_rows
        return [self.field.row(), BLANK, *body(width, height - 2)]

    def _list_rows(self, width: int, height: int) -> list[Line]:
        if self._shelf is None:
            return [((DIM, "Loading…"),)]
        page = self._shelf.page
        if page.failure or (page.value is None and not self._listed.items):
            return page.instead(width)
        if not self._listed.items:
            none = "Nothing is archived." if self._archived else "There are no conversations yet."
            return prose(none, DIM, width, INDENT)
        return self._listed.rows(height, lambda row: [self._row(row, width - 2)])

    def _search_rows(self, width: int, height: int) -> list[Line]:
        if waiting := self._found.instead(width):
            return waiting
        if not self._hits.items:
            return prose("Nothing has those words." if self._hits_for else "", DIM, width, INDENT)

        def draw(hit: Hit) -> list[Line]:
            return [self._row(hit.conversation, width - 2), _passage(hit, width - 4)]

        more = bool(self._found.value and self._found.value[1].more)
        note = [((DIM, f"  These are the newest {_HITS}. More words find older ones."),)] * more
        return self._hits.rows(height - len(note), draw, tall=2) + note

    def _row(self, row: Conversation, width: int) -> Line:
        style, word = state(row)
        word = word or "open now" * (row.id == self._open)
        word = word or "pinned" * (row.pinned and bool(self._words))
        wide = width >= 120
        return columns(
            width,
            Cell(row.title or "Untitled"),
            *[Cell(word, len(word), style or DIM)] * bool(word),
            Cell(project(row), 24 if wide else 16, DIM),
            *[Cell(row.model.rpartition("/")[2], 22, DIM)] * wide,
            Cell(age(row.updated), -4, DIM),
        )

    def _chosen(self) -> Conversation | None:
        if not self._words:
            return self._listed.chosen
        return self._hits.chosen.conversation if self._hits.chosen else None

    def _go(self) -> None:
        if row := self._chosen():
            hit = self._hits.chosen if self._words else None
            at = Spot(hit.number, tuple(hit.pieces[1::2])) if hit and hit.number else None
            self._stage.leave(Destination(conversation=row.id, workspace=row.workspace, at=at))

    def _reload(self) -> None:
        self._shelf = Shelf(self._stage, self._link, self._show, archived=self._archived)
        self._shelf.load_more()

    def _show(self, shelf: Shelf) -> None:
        if shelf is not self._shelf:
            return
        rows = shelf.rows()
        pinned = [row for row in rows if row.pinned]
        rest = [row for row in rows if not row.pinned]
        if self._archived:
            self._listed.set(["Archived", *rows] if rows else [])
        elif pinned and rest:
            self._listed.set(["Pinned", *pinned, "", "Recent", *rest])
        else:
            self._listed.set(["Pinned", *pinned] if pinned else rest)
        self._read_ahead()

    def _read_ahead(self) -> None:
        if self._shelf and len(self._listed.items) - self._listed.at < _AHEAD:
            self._shelf.load_more()

    def _other_shelf(self) -> None:
        self._archived = not self._archived
        self._listed.set([], from_top=True)
        self._reload()

    def _edited(self) -> None:
        if self._words == self.field.text:
            return
        self._words, self._opening = self.field.text, False
        if self._words:
            self._found.refresh()
        else:
            self._hits_for = ""
            self._hits.set([])

    def _search(self) -> tuple[str, SearchReply]:
        request = SearchRequest(words=self._words, limit=_HITS)
        if not request.words:
            return "", SearchReply()
        return request.words, self._link.call(lambda api: api.library.Search(request))

    def _show_hits(self, found: tuple[str, SearchReply]) -> None:
        words, reply = found
        if not self._words:
            return
        self._hits.set(reply.hits, from_top=words != self._hits_for)
        self._hits_for = words
        if self._opening and words == self._words:
            self._opening = False
            self._go()

    def _change(self, row: Conversation, dialog: Dialog | None = None, **change: Any) -> None:
        request = ChangeConversationRequest(command_id=new_id(), conversation=row.id, **change)

        def changed(row: Conversation) -> None:
            if dialog:
                dialog.close()
            elif request.HasField("archived"):
                what = "Archived" if row.archived else "Restored"
                self._stage.say(f'{what} "{one_line(row.title)}".')

        self._stage.do("Saving…", lambda api: api.library.Change(request), changed)

    def _rename(self, row: Conversation) -> None:
        def rename(dialog: Dialog, title: str) -> None:
            self._change(row, dialog, title=title)

        self._stage.open(Ask(self._stage, "Its new title", "", Field(one_line(row.title)), rename))

    def _delete(self, row: Conversation) -> None:
        request = DeleteRequest(command_id=new_id(), conversation=row.id)
        title = one_line(row.title)

        def delete(dialog: Dialog) -> None:
            self._stage.do(
                "Deleting…",
                lambda api: api.library.Delete(request),
                lambda _: dialog.finish(f'Deleted "{title}".'),
            )

        about = "Its messages are gone for good. The files that it changed stay as they are."
        self._stage.open(Confirm(self._stage, f'Delete "{title}"?', about, delete))


def _passage(hit: Hit, width: int) -> Line:
    pieces = [plain(piece).replace("\n", " ") for piece in hit.pieces]
    # The first match must be in view.
    if len(pieces) > 1 and cells(pieces[0]) > width // 3 and cells("".join(pieces)) > width:
        lead = pieces[0][-(width // 3) :]
        pieces[0] = "…" + (lead.partition(" ")[2] or lead)
    styles = (DIM, f"{BOLD} {ACCENT}")
    return (*INDENT, *((styles[at % 2], piece) for at, piece in enumerate(pieces)))


make = Conversations
