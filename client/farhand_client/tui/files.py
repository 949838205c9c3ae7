"""The files that go with the next message, and transfers in both directions."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from farhand_client.errors import Failure
from farhand_client.link import transfers
from farhand_client.link.link import Link
from farhand_client.link.outbox import Outbox
from farhand_client.plain import one_line
from farhand_client.tui.box import Box
from farhand_client.tui.entries import size
from farhand_client.tui.lines import ACCENT, BLANK, DIM, Line, clip
from farhand_client.tui.paths import dropped_files
from farhand_client.tui.screen import Screen
from farhand_client.tui.view import View
from farhand_proto.events_pb2 import Attachment
from farhand_proto.wire import as_text


@dataclass(frozen=True, eq=False)
class Chosen:
    """A file for the next message."""

    path: Path
    size: int
    # From /attach: its copy in the outbox. A pasted file is not even read until it is sent.
    staged: Future[Attachment] | None = None
    # The paste that named it. It goes only for as long as the draft has that text.
    pasted: str = ""


class Files:
    def __init__(self, link: Link, outbox: Outbox, screen: Screen, box: Box, view: View) -> None:
        self._link = link
        self._outbox = outbox
        self._screen = screen
        self._box = box
        self._view = view
        self.chosen: list[Chosen] = []
        # Each transfer under way, by its thread.
        self._moving: dict[int, str] = {}
        self.downloads: list[str] = []
        box.buffer.on_text_changed += lambda _: self._edited()

    def attach(self, paths: list[Path]) -> None:
        staged: list[tuple[Path, Future[Attachment]]] = [(path, Future()) for path in paths]
        added = [
            Chosen(path, transfers.measure_attachment(path), future) for path, future in staged
        ]
        self._add(added)

        def stage_and_upload() -> None:
            for file, (path, future) in zip(added, staged, strict=True):
                try:
                    future.set_result(self._outbox.stage(path))
                except (Failure, OSError) as failure:
                    future.set_exception(failure)
                    self._drop(file, failure)
            for file, (_, future) in zip(added, staged, strict=True):
                if file in self.chosen and not future.exception():
                    try:
                        self._outbox.upload(future.result(), self.sending)
                    except Failure as failure:
                        self._drop(file, failure)
                    finally:
                        self.moved()

        self._screen.spawn(stage_and_upload)

    def pasted(self, text: str) -> None:
        known = {file.path for file in self.chosen}
        paths = dict.fromkeys(path for path in dropped_files(text) if path not in known)
        self._add(
            [
                Chosen(path, transfers.measure_attachment(path), pasted=text.strip())
                for path in paths
            ]
        )

    def remove(self, file: Chosen) -> None:
        self.chosen = [other for other in self.chosen if other is not file]

    def take(self) -> list[Chosen]:
        taken, self.chosen = self.chosen, []
        return taken

    def stage(self, files: list[Chosen]) -> list[Attachment]:
        """Have them all in the outbox. This waits for the disk."""
        staged = [f.staged.result() if f.staged else self._outbox.stage(f.path) for f in files]
        transfers.check_attachments(staged)
        return staged

    def get(self, path: str) -> None:
        opened = self._view.shown.opened
        self.downloads.append(path)

        def download() -> None:
            try:
                saved = transfers.download(
                    self._link, opened.result(), path, Path.cwd(), self._getting
                )
            finally:
                self.moved()
                self._screen.post(lambda: self.downloads.remove(path))
            self._screen.post(lambda: self._screen.say(f"Saved {saved}"))

        self._screen.spawn(download)

    def sending(self, name: str, done: int, total: int) -> None:
        self._report(f"↑ Sending {_progress(name, done, total)}")

    def moved(self) -> None:
        """The calling thread's transfer is over."""
        key = threading.get_ident()
        self._screen.post(lambda: self._moving.pop(key, None))

    def rows(self, width: int, free: int) -> list[Line]:
        rows: list[Line] = [((DIM, line),) for line in self._moving.values()]
        for file in self.chosen:
            name = clip(((ACCENT, f"+ {one_line(file.path.name)}"),), max(12, width - 58))
            undo = " · ctrl+x removes it" if file is self.chosen[-1] else ""
            rows.append((*name, (DIM, f" · {size(file.size)} · goes with your message{undo}")))
        return [BLANK, *rows] if rows else []

    def _add(self, files: list[Chosen]) -> None:
        transfers.check_attachments([Attachment(size=file.size) for file in self.chosen + files])
        self.chosen += files

    def _drop(self, file: Chosen, failure: Exception) -> None:
        def drop() -> None:
            # Once a message has taken it, that message reports the failure.
            if file in self.chosen:
                self.chosen.remove(file)
                self._screen.complain(failure)

        self._screen.post(drop)

    def _edited(self) -> None:
        self.chosen = [file for file in self.chosen if file.pasted in self._box.whole]

    def _getting(self, name: str, done: int, total: int) -> None:
        self._report(f"↓ Getting {_progress(name, done, total)}")

    def _report(self, line: str) -> None:
        key = threading.get_ident()
        self._screen.post(lambda: self._moving.update({key: line}))


def _progress(name: str, done: int, total: int) -> str:
    return f"{one_line(as_text(name))} · {100 * done // max(1, total)}% of {size(total)}"
