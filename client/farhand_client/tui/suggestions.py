"""What the draft could go on with: a command, its argument, or a path on the engine's machine."""

import re
from contextlib import suppress
from typing import NamedTuple

from prompt_toolkit.completion import CompleteEvent, PathCompleter
from prompt_toolkit.document import Document

from farhand_client.errors import Refused
from farhand_client.link.link import Link
from farhand_client.plain import literal
from farhand_client.tui import commands, prompts
from farhand_client.tui.box import Box
from farhand_client.tui.lines import ACCENT, ASKING, BOLD, DIM, Line
from farhand_client.tui.screen import Screen
from farhand_client.tui.view import View
from farhand_proto.wire import as_text

_MOST_ROWS = 8
_MENTION = re.compile(r'(?<![^\s(])@("[^"\n]*|[^\s"]*)\Z')
_LONGEST_MENTION = 300


class _Found(NamedTuple):
    # It takes the place of the word that is being typed.
    text: str
    label: str
    note: str = ""


class Suggestions:
    def __init__(self, link: Link, screen: Screen, box: Box, view: View) -> None:
        self._link = link
        self._screen = screen
        self._box = box
        self._view = view
        self._found: list[_Found] = []
        self._at = 0
        self._word = ""
        # The letters whose paths are wanted, and those whose paths are shown.
        self._wanted: str | None = None
        self._answered: str | None = None
        self._asking = False
        # Tab was pressed before the paths came.
        self._accept_on_arrival = False
        # The project's commands have been asked for, since the draft began with a slash.
        self._asked_for_prompts = False
        box.buffer.on_text_changed += lambda _: self._edited()
        box.buffer.on_cursor_position_changed += lambda _: self._moved()
        self._edited()

    @property
    def is_open(self) -> bool:
        return bool(self._found)

    def dismiss(self) -> None:
        self._found, self._wanted, self._accept_on_arrival = [], None, False

    def move(self, step: int) -> None:
        self._at = (self._at + step) % len(self._found)

    def tab(self) -> bool:
        """Whether there was a word to complete."""
        if self._wanted is not None and self._wanted != self._answered:
            self._accept_on_arrival = True
            return True
        if not self._found and commands.takes_local_path(self._before_cursor()):
            self._local_paths()
            if len(self._found) != 1:
                return True
        if not self._found:
            return False
        self._accept()
        return True

    def enter(self) -> bool:
        """Take what is marked. Whether that was all for Enter to do."""
        if not self._found or (self._wanted is not None and self._wanted != self._answered):
            return False
        found = self._found[self._at]
        if found.text.strip() == self._word or not (self._word or self._at):
            return False
        is_command = self._wanted is None and not commands.takes_local_path(self._box.text)
        self._accept()
        # A command that needs no more words runs at once.
        takes_words = found.text.endswith(" ") and not commands.named(found.text)
        return not is_command or takes_words or commands.needs_words(self._box.text)

    def rows(self, width: int, free: int) -> list[Line]:
        if self._box.lent:
            return []
        if self._box.is_shell and not self._found:
            where = f"Runs on {self._link.machine}, with no sandbox. The model sees the output."
            return [((ASKING, f"  {where}"),)]
        column = max((len(found.label) for found in self._found), default=0) + 2
        most = max(1, min(_MOST_ROWS, free))
        first = max(0, self._at + 1 - most)
        below = len(self._found) - first - most
        more: list[Line] = [((DIM, f"  ↓ {below} more"),)] if below > 0 and free > most else []
        rows: list[Line] = [
            (
                (f"{BOLD} {ACCENT}", "▸ ") if at == self._at else ("", "  "),
                (f"{BOLD} {ACCENT}" if at == self._at else "", found.label.ljust(column)),
                (DIM, found.note),
            )
            for at, found in enumerate(self._found[first : first + most], first)
        ]
        return rows + more

    def _before_cursor(self) -> str:
        cursor = self._box.buffer.cursor_position
        return self._box.text[max(0, cursor - _LONGEST_MENTION) : cursor]

    def _accept(self) -> None:
        buffer, text = self._box.buffer, self._found[self._at].text
        head = buffer.document.text_before_cursor.removesuffix(self._word) + text
        buffer.document = Document(head + buffer.document.text_after_cursor, len(head))

    def _moved(self) -> None:
        if not self._before_cursor().endswith(self._word):
            self.dismiss()

    def _edited(self) -> None:
        before, self._at, self._accept_on_arrival = self._before_cursor(), 0, False
        if mention := _MENTION.search(before):
            if self._wanted is None:
                self._found, self._answered = [], None
            self._word, self._wanted = mention[0], mention[1].removeprefix('"')
            self._ask()
            return
        self.dismiss()
        if before == self._box.text:
            self._word = before.rpartition(" ")[2]
            own = prompts.completions(self._view.shown.prompts, before)
            self._found = [_Found(*row) for row in (*commands.completions(before), *own)]
            self._found.sort(key=lambda found: found.text.strip() != before.lower())
        if before.startswith("/") and not self._asked_for_prompts:
            self._screen.spawn(self._fetch_prompts)
        self._asked_for_prompts = self._box.text.startswith("/")

    def _fetch_prompts(self) -> None:
        shown = self._view.shown

        def take(found: list[commands.Command]) -> None:
            if found != shown.prompts:
                shown.prompts = found
                if self._asked_for_prompts and not self._at:
                    self._edited()

        with suppress(Refused):
            found = prompts.fetch(self._link, shown)
            self._screen.post(lambda: take(found))

    def _local_paths(self) -> None:
        self._word = self._before_cursor().rpartition(" ")[2]
        paths = PathCompleter(expanduser=True).get_completions(
            Document(self._word), CompleteEvent()
        )
        self._found = [
            _Found(
                self._word + path.text + "/" * path.display_text.endswith("/"), path.display_text
            )
            for path in paths
        ]

    def _ask(self) -> None:
        """One call at a time, for the newest letters, however fast they are typed."""
        typed, shown = self._wanted, self._view.shown
        if typed is None or typed == self._answered or self._asking:
            return
        self._asking = True

        def ask() -> None:
            from farhand_proto.drafting_pb2 import PathsRequest

            try:
                workspace = shown.opened.result().workspace
                request = PathsRequest(workspace=workspace, typed=as_text(typed))
                paths = list(self._link.call(lambda api: api.drafting.Paths(request)).paths)
            except Refused:  # Such as in a scratch folder that is not made yet.
                paths = []
            self._screen.post(lambda: self._arrived(typed, paths))

        self._screen.spawn(ask)

    def _arrived(self, typed: str, paths: list[str]) -> None:
        self._asking = False
        if self._wanted is None:
            return
        self._answered, self._at = typed, 0
        self._found = [_Found(_mention(literal(path)), path) for path in paths]
        if typed != self._wanted:
            self._ask()
        elif self._accept_on_arrival and paths:
            self._accept()


def _mention(path: str) -> str:
    """A folder is left open, to go on into it."""
    quote = '"' if " " in path else ""
    return f"@{quote}{path}" + ("" if path.endswith("/") else f"{quote} ")
