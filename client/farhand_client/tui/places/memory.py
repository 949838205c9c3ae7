"""The memory place: searching, adding, editing and forgetting notes."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from farhand_client.notes import NOTE_SCOPES, note_scope, origin, saved, scope_of
from farhand_client.tui.lines import ASKING, BLANK, DIM, Line, prose
from farhand_client.tui.places.dialogs import Ask, Confirm, Dialog, Pick
from farhand_client.tui.places.live import Loaded, touches
from farhand_client.tui.places.page import Field, Key, Page
from farhand_client.tui.places.rows import INDENT, Cell, age, columns, folder
from farhand_client.tui.places.scrolling import Choices
from farhand_client.tui.places.tour import Scene
from farhand_proto import memory_pb2 as pb
from farhand_proto.events_pb2 import Event, Note
from farhand_proto.wire import new_id

_MOST = 500
_DETAIL_ROWS = 5


class Memory(Page):
    field: Field

    def __init__(self, scene: Scene) -> None:
        self._stage, self._link, self._place = scene.stage, scene.here.link, scene.here.place
        self.field = Field(placeholder="type to search the notes")
        self.field.buffer.on_text_changed += lambda _: self._edited()
        self._request = pb.NotesRequest(place=self._place, limit=_MOST)
        self._choices = Choices[Note](lambda note: note.id)
        self._found = Loaded(self._stage, self._load, self._show)
        # The words that the notes on the screen are for.
        self._words = ""

    def news(self, events: Sequence[Event] | None) -> None:
        if touches(events, "memory", "settings"):
            self._found.refresh()

    def keys(self) -> list[Key]:
        if self._found.value is None:
            return []
        keys = []
        if note := self._choices.chosen:
            keys += [
                Key(("enter",), partial(self._edit, note), "enter", "edit"),
                Key(("c-r",), partial(self._rescope, note), "ctrl+r", "scope"),
                Key(("c-d",), partial(self._forget, note), "ctrl+d", "forget"),
            ]
        if not self._found.value[1].off:
            keys.append(Key(("c-n",), self._add, "ctrl+n", "new"))
        other = "only here" if self._request.all else "every project"
        return [
            *keys,
            Key(("tab", "s-tab"), self._other_reach, "tab", other),
            *self._choices.keys(),
        ]

    def rows(self, width: int, height: int) -> list[Line]:
        head = [self.field.row(), BLANK]
        if self._found.value is None or self._found.failure:
            return head + self._found.instead(width)
        reply = self._found.value[1]
        head += [*prose(reply.off, ASKING, width), BLANK] if reply.off else []
        if not (note := self._choices.chosen):
            none = "There are no notes yet. The agent saves some, and so does /remember TEXT."
            return head + prose(
                "No note has those words." if self._words else none, DIM, width, INDENT
            )
        foot: list[Line] = [
            ((DIM, f"  These are the newest {_MOST}. Words find older ones."),)
        ] * reply.more
        if self._stage.pages[-1] is self:
            detail = prose(note.text, "", width)[: max(_DETAIL_ROWS, height // 2)]
            about = f"Note {note.id} · {note.project or scope_of(note)} · {origin(note)}"
            foot += [BLANK, *detail, *prose(about, DIM, width)]
        room = height - len(head) - max(len(foot), _DETAIL_ROWS * (self._stage.pages[-1] is self))
        return [*head, *self._choices.rows(room, partial(self._row, width - 2)), *foot]

    def _row(self, width: int, note: Note) -> list[Line]:
        scope = folder(note.project) if self._request.all and note.project else scope_of(note)
        who = "agent" if note.by_agent else "you"
        cells = Cell(scope, 14 if self._request.all else 7, DIM), Cell(who, 5, DIM)
        return [columns(width, Cell(note.text), *cells, Cell(age(note.updated), -4, DIM))]

    def _edited(self) -> None:
        if self._request.words != self.field.text:
            self._request.words = self.field.text
            self._found.refresh()

    def _other_reach(self) -> None:
        self._request.all = not self._request.all
        self._found.refresh()

    def _load(self) -> tuple[str, pb.NotesReply]:
        request = pb.NotesRequest()
        request.CopyFrom(self._request)
        return request.words, self._link.call(lambda api: api.memory.List(request))

    def _show(self, found: tuple[str, pb.NotesReply]) -> None:
        self._choices.set(found[1].notes, from_top=found[0] != self._words)
        self._words = found[0]

    def _scopes(self, note: Note | None = None) -> list[tuple[str, str]]:
        here = self._found.value and self._found.value[1].project
        has_project = here or (note and note.project)
        return [each for each in NOTE_SCOPES.items() if each[0] != "project" or has_project]

    def _add(self) -> None:
        def write(picking: Dialog, scope: str) -> None:
            picking.close()
            about = NOTE_SCOPES[scope].capitalize()
            self._stage.open(Ask(self._stage, "The note", about, Field(), partial(save, scope)))

        def save(scope: str, dialog: Dialog, text: str) -> None:
            request = pb.AddNoteRequest(
                command_id=new_id(), place=self._place, text=text, scope=note_scope(scope)
            )
            self._stage.do(
                "Saving…",
                lambda api: api.memory.Add(request),
                lambda reply: dialog.finish(saved(reply.note, known=reply.known)),
            )

        self._stage.open(Pick(self._stage, "What is the new note about?", self._scopes(), write))

    def _edit(self, note: Note) -> None:
        def save(dialog: Dialog, text: str) -> None:
            self._change(note, dialog, text=text)

        self._stage.open(Ask(self._stage, f"Note {note.id}", "", Field(note.text), save))

    def _rescope(self, note: Note) -> None:
        def save(dialog: Dialog, scope: str) -> None:
            if scope == scope_of(note):  # Another project's note would move to this one.
                dialog.close()
            else:
                self._change(note, dialog, scope=note_scope(scope))

        question = f"What is note {note.id} about?"
        self._stage.open(Pick(self._stage, question, self._scopes(note), save, scope_of(note)))

    def _change(self, note: Note, dialog: Dialog, **change: Any) -> None:
        request = pb.EditNoteRequest(command_id=new_id(), id=note.id, place=self._place, **change)
        self._stage.do(
            "Saving…",
            lambda api: api.memory.Edit(request),
            lambda _: dialog.finish(f"Saved note {note.id}."),
        )

    def _forget(self, note: Note) -> None:
        request = pb.ForgetRequest(command_id=new_id(), ids=[note.id])

        def forget(dialog: Dialog) -> None:
            self._stage.do(
                "Forgetting…",
                lambda api: api.memory.Forget(request),
                lambda _: dialog.finish(f"Forgot note {note.id}."),
            )

        self._stage.open(Confirm(self._stage, f"Forget note {note.id}?", note.text, forget))


make = Memory
