"""Reads a folder's files into an index.

`git add` and `git status` are not used: they start git in each nested repository, under
whatever config that has.
"""

import os
import stat
from collections.abc import Collection, Iterable
from pathlib import Path

from farhand_server.workspaces.repository.git import Git
from farhand_server.workspaces.repository.names import folders_of, joined, split
from farhand_server.workspaces.repository.objects import SUBMODULE

# What tools leave behind, in a repository that does not ignore it.
_LITTER = (
    *("__pycache__/", "*.pyc", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".tox/"),
    *(".venv/", "*.egg-info/", ".coverage", "node_modules/", ".DS_Store"),
)


def differing(git: Git, *, new: bool) -> set[str]:
    """The paths at which the files are not as the index has them."""
    others = ["--others", "--exclude-standard", *(f"--exclude={each}" for each in _LITTER)]
    while True:
        paths = set(split(git.run("ls-files", "-z", "--modified", *(others if new else ()))))
        if not (nested := [path for path in paths if path.endswith("/")]):
            return paths
        # Git looks into a nested repository once the index has an entry there. This one has no
        # file, so it goes again when the rest is read.
        empty = git.line("hash-object", "--stdin")
        entries = (f"100644 {empty}\t{folder}.farhand-absent" for folder in nested)
        git.run("update-index", "-z", "--index-info", feed=joined(entries))
        if nested == [p for p in nested if not git.run("ls-files", "-z", "--", p)]:
            return paths - {*nested}


def read_in(git: Git, paths: Collection[str], *, moves_submodules: bool = False) -> None:
    """Make the index agree with the files at `paths`, ignored or not."""
    kinds = kinds_of(git, paths)
    present = {path for path, kind in kinds.items() if kind in (stat.S_IFREG, stat.S_IFLNK)}
    gone = set(paths) - present
    if folders := {path for path, kind in kinds.items() if kind == stat.S_IFDIR}:
        kept = folders & submodules(git).keys()
        gone -= kept
        present |= kept if moves_submodules else set()
    if gone:
        git.run("update-index", "--force-remove", "-z", "--stdin", feed=joined(sorted(gone)))
    if present:
        options = "--add", "--remove", "--replace", "-z", "--stdin"
        git.run("update-index", *options, feed=joined(sorted(present)))


def submodules(git: Git) -> dict[str, str]:
    """The commit of each, by path."""
    records = split(git.run("ls-files", "-z", "--stage"))
    links = (record.split("\t", 1) for record in records if record.startswith(SUBMODULE))
    return {path: entry.split()[1] for entry, path in links}


def kinds_of(git: Git, paths: Iterable[str]) -> dict[str, int]:
    """The file type at each path. 0 for nothing, as for what lies beyond a link."""
    known: dict[str, int] = {}
    names: dict[Path, set[str]] = {}
    is_blind_to_case = git.is_on("core.ignorecase")

    def kind(path: str) -> int:
        if path not in known:
            known[path] = (
                look(path) if all(kind(f) == stat.S_IFDIR for f in folders_of(path)[:1]) else 0
            )
        return known[path]

    def look(path: str) -> int:
        file = git.folder / path
        try:
            found = stat.S_IFMT(file.lstat().st_mode)
        except FileNotFoundError:
            return 0
        if is_blind_to_case and found != stat.S_IFDIR and path.isascii():
            if file.parent not in names:
                names[file.parent] = set(os.listdir(file.parent))
            return found if file.name in names[file.parent] else 0
        return found

    return {path: kind(path) for path in paths}


def files_as_tree(git: Git, *, new: bool) -> str:
    """A checkout as it stands. Its index is only read."""
    with git.scratch_index(copied=True) as scratch:
        read_in(scratch, differing(scratch, new=new), moves_submodules=True)
        return scratch.line("write-tree")
