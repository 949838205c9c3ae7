"""Instruction files: which ones a folder has, and what they import."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from farhand_proto.projects_pb2 import Document
from farhand_proto.wire import as_text
from farhand_server.instructions import front_matter
from farhand_server.instructions.reader import Reader, Text
from farhand_server.permissions import globs
from farhand_server.permissions.places import spell

MOST_BYTES = 128 * 1024
_DEEPEST_IMPORT = 5
# The first of these that has any text counts.
_NAMES = ("agents.override.md", "agents.md", "claude.md")
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_CODE = re.compile(r"``.*?``|`[^`]*`")
_IMPORT = re.compile(r"(?<![^\s(*])@((?:\\ |[^\s@]){1,1000})")
_COMMAS = re.compile(r",\s*(?![^{]*\})")


class Documents:
    """Gathers files in the order in which the model reads them, each text once."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._taken: set[Path] = set()
        self._room = MOST_BYTES
        self.found: list[Document] = []

    def of_user(self, folder: Path) -> None:
        self._first_of(folder, _NAMES, foreign=False)

    def of_project(self, folder: Path) -> None:
        self._first_of(folder, (*_NAMES, ".claude/claude.md"), foreign=True)
        self._first_of(folder, ("claude.local.md",), foreign=True)

    def rules(self, folder: Path, *, foreign: bool) -> None:
        """Claude Code's: one that names `paths` is for those files alone."""
        reader = self._reader
        for path in reader.markdown_below(folder, foreign=foreign):
            file = reader.read(path, foreign=foreign)
            if not (file and (headed := front_matter.split(reader, file))):
                continue
            patterns = [p for each in headed.items("paths") for p in _COMMAS.split(as_text(each))]
            try:
                for pattern in patterns:
                    globs.matcher(pattern)
            except globs.BadGlob as error:
                reader.complain(path, 0, f"it is left out. {error}")
                continue
            self._add(file, headed.body, patterns)

    def background(self, path: Path, *, foreign: bool) -> None:
        if file := self._reader.read(path, foreign=foreign):
            self._keep(file, file.text.strip(), [])

    def _first_of(self, folder: Path, names: tuple[str, ...], *, foreign: bool) -> None:
        for name in names:
            path = self._reader.find(folder, name, foreign=foreign)
            file = path and not os.path.isdir(path) and self._reader.read(path, foreign=foreign)
            if file and file.text.strip():
                self._add(file, file.text.strip(), [])
                return

    def _add(self, file: Text, text: str, patterns: list[str], depth: int = 0) -> None:
        reader = self._reader
        if not self._keep(file, text, patterns) or not file.real.name.lower().endswith(".md"):
            return
        # By where it really is: a link from the home does not make a repository's file the user's.
        foreign = reader.is_inside(file.real)
        for line, typed in _imports(file.text):
            path = self._imported(file, typed)
            if path is None:
                if typed.lower().rstrip(".,;:)*").endswith(".md"):
                    reader.complain(file.path, line, f"@{spell(typed)} names no file.")
            elif why := reader.bar(path, foreign=foreign):
                reader.complain(file.path, line, f"@{spell(typed)} is left out, as it {why}.")
            elif depth == _DEEPEST_IMPORT:
                limit = f"imports go {_DEEPEST_IMPORT} deep"
                reader.complain(file.path, line, f"@{spell(typed)} is left out, as {limit}.")
            elif inner := reader.read(path, foreign=foreign):
                self._add(inner, inner.text.strip(), patterns, depth + 1)

    def _imported(self, file: Text, typed: str) -> Path | None:
        """An `@` that names no file is a person, a package or an alias."""
        typed = typed.replace("\\ ", " ").partition("#")[0]
        for name in dict.fromkeys((typed, typed.rstrip(".,;:!?)*"))):
            for folder in dict.fromkeys((file.real.parent, file.path.parent)):
                path = Path(os.path.normpath(folder / os.path.expanduser(name)))
                if name and self._reader.is_file(path):
                    return path
        return None

    def _keep(self, file: Text, text: str, patterns: list[str]) -> bool:
        if not text or file.real in self._taken:
            return False
        self._taken.add(file.real)
        if any(text == each.text and not each.patterns for each in self.found):
            return True
        if (size := len(text.encode())) > self._room:
            limit = f"all instructions together may have {MOST_BYTES // 1024} KB"
            self._reader.complain(file.path, 0, f"it is left out, as {limit}.")
            return False
        self._room -= size
        self.found.append(Document(path=self._reader.name(file.path), text=text, patterns=patterns))
        return True


def _imports(text: str) -> Iterator[tuple[int, str]]:
    """Each `@path` that is not in code, with its line."""
    opened = ""
    for number, line in enumerate(text.split("\n"), 1):
        fence = _FENCE.match(line)
        if opened:
            opened = "" if fence and fence[1].startswith(opened) else opened
        elif fence:
            opened = fence[1]
        elif "@" in line:
            yield from ((number, typed) for typed in _IMPORT.findall(_CODE.sub(" ", line)))
