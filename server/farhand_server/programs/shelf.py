"""Finds programs' files: by name in the project and in Farhand's home, or by path."""

import difflib
import os
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.wire import is_path
from farhand_server.errors import Invalid, NotFound
from farhand_server.instructions.reader import Fence, Reader
from farhand_server.settings.files import PROJECT_FOLDER

_FOLDER, _SUFFIX = "programs", ".toml"
_MOST_PROGRAMS = 200


@dataclass(frozen=True)
class File:
    name: str
    # As people are shown it.
    path: str
    text: str
    # Why it cannot be read, if it cannot.
    mistake: str


@dataclass(frozen=True)
class Shelf:
    """Its methods block."""

    fence: Fence
    home: Path

    @property
    def folders(self) -> list[Path]:
        """The one that counts most first."""
        own, root = self.home / _FOLDER, self.fence.root
        return [*dict.fromkeys([root / PROJECT_FOLDER / _FOLDER, own] if root else [own])]

    def all(self) -> list[File]:
        if len(paths := self._paths()) > _MOST_PROGRAMS:
            raise Invalid(
                f"There are {len(paths)} programs, and at most {_MOST_PROGRAMS} are listed."
            )
        return [self._read(path) for _, path in sorted(paths.items())]

    def find(self, typed: str, directory: Path) -> File:
        """A relative path begins at `directory`."""
        if not typed or "\0" in typed or len(typed) > 4096:
            raise Invalid("That is neither a program's name nor a path.")
        machine = os.uname().nodename
        if is_path(typed):
            if not os.path.lexists(path := directory / os.path.expanduser(typed)):
                raise NotFound(f"There is no file {path} on {machine}.{self._hint(path.stem)}")
            return self._read(Path(os.path.normpath(path)))
        if found := self._paths().get(typed.lower()):
            return self._read(found)
        places = " or ".join(map(str, self.folders))
        raise NotFound(
            f"There is no {typed[:80]}.toml in {places} on {machine}.{self._hint(typed)}"
        )

    def _hint(self, typed: str) -> str:
        close = difflib.get_close_matches(typed[:80].lower(), self._paths(), n=1)
        return f' Did you mean "{close[0]}"?' if close else ' "farhand run" lists the programs.'

    def _paths(self) -> dict[str, Path]:
        reader, paths = Reader(self.fence), {}
        for folder in reversed(self.folders):
            for name, path in reader.entries(folder, foreign=reader.is_inside(folder)).items():
                if name.endswith(_SUFFIX) and not name.startswith("."):
                    paths[name.removesuffix(_SUFFIX)] = path
        if reader.problems:
            raise Invalid(reader.problems[0])
        return paths

    def _read(self, path: Path) -> File:
        reader = Reader(self.fence)
        found = reader.read(path, foreign=reader.is_inside(path))
        text, mistake = found.text if found else "", " ".join(reader.problems)
        return File(path.stem.lower(), reader.name(path), text, mistake)
