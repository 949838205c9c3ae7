"""The settings place: each setting as it is in force here, and changing it in either file."""

import tomllib
from collections.abc import Sequence
from functools import partial

from farhand_client.plain import literal
from farhand_client.tui.lines import ACCENT, BLANK, BOLD, DIM, Line, cells, prose
from farhand_client.tui.places.dialogs import Ask, Confirm, Dialog, Pick
from farhand_client.tui.places.live import Loaded, touches
from farhand_client.tui.places.page import Field, Key, Page
from farhand_client.tui.places.rows import Cell, columns
from farhand_client.tui.places.scrolling import Choices
from farhand_client.tui.places.tour import Scene
from farhand_proto.events_pb2 import Event
from farhand_proto.settings_pb2 import SetRequest, Setting, SettingsReply, SettingsRequest
from farhand_proto.wire import new_id

_DETAIL_ROWS = 3


class Settings(Page):
    field: Field

    def __init__(self, scene: Scene) -> None:
        self._stage, self._link, self._place = scene.stage, scene.here.link, scene.here.place
        self._choices = Choices[Setting](lambda setting: setting.key)
        self._all = Loaded(self._stage, self._load, lambda _: self._show())
        self._project = False
        self.field = Field(placeholder="type to narrow the list")
        self.field.buffer.on_text_changed += lambda _: self._show(from_top=True)

    def news(self, events: Sequence[Event] | None) -> None:
        if touches(events, "settings"):
            self._all.refresh()

    def keys(self) -> list[Key]:
        if self._all.value is None or self._all.failure:
            return []
        keys: list[Key] = []
        if setting := self._choices.chosen:
            keys.append(Key(("enter",), partial(self._edit, setting), "enter", "change"))
        if setting and setting.source and setting.in_project == self._project:
            keys.append(Key(("c-r",), partial(self._reset, setting), "ctrl+r", "reset"))
        other = "the machine's" if self._project else "this project's"
        return [*keys, Key(("tab", "s-tab"), self._other_file, "tab", other), *self._choices.keys()]

    def rows(self, width: int, height: int) -> list[Line]:
        if self._all.value is None or self._all.failure:
            return self._all.instead(width)
        widest = max((cells(each.key) for each in self._all.value.settings), default=1)

        def draw(setting: Setting) -> list[Line]:
            source = "project" if setting.in_project else "machine" if setting.source else "default"
            value = Cell(literal(setting.value), 0, ACCENT if setting.source else "")
            about = [Cell(setting.about, 60, DIM)] if width >= 130 else []
            return [
                columns(width - 2, Cell(setting.key, widest), value, Cell(source, 7, DIM), *about)
            ]

        whose = "this project" if self._project else f"every project on {self._link.machine}"
        head = [((DIM, "Changes are for "), (BOLD, whose)), self.field.row(), BLANK]
        detail: list[Line] = []
        if (setting := self._choices.chosen) and self._stage.pages[-1] is self:
            detail = prose(setting.about, "", width)
            detail += prose(f"Set in {setting.source}", DIM, width) if setting.source else []
        room = height - len(head) - (_DETAIL_ROWS if detail else 0)
        rows = self._choices.rows(room, draw) or [((DIM, "  Nothing has those words."),)]
        return [*head, *rows, BLANK, *detail]

    def _load(self) -> SettingsReply:
        return self._link.call(lambda api: api.settings.Get(SettingsRequest(place=self._place)))

    def _show(self, *, from_top: bool = False) -> None:
        words = self.field.text.casefold().split()
        shown = [
            each
            for each in (self._all.value.settings if self._all.value else [])
            if each.per_project or not self._project
            if all(word in f"{each.key} {each.about}".casefold() for word in words)
        ]
        self._choices.set(shown, from_top=from_top)

    def _other_file(self) -> None:
        self._project = not self._project
        self._show()

    def _edit(self, setting: Setting) -> None:
        save = partial(self._set, setting)
        if setting.choices:
            options = [(choice, "") for choice in setting.choices]
            question = f"{setting.key}: {setting.about}"
            self._stage.open(Pick(self._stage, question, options, save, _as_typed(setting)))
        else:
            field = Field(_as_typed(setting))
            self._stage.open(Ask(self._stage, setting.key, setting.about, field, save))

    def _reset(self, setting: Setting) -> None:
        about = f"It is taken out of {setting.source}."
        remove = partial(self._set, setting, value=None)
        self._stage.open(Confirm(self._stage, f"Reset {setting.key}?", about, remove))

    def _set(self, setting: Setting, dialog: Dialog, value: str | None) -> None:
        request = SetRequest(
            command_id=new_id(),
            key=setting.key,
            value=value,
            place=self._place,
            project=self._project,
        )

        def saved(now: Setting) -> None:
            dialog.close()
            outranked = now.in_project and not request.project
            here = "Saved, but this project's file decides: " if outranked else ""
            self._stage.say(f"{here}{now.key} is {now.value}")

        self._stage.do("Saving…", lambda api: api.settings.Set(request), saved)


def _as_typed(setting: Setting) -> str:
    """A string without its quotes, where the engine would read it back the same."""
    value = tomllib.loads(f"value = {setting.value}")["value"]
    bare = isinstance(value, str) and value.isprintable() and value == value.strip(" \"'")
    return value if bare else setting.value.replace("\n", " ")


make = Settings
