"""Has late imports load this version's modules, even after an upgrade has replaced their files."""

import contextlib
import os
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from types import CodeType

import farhand_proto
import farhand_relay
import farhand_server


def keep_own_code() -> None:
    """Read the source of the engine's modules that are not yet imported. None of it is run."""
    sys.meta_path.insert(0, _Finder({name: _Kept(name, path) for name, path in _unimported()}))


class _Kept(SourceFileLoader):
    def __init__(self, name: str, path: str) -> None:
        super().__init__(name, path)
        self._source = self.get_data(path)

    def get_code(self, fullname: str) -> CodeType | None:
        with contextlib.suppress(OSError):
            if self.get_data(self.path) == self._source:  # Then its cached bytecode is good too.
                return super().get_code(fullname)
        return compile(self._source, self.path, "exec", dont_inherit=True)


class _Finder:
    def __init__(self, kept: dict[str, _Kept]) -> None:
        self._kept = kept

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        loader = self._kept.get(name)
        return spec_from_file_location(name, loader.path, loader=loader) if loader else None


def _unimported() -> Iterator[tuple[str, str]]:
    for package in (farhand_proto, farhand_relay, farhand_server):
        root = package.__path__[0]
        for folder, inner, files in os.walk(root):
            inner[:] = (each for each in inner if each != "__pycache__")
            prefix = package.__name__ + folder.removeprefix(root).replace(os.sep, ".")
            for file in files:
                stem, _, kind = file.partition(".")
                name = prefix if stem == "__init__" else f"{prefix}.{stem}"
                if kind == "py" and name not in sys.modules:
                    yield name, os.path.join(folder, file)
