"""Carries a change into a user's files, around their own edits: all of it or none."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from farhand_server.workspaces.repository.git import Git, stamp
from farhand_server.workspaces.repository.names import folders_of, joined, split
from farhand_server.workspaces.repository.objects import SUBMODULE, Change, changes, edited, merged
from farhand_server.workspaces.repository.scanning import kinds_of, read_in


class InTheWay(Exception):
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths


@dataclass(frozen=True)
class Carrying:
    """The change from the tree `base` to the tree `result`, on its way into a checkout."""

    git: Git
    base: str
    result: str

    def onto(self, part: str, current: str) -> str:
        """`current` with the change made. What an earlier try did to `part` is not done twice."""
        note = self._note(part)
        with contextlib.suppress(FileNotFoundError, ValueError):
            base, result, before, after = note.read_text().split()
            if (base, result) == (self.base, self.result) and self.git.find(f"{after}^{{tree}}"):
                pending = changes(self.git, current, after)
                done = changes(self.git, before, after).items()
                undone = {path: change.old for path, change in done if path not in pending}
                current = edited(self.git, current, undone)
        tree, conflicts = merged(self.git, self.base, current, self.result)
        if conflicts:
            raise InTheWay(conflicts)
        draft = note.with_suffix(".new")
        # A chat's commands can write in git's folder, and may have left a link there.
        draft.unlink(missing_ok=True)
        with open(draft, "x") as file:
            file.write(f"{self.base} {self.result} {current} {tree}")
        draft.replace(note)
        return tree

    def forget(self) -> None:
        for part in ("files", "index"):
            self._note(part).unlink(missing_ok=True)

    @contextlib.contextmanager
    def into_files(self, rest: str, *, sparsely: bool) -> Iterator[None]:
        """Write it, and take it back if the block fails. `rest` stands for the files not read."""
        git = self.git
        left_out = _left_out(git)
        paths = set(changes(git, self.base, self.result))
        while True:
            folders = kinds_of(git, {folder for path in paths for folder in folders_of(path)})
            paths |= {path for path, kind in folders.items() if kind not in (0, stat.S_IFDIR)}
            stamps = {path: stamp(git.folder / path) for path in paths}
            absent = {path for path in paths & left_out if stamps[path] is None}
            with git.scratch_index() as scratch:
                scratch.run("read-tree", rest)
                read_in(scratch, paths - absent)
                current = scratch.line("write-tree")
            wanted = self.onto("files", current)
            todo = changes(git, current, wanted)
            if todo.keys() <= paths:
                break
            # The change has followed a file that the user renamed.
            paths |= todo.keys()
        if sparsely:
            todo = {path: change for path, change in todo.items() if path not in absent}
        _check_room(git, todo)
        with _staged(git, wanted, todo) as stage, contextlib.ExitStack() as undo:
            if touched := [path for path in todo if stamp(git.folder / path) != stamps[path]]:
                raise InTheWay(touched)
            # Removals first, as a file may give way to a folder.
            for number, path in enumerate(sorted(todo, key=lambda path: bool(todo[path].new))):
                _put(git.folder, path, todo[path], stage, stage / str(number), undo)
            yield
            undo.pop_all()

    def _note(self, part: str) -> Path:
        return self.git.own / f"farhand-{part}"


def _left_out(git: Git) -> set[str]:
    """What a sparse checkout has no files for."""
    if not git.is_on("core.sparsecheckout"):
        return set()
    return {each[2:] for each in split(git.run("ls-files", "-z", "-t")) if each[0] == "S"}


def _is_file(entry: str) -> bool:
    return bool(entry) and not entry.startswith(SUBMODULE)


def _check_room(git: Git, todo: dict[str, Change]) -> None:
    """No tree shows what a folder holds that git does not track, or a name in another case."""
    leaving = {git.folder / path for path, change in todo.items() if not change.new}
    folded = {str(file).casefold() for file in leaving}
    arriving = [path for path, (old, new) in todo.items() if _is_file(new) and not _is_file(old)]
    parents = kinds_of(git, {os.path.dirname(path) for path in arriving} - {""})
    for path in arriving:
        file = git.folder / path
        if parents.get(os.path.dirname(path), stat.S_IFDIR) != stat.S_IFDIR:
            blocking = kinds_of(git, folders_of(path)).items()
            held = {git.folder / f for f, kind in blocking if kind not in (0, stat.S_IFDIR)}
        elif stamp(file) == []:
            held = {each for each in file.rglob("*") if stamp(each)}
        else:
            held = {file} if stamp(file) and str(file).casefold() not in folded else set()
        if others := held - leaving:
            raise InTheWay([str(each.relative_to(git.folder)) for each in others])


@contextlib.contextmanager
def _staged(git: Git, tree: str, todo: dict[str, Change]) -> Iterator[Path]:
    """A folder whose `new` has the files as git would check them out, ready to be renamed."""
    is_near = git.own.stat().st_dev == git.folder.stat().st_dev
    stage = (git.own if is_near else git.folder) / ".farhand-stage"
    shutil.rmtree(stage, ignore_errors=True)
    stage.mkdir()
    (stage / "new").mkdir()
    try:
        (stage / ".gitignore").write_text("*\n")
        with git.at(stage / "new", git.own).scratch_index() as scratch:
            scratch.run("read-tree", tree)
            files = (path for path, change in todo.items() if _is_file(change.new))
            scratch.run("checkout-index", "-z", "--stdin", feed=joined(files))
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _put(
    top: Path, path: str, change: Change, stage: Path, spare: Path, undo: contextlib.ExitStack
) -> None:
    """Each file is at every moment either as it was or as it will be."""
    file, new = top / path, stage / "new" / path
    if stamp(file):
        shutil.copy2(file, spare, follow_symlinks=False)
        undo.callback(_move, spare, file)
    elif _is_file(change.new):
        undo.callback(_remove, top, path)
    if _is_file(change.new):
        if all(each.is_file() and not each.is_symlink() for each in (file, new)):
            new.chmod(_mode(file.stat().st_mode, change))
        _move(new, file)
    elif not change.new:
        _remove(top, path)
    elif stamp(file) != []:
        _remove(top, path)
        file.mkdir(parents=True)


def _mode(mode: int, change: Change) -> int:
    """A private file stays private."""
    if change.old[:6] != change.new[:6]:
        mode = mode | (mode & 0o444) >> 2 if change.new.startswith("100755") else mode & ~0o111
    return stat.S_IMODE(mode)


def _move(source: Path, file: Path) -> None:
    if stamp(file) == []:
        for folder, _, _ in os.walk(file, topdown=False):
            os.rmdir(folder)
    file.parent.mkdir(parents=True, exist_ok=True)
    os.replace(source, file)


def _remove(top: Path, path: str) -> None:
    if stamp(top / path):
        (top / path).unlink()
    for folder in (path, *folders_of(path)):
        with contextlib.suppress(OSError):
            (top / folder).rmdir()
