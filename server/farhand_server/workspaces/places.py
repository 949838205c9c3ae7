"""Decides which directory a conversation works in."""

import contextlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.conversations_pb2 import Place
from farhand_proto.wire import as_text
from farhand_server.errors import Invalid, NotFound, Refusal


@dataclass(frozen=True)
class Project:
    path: Path
    # It is the home or the temporary directory, which no agent should be let loose in unasked.
    needs_scratch: bool = False
    # Where in it the person is, as a relative path; "" for its root.
    folder: str = ""
    discussion: bool = False
    # The repository of which a conversation there gets a worktree.
    apart: Path | None = None

    @property
    def root(self) -> Path | None:
        """None where there is no project to speak of."""
        return None if self.needs_scratch else self.path

    @property
    def key(self) -> str:
        """What its conversations are filed under."""
        return "" if self.discussion else str(self.path)


def find_project(place: Place, environment: Mapping[str, str], default: str = "") -> Project:
    if place.discussion:
        return Project(_resolved("~"), needs_scratch=True, discussion=True)
    if place.workspace:
        root = directory(place.workspace)
        with contextlib.suppress(Refusal):
            if os.path.isabs(place.directory):
                return _entered(root, directory(place.directory))
        return Project(root)
    if default and not place.directory:
        return Project(directory(default))
    start = directory(place.directory)
    shared = {*map(_resolved, ("~", "/", "/tmp", "/var/tmp", environment.get("TMPDIR") or "/tmp"))}
    # A repository of dotfiles must not make a workspace of the whole home.
    for folder in (each for each in (start, *start.parents) if each not in shared):
        if os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git" / "HEAD"):
            return _entered(folder, start)
    return Project(start, start in shared)


def _entered(root: Path, start: Path) -> Project:
    return Project(root, folder=str(start.relative_to(root)) if root in start.parents else "")


def checked_path(typed: str) -> str:
    if "\0" in typed or len(typed) > 4096:
        raise Invalid("That is not a path.")
    return typed


def directory(typed: str) -> Path:
    """An existing directory, named relative to the user's home unless absolute."""
    path = _resolved(checked_path(typed))
    if as_text(str(path)) != str(path):
        raise Invalid(f"{typed} leads to a path that is not UTF-8, which no workspace can have.")
    if not os.path.isdir(path):
        raise NotFound(f"{path} is not a directory on {os.uname().nodename}.")
    return path


def _resolved(typed: str) -> Path:
    return Path(os.path.realpath(Path.home() / os.path.expanduser(typed)))
