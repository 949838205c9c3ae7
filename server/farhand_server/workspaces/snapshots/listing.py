"""Knows which files a snapshot covers, and lists again only the folders that have changed."""

import os
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from operator import attrgetter

from farhand_server.workspaces.snapshots.disk import Disk
from farhand_server.workspaces.snapshots.errors import TooLarge, Unavailable
from farhand_server.workspaces.snapshots.git import Git
from farhand_server.workspaces.snapshots.ignores import Rules, contents

MOST_FILES = 200_000

signature = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode")


def stamp(found: os.stat_result, began: int) -> int | None:
    """A number that the next change will alter, or None if that could come in the same tick."""
    tick = 50_000_000 if found.st_ctime_ns % 1_000_000_000 else 2_050_000_000
    return hash(signature(found)) if found.st_ctime_ns + tick < began else None


@dataclass(slots=True, eq=False)
class Folder:
    """What was last seen of a folder. `path` ends in a slash, or is empty for the workspace."""

    path: bytes
    rules: Rules
    stamp: int | None = None
    # The text of its .gitignore.
    patterns: bytes | None = None
    is_repository: bool = False
    # Each file's stamp when it was last stored.
    files: dict[bytes, int | None] = field(default_factory=dict)
    folders: dict[bytes, "Folder"] = field(default_factory=dict)
    # For each name that is left out, whether it is a folder.
    left_out: dict[bytes, bool] = field(default_factory=dict)
    tree: bytes | None = None
    # The names that `tree` has wrong.
    outdated: tuple[bytes, ...] = ()

    def names(self) -> dict[bytes, bool]:
        """Each name, and whether it is a folder."""
        return dict.fromkeys(self.files, False) | dict.fromkeys(self.folders, True) | self.left_out

    def add(self, name: bytes, is_folder: bool, left_out: bool) -> bool:
        """Put `name` where it belongs, and say whether it was not there."""
        if name in (self.left_out if left_out else self.folders if is_folder else self.files):
            return False
        self.drop(name)
        if left_out:
            self.left_out[name] = is_folder
        elif is_folder:
            self.folders[name] = Folder(self.path + name + b"/", self.rules)
        else:
            self.files[name] = None
        return True

    def drop(self, name: bytes) -> None:
        for group in (self.files, self.folders, self.left_out):
            group.pop(name, None)


class Listing:
    def __init__(self, git: Git, disk: Disk, pinned: set[bytes], stop: threading.Event) -> None:
        self._disk = disk
        self._pinned = pinned
        self._stop = stop
        self._root = Folder(b"", Rules.around(git, disk.root))
        self._git = git
        # Rules with a changed .gitignore, which may now match files that are tracked.
        self._rewritten: set[Rules] = set()

    def admit(self, path: bytes) -> None:
        """Look again at `path`, which is newly pinned."""
        folder: Folder | None = self._root
        for name in path.split(b"/"):
            if folder:
                if folder.left_out.pop(name, None) is not None:
                    folder.stamp = None
                    folder.outdated += (name,)
                folder = folder.folders.get(name)

    def refresh(self) -> list[Folder]:
        """Every folder, each after its parent. Git is asked about new names a level at a time."""
        began = time.time_ns()
        everything: list[Folder] = []
        level = [(self._root, False)]
        count = 0
        while level:
            listed: dict[Rules, dict[Folder, dict[bytes, bool]]] = defaultdict(dict)
            doubted: set[Folder] = set()
            for folder, doubt in level:
                self.check_stop()
                names, doubt = self._look(folder, doubt, began)
                if names is not None:
                    listed[folder.rules][folder] = names
                if doubt:
                    doubted.add(folder)
            while self._rewritten:
                self._rewritten.pop().find_tracked()
            for rules, folders in listed.items():
                self._sort(rules, folders, doubted)
            everything += (folder for folder, _ in level)
            count += sum(1 + len(folder.files) for folder, _ in level)
            if count > MOST_FILES:
                raise _too_many()
            below = []
            for folder, _ in level:
                for inner in folder.folders.values():
                    if not inner.is_repository:
                        inner.rules = folder.rules
                    below.append((inner, folder in doubted))
            level = below
        return everything

    def check_stop(self) -> None:
        if self._stop.is_set():
            raise Unavailable("The engine is stopping.")

    def _look(
        self, folder: Folder, doubt: bool, began: int
    ) -> tuple[dict[bytes, bool] | None, bool]:
        """The folder's names if they need sorting, and whether earlier verdicts are in doubt."""
        place = self._disk.root + folder.path
        names = None
        try:
            found = os.lstat(place)
            if hash(signature(found)) != folder.stamp:
                folder.stamp = stamp(found, began)
                names = _names(place)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            if not folder.path:
                raise
            folder.stamp, names = None, {}
        if names is not None and (b".git" in names) != folder.is_repository:
            folder.is_repository = b".git" in names
            doubt = True
            if folder.is_repository:
                folder.rules = folder.rules.nested(place)
            else:
                folder.rules = Rules.around(self._git, place)
        fresh = folder.rules.base == place and folder.rules.refresh()
        patterns = None
        if b".gitignore" in names if names is not None else folder.patterns is not None:
            patterns = contents(place + b".gitignore")
        if patterns != folder.patterns:
            folder.patterns = patterns
            doubt = True
            if self._root.tree:
                self._rewritten.add(folder.rules)
        doubt |= fresh
        if doubt and names is None:
            names = folder.names()
        return names, doubt

    def _sort(
        self, rules: Rules, listed: dict[Folder, dict[bytes, bool]], doubted: set[Folder]
    ) -> None:
        """Divide each folder's names into files, folders and what is left out."""
        start = len(rules.base) - len(self._disk.root)
        out: set[bytes] = set()
        unknown = []
        arrivals: dict[Folder, dict[bytes, bool]] = {}
        for folder, names in listed.items():
            known = folder.names()
            gone = [name for name, is_folder in known.items() if names.get(name) != is_folder]
            for name in gone:
                folder.drop(name)
            folder.outdated += tuple(gone)
            if folder not in doubted:
                names = {name: kind for name, kind in names.items() if known.get(name) != kind}
            arrivals[folder] = names
            for name in names:
                path = folder.path + name
                if self._disk.is_barred(path):
                    out.add(path[start:])
                elif path not in self._pinned and path[start:] not in rules.tracked:
                    unknown.append(path[start:])
        if unknown:
            out |= rules.ignored(unknown)
        for folder, names in arrivals.items():
            prefix = folder.path[start:]
            folder.outdated += tuple(
                name for name, kind in names.items() if folder.add(name, kind, prefix + name in out)
            )


def _names(place: bytes) -> dict[bytes, bool]:
    """Each name in a folder, and whether it is a folder itself."""
    names = {}
    with os.scandir(place) as entries:
        for entry in entries:
            names[entry.name] = entry.is_dir(follow_symlinks=False)
            if len(names) > MOST_FILES:
                raise _too_many()
    return names


def _too_many() -> TooLarge:
    return TooLarge(f"it has over {MOST_FILES:,} files and folders")
