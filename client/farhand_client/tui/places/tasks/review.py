"""A result's diff, a file at a time, with comments on its lines."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest

from farhand_client.plain import literal
from farhand_client.tasks.words import file_line, result_line
from farhand_client.tui.lines import ASKING, BLANK, BOLD, DIM, Line, clip, prose, width_of
from farhand_client.tui.places.dialogs import Dialog, Pick, Write
from farhand_client.tui.places.live import Loaded
from farhand_client.tui.places.page import Key, Page
from farhand_client.tui.places.scrolling import Blocks, Choices
from farhand_client.tui.places.tasks import patch
from farhand_client.tui.places.tasks.acts import Acts, letter
from farhand_client.tui.places.tasks.approving import Deciding
from farhand_client.tui.places.tasks.remarks import Remarks, Spot
from farhand_client.tui.places.tasks.story import Story
from farhand_client.tui.places.tour import Scene
from farhand_client.words import count
from farhand_proto.tasks_pb2 import FilePatch, TaskDiffReply, TaskDiffRequest, TaskResult
from farhand_proto.work_pb2 import FeedEntry, Task

_WIDE = 120
_LIST_WIDTH = 32


class _Diff:
    """One result's pages, as far as they have been needed."""

    def __init__(self, scene: Scene, key: str, number: int) -> None:
        self.request = TaskDiffRequest(key=key, result=number)
        self.result = TaskResult()
        # Those of later pages have no patch yet.
        self.files = Choices[FilePatch](lambda file: file.path)
        self.patches: dict[str, FilePatch] = {}
        self.page = Loaded(scene.stage, self._fetch, self._add)
        self._link = scene.here.link
        self.page.refresh()

    def read_on(self) -> None:
        file, at_end = self.files.chosen, self.files.at == len(self.files.items) - 1
        lacks = at_end or (file and file.path not in self.patches)
        if lacks and self.request.page and not self.page.loading:
            self.page.refresh()

    def _fetch(self) -> TaskDiffReply:
        return self._link.call(lambda api: api.tasks.Diff(self.request))

    def _add(self, reply: TaskDiffReply) -> None:
        if not self.request.page:
            self.result = reply.result
        # Later pages are of this same result, whatever has come since.
        self.request.result, self.request.page = self.result.number, reply.next_page
        self.patches |= {file.path: file for file in reply.files}
        named = {file.path: file for file in self.result.files} | self.patches
        self.files.set(list(named.values()))
        self.read_on()


