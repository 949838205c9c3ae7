"""Gathers what is writable, protected and hidden into the fewest bounds that say the same."""

import os
from collections.abc import Iterable
from pathlib import Path

from farhand_server.permissions.places import is_within
from farhand_server.permissions.sandbox.bounds import Bounds, Mode

TMP = Path("/tmp")


class Layout:
    # Paths are kept as strings, because this runs for each command and Path is slow.
    def __init__(self, writable: Iterable[Path]) -> None:
        self._modes = dict.fromkeys(map(str, writable), Mode.WRITABLE)
        self._reserved: dict[str, None] = {}
        self._tmp: Path | None = None

    def restrict(self, path: Path | str, mode: Mode) -> None:
        """`path` exists and is resolved. READ_ONLY also uncovers it within a hidden folder."""
        self._modes[str(path)] = max(mode, self._modes.get(str(path), mode))

    def protect(self, name: Path, mode: Mode) -> None:
        """Keep a name from changing, whether it is a file, a link or not there at all."""
        real = os.path.realpath(name)
        if not os.path.exists(real):
            self._reserve(real)
        elif mode is Mode.FORBIDDEN or self._is_writable(real):
            self.restrict(real, mode)
        if real != str(name):
            for link in filter(os.path.islink, (name, *name.parents)):
                self._reserve(os.path.join(os.path.realpath(link.parent), link.name))

    def replace_tmp(self, own: Path, needed: Iterable[str]) -> None:
        """Put `own` at /tmp. The machine's folders there that hold `needed` paths stay in view."""
        self._tmp = own
        for name in {path.split("/")[2] for path in needed if path.startswith("/tmp/")}:
            top = f"/tmp/{name}"
            if os.path.isdir(top) and os.path.realpath(top) == top:
                if (own / name).is_symlink():
                    (own / name).unlink()
                self._modes.setdefault(top, Mode.READ_ONLY)

    def bounds(self, workspace: Path, *, network: bool) -> Bounds:
        kept: dict[str, Mode] = {}
        for path in sorted(self._modes):
            mode, above = self._modes[path], _mode_at(path, kept)
            is_unseen = self._tmp and above is None and is_within(path, TMP)
            if above not in (mode, Mode.FORBIDDEN) and not (is_unseen and mode >= Mode.HIDDEN):
                kept[path] = mode
        reserved = [name for name in self._reserved if _mode_at(name, kept) is Mode.WRITABLE]
        pinned = set()
        for path in (*kept, *reserved):
            folder = os.path.dirname(path)
            while folder not in kept and _mode_at(folder, kept) is Mode.WRITABLE:
                pinned.add(folder)
                folder = os.path.dirname(folder)
        return Bounds(
            workspace,
            {Path(path): mode for path, mode in kept.items()},
            frozenset(map(Path, filter(os.path.isdir, pinned))),
            tuple(map(Path, reserved)),
            self._tmp,
            network,
        )

    def _reserve(self, name: str) -> None:
        if self._is_writable(name):
            self._reserved[name] = None

    def _is_writable(self, path: str) -> bool:
        return _mode_at(path, self._modes) is Mode.WRITABLE


def _mode_at(path: str, modes: dict[str, Mode]) -> Mode | None:
    while path and path not in modes:
        path = path.rpartition("/")[0]
    return modes.get(path)
