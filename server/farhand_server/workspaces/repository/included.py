"""Copies into a worktree the files that a project needs and git does not track."""

import glob
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from farhand_server.errors import Invalid


def copy_included(top: Path, worktree: Path, patterns: Sequence[str]) -> list[str]:
    """Returns the paths of what it copied. What the worktree has already stays as it is."""
    copied = []
    top, worktree = top.resolve(), worktree.resolve()
    for path in dict.fromkeys(path for pattern in patterns for path in _matches(top, pattern)):
        source, target = top / path, worktree / path
        # A repository may set the list, and a link must not lead the copy in or out.
        if os.path.lexists(target) or any(f.parent.resolve() != f.parent for f in (source, target)):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            is_inside = source.resolve().is_relative_to(top) and source.is_file()
            if is_inside and ".git" not in source.resolve().relative_to(top).parts:
                shutil.copy2(source, target)
            else:
                target.symlink_to(source.resolve())
        elif source.is_file():
            shutil.copy2(source, target)
        copied.append(path)
    return copied


def _matches(top: Path, pattern: str) -> Iterator[str]:
    if os.path.isabs(pattern) or ".." in Path(pattern).parts or "\0" in pattern:
        raise Invalid(
            f"project.include has {pattern!r}, which is not a path inside the repository."
        )
    for match in glob.glob(pattern, root_dir=top, recursive=True, include_hidden=True):
        found = top / match
        is_folder = found.is_dir() and not found.is_symlink()
        for file in found.rglob("*") if is_folder else [found]:
            path = file.relative_to(top)
            if ".git" not in path.parts and (file.is_symlink() or not file.is_dir()):
                yield str(path)