class Review(Page):
    def __init__(
        self,
        scene: Scene,
        story: Story,
        acts: Acts,
        remarks: Callable[[TaskResult], Remarks],
        number: int,
    ) -> None:
        self._scene, self._stage = scene, scene.stage
        self._story, self._acts, self._remarks_on = story, acts, remarks
        self._deciding = Deciding(scene, story, partial(self._stage.close, self))
        self._show(number)

    def keys(self) -> list[Key]:
        diff, task, keys = self._diff, self._story.task, []
        result, file = diff.result, diff.files.chosen
        if self._acts.may_approve and self._deciding.is_open(result):
            if file and file.path in diff.patches:
                spot = self._spot(file)
                verb = "edit comment" if spot in self._remarks_on(result).texts else "comment"
                comment = partial(self._comment, spot)
                keys.append(Key(("c", "enter"), comment, "c", verb, deliberate=True))
            keys += self._deciding.keys(result, self._remarks_on(result))
        if len(diff.files.items) > 1:
            keys.append(Key(("right", "tab"), partial(self._turn, 1), "←→", "files"))
            keys.append(Key(("left", "s-tab"), partial(self._turn, -1)))
            keys.append(letter("f", "find a file", self._find))
        if diff.page.value:
            at = result.number or task.result + 1
            if at > 1:
                keys.append(letter("[", f"result {at - 1}", self._show, at - 1))
            if at < task.result:
                keys.append(letter("]", f"result {at + 1}", self._show, at + 1))
            elif task.state == Task.STATE_IN_PROGRESS:
                keys.append(letter("]", "the work so far", self._show, 0))
        back = Key(("escape", "c-c"), partial(self._stage.close, self), "esc", "back")
        return [*keys, *self._scroll().keys(), back]

    def rows(self, width: int, height: int) -> list[Line]:
        diff, task = self._diff, self._story.task
        if instead := diff.page.instead(width):
            return instead
        result, file = diff.result, diff.files.chosen
        head: list[Line] = [((BOLD, task.key), ("", f"  {result_line(result)}"))]
        unsent = len(self._remarks_on(result).texts)
        notes = [f"Result {task.result} is newer"] * (0 < result.number < task.result)
        notes += [count(unsent, "unsent comment")] * bool(unsent)
        head.append(((ASKING, " · ".join(notes)),))
        if file is None:
            return [*head, ((DIM, "No file differs."),)]
        room = height - len(head)
        if width < _WIDE or len(diff.files.items) < 2:
            return [*head, *self._file(file, width, room)]
        names = diff.files.rows(room, partial(self._name, _LIST_WIDTH - 2))
        lines = self._file(file, width - _LIST_WIDTH - 3, room)
        names += [BLANK] * (room - len(names))
        return head + [
            (*name, ("", " " * (_LIST_WIDTH - width_of(name))), (DIM, " │ "), *line)
            for name, line in zip_longest(names, lines, fillvalue=BLANK)
        ]

    def _show(self, number: int) -> None:
        self._diff = _Diff(self._scene, self._story.task.key, number)
        self._scrolls: dict[str, Blocks] = {}
        self._drawn: tuple[object, list[tuple[int, list[Line]]]] = (None, [])
        self._lines: dict[str, list[patch.PatchLine]] = {}

    def _scroll(self) -> Blocks:
        file = self._diff.files.chosen
        return self._scrolls.setdefault(file.path if file else "", Blocks())

    def _spot(self, file: FilePatch) -> Spot:
        """Where the cursor is. On no line of the file, that is the file as a whole."""
        at = self._scroll().chosen
        line = self._lines_of(file)[at if isinstance(at, int) else 0]
        return file.path, line.number, line.sign == "-"

    def _lines_of(self, file: FilePatch) -> list[patch.PatchLine]:
        if file.path not in self._lines:
            self._lines = {file.path: patch.lines_of(file)}
        return self._lines[file.path]

    def _name(self, width: int, file: FilePatch) -> list[Line]:
        sign, _, rest = file_line(file).partition(" ")
        path = rest.rpartition("  ")[0]
        has = any(spot[0] == file.path for spot in self._remarks_on(self._diff.result).texts)
        path = path if len(path) <= width - 4 else f"…{path[5 - width :]}"
        return [clip(((DIM, f"{sign} "), ("", path), (ASKING, " ✎" * has)), width)]

    def _file(self, file: FilePatch, width: int, height: int) -> list[Line]:
        diff = self._diff
        where = f"{diff.files.at + 1} of {max(diff.result.changed, len(diff.files.items))} · "
        head: list[Line] = [((DIM, where), (BOLD, file_line(file))), ((DIM, "─" * width),)]
        if file.path not in diff.patches:
            return [*head, ((DIM, "Loading…"),)]
        said = self._said(file.path)
        if self._drawn[0] != (look := (file.path, width, said)):
            lines = self._lines_of(file)
            digits = len(str(max(line.number for line in lines)))
            edge: Line = (("", " " * (digits + 1)), (ASKING, "┃ "))
            blocks = []
            for at, line in enumerate(lines):
                rows = patch.draw(line, digits, width - 2)
                # What is said of the whole file stands under its first row.
                spots = [(line.number, line.sign == "-")] * bool(line.number) + [(0, False)] * (
                    not at
                )
                for style, text in (each for spot in spots for each in said.get(spot, ())):
                    rows += prose(text, style, width - 2, edge)
                blocks.append((at, rows))
            self._drawn = look, blocks
        return [*head, *self._scroll().rows(height - len(head), self._drawn[1])]

    def _said(self, path: str) -> dict[tuple[int, bool], list[tuple[str, str]]]:
        """The comments on a file's lines, sent and unsent, each with its style."""
        result = self._diff.result
        said: dict[tuple[int, bool], list[tuple[str, str]]] = {}
        for entry in (event.feed for event in self._story.feed):
            if entry.kind == FeedEntry.KIND_CHANGES_REQUESTED and entry.result == result.number:
                for each in (each for each in entry.comments if each.path == path):
                    sent = (DIM, f"{entry.device}: {each.text}")
                    said.setdefault((each.line, each.old), []).append(sent)
        for (where, line, old), text in self._remarks_on(result).texts.items():
            if where == path:
                said.setdefault((line, old), []).append((ASKING, text))
        return said

    def _turn(self, step: int) -> None:
        self._diff.files.move(step)
        self._diff.read_on()

    def _find(self) -> None:
        diff = self._diff
        files = [file for file in diff.files.items if not isinstance(file, str)]
        options = [(file.path, file_line(file).rpartition("  ")[2]) for file in files]

        def picked(dialog: Dialog, path: str) -> None:
            dialog.close()
            diff.files.choose(path)
            diff.read_on()

        now = diff.files.chosen.path if diff.files.chosen else ""
        self._stage.open(Pick(self._stage, "Which file?", options, picked, now))

    def _comment(self, spot: Spot) -> None:
        result = self._diff.result
        remarks, (path, line, old) = self._remarks_on(result), spot

        def keep(dialog: Dialog, text: str) -> None:
            remarks.put(spot, text)
            dialog.finish("Kept. r sends your comments as one request." if text else "")

        where = f"{'removed ' * old}line {line} of " * bool(line) + literal(path)
        text = remarks.texts.get(spot, "")
        about = "With no words, it is removed." * bool(text)
        purpose = (result.hash, spot)
        self._stage.open(Write(self._stage, f"Comment on {where}", about, keep, purpose, text))
