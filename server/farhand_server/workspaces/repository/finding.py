"""Finds the repositories of a project, without running git."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path

from farhand_server.errors import Invalid, NotFound, Refusal
from farhand_server.workspaces.places import directory
from farhand_server.workspaces.repository.names import listed

_DEPTH = 2
_MOST_FOLDERS = 300


def is_top(folder: Path | str) -> bool:
    return os.path.isfile(f"{folder}/.git/HEAD") or os.path.isfile(f"{folder}/.git")


def has_repository(project: Path) -> bool:
    return any(repositories(project))


def repositories(project: Path) -> Iterator[Path]:
    """The project's own, or else those up to two folders below it."""
    waiting = [(str(project), 0)]
    for folder, depth in waiting:
        if is_top(folder):
            yield Path(folder)
        elif depth < _DEPTH and len(waiting) < _MOST_FOLDERS:
            room = _MOST_FOLDERS - len(waiting)
            waiting += ((inner, depth + 1) for inner in _folders(folder)[:room])


async def pick(project: Path, typed: str) -> Path:
    """The top of the repository that `typed` names, or of the project's only one."""
    return await asyncio.to_thread(choose, project, typed)


def choose(project: Path, typed: str) -> Path:
    found = list(repositories(project))
    names = listed([str(top.relative_to(project)) for top in found], most=20)
    if not typed:
        if len(found) > 1:
            raise Invalid(f"{project} has several repositories. Name one with --repo: {names}.")
        if not found:
            raise Refusal(
                f"{project} on {os.uname().nodename} is not the top of a git repository, and "
                'holds none. Run "git init" there.'
            )
        return found[0]
    try:
        top = directory(str(project / os.path.expanduser(typed)))
        if is_top(top) and top.is_relative_to(project):
            return top
    except NotFound:
        if len(alike := [top for top in found if top.name.casefold() == typed.casefold()]) == 1:
            return alike[0]
    raise NotFound(f"{typed} is not a repository in {project}, which has: {names or 'none'}.")


def _folders(parent: str) -> list[str]:
    try:
        with os.scandir(parent) as entries:
            return sorted(
                entry.path
                for entry in entries
                if entry.is_dir(follow_symlinks=False)
                and not entry.name.startswith((".", "node_modules"))
            )
    except OSError:
        return []
