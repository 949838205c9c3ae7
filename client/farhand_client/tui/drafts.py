"""Drafts on this client's disk: those that a chat left in its box, and the last ten discarded."""

import json
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from farhand_client.link.private import write_private
from farhand_client.tui.box import Box
from farhand_client.tui.screen import Screen
from farhand_proto.home import Home

_DISCARDED_KEPT = 10
_SAVED_AFTER_SECONDS = 0.5


class Draft(NamedTuple):
    path: Path
    # In milliseconds.
    time: int
    # The engine and the project that it was written for.
    where: str
    # As Pastes.split gives them.
    pieces: list[str]


class Drafts:
    """Each chat writes a file of its own, so two windows never overwrite each other's draft.

    A disk that cannot be used costs the drafts, never the chat.
    """

    def __init__(self, home: Home, screen: Screen, box: Box) -> None:
        self._home = home
        self._screen = screen
        self._box = box
        self._folder = home.client / "drafts"
        self._own = self._new_path("draft")
        self._where = ""
        self._due = False
        self.last_discarded: Draft | None = None
        self._writing = threading.Lock()
        self._unwritten: dict[Path, list[str]] = {}
        box.buffer.on_text_changed += lambda _: self._edited()
        box.on_discard = self._discarded

    def arrive(self, where: str) -> None:
        """The box is now for this place. If it is empty, it gets the draft last left there."""
        self._where = where
        if self._box.text:
            self._edited()
        elif left := [draft for draft in self._read("draft") if draft.where == where]:
            self.bring_back(left[0])

    def lost(self) -> list[Draft]:
        """All that are in no open chat's box, newest first."""
        self._write()
        return sorted(self._read("discarded") + self._read("draft"), key=lambda d: -d.time)

    def bring_back(self, draft: Draft) -> None:
        self._box.replace(self._box.pastes.join(draft.pieces))
        self._note()
        self._unwritten[draft.path] = []
        self._screen.spawn(self._write)

    def save(self) -> None:
        self._note()
        self._write()

    def _edited(self) -> None:
        # A message that was sent must not come back as a draft after a kill.
        if not self._box.text:
            self._save_behind()
        elif not self._due:
            self._due = True
            self._screen.later(_SAVED_AFTER_SECONDS, self._save_behind)

    def _save_behind(self) -> None:
        self._due = False
        self._note()
        self._screen.spawn(self._write)

    def _note(self) -> None:
        text = self._box.text
        self._unwritten[self._own] = self._box.pastes.split(text) if text.strip() else []

    def _discarded(self, text: str) -> None:
        draft = Draft(self._new_path("discarded"), 0, self._where, self._box.pastes.split(text))
        self._unwritten[draft.path], self.last_discarded = draft.pieces, draft

    def _write(self) -> None:
        with self._writing, suppress(OSError):
            while self._unwritten:
                path = next(iter(list(self._unwritten)))
                if pieces := self._unwritten.pop(path):
                    self._home.make(self._folder)
                    write_private(path, json.dumps([self._where, *pieces]).encode())
                else:
                    path.unlink(missing_ok=True)
            for path in sorted(self._folder.glob("*.discarded"))[:-_DISCARDED_KEPT]:
                path.unlink(missing_ok=True)

    def _new_path(self, kind: str) -> Path:
        return self._folder / f"{time.time_ns()}-{os.getpid()}.{kind}"

    def _read(self, kind: str) -> list[Draft]:
        drafts = []
        for path in self._folder.glob(f"*.{kind}"):
            with suppress(OSError, ValueError, TypeError):
                if path != self._own and (kind != "draft" or _has_left(path)):
                    where, *pieces = map(str, json.loads(path.read_bytes()))
                    drafts.append(Draft(path, path.stat().st_mtime_ns // 1_000_000, where, pieces))
        return sorted(drafts, key=lambda draft: (draft.time, draft.path), reverse=True)


def _has_left(path: Path) -> bool:
    """Whether the chat that wrote it is over. This process has one chat at a time."""
    writer = int(path.stem.partition("-")[2])
    try:
        os.kill(writer, 0)
    except OSError:
        return True
    return writer == os.getpid()
