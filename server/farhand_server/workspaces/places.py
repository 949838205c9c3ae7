"""Decides which directory a conversation works in."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.conversations_pb2 import Place
from farhand_proto.wire import as_text
from farhand_server.errors import Invalid, NotFound


@dataclass(frozen=True)
class Project:
    path: Path
    # It is the home or the temporary directory, which no agent should be let loose in unasked.
    needs_scratch: bool = False


def find_project(place: Place, environment: Mapping[str, str], default: str = "") -> Project:
    if place.workspace:
        return Project(directory(place.workspace))
    if default and not place.directory:
        return Project(directory(default))
    start = directory(place.directory)
    for folder in (start, *start.parents):
        if os.path.isfile(folder / ".git") or os.path.isfile(folder / ".git" / "HEAD"):
            return Project(folder)
    shared = ("~", "/", "/tmp", "/var/tmp", environment.get("TMPDIR") or "/tmp")
    return Project(start, any(start == _resolved(each) for each in shared))


def directory(typed: str) -> Path:
    """An existing directory, named relative to the user's home unless absolute."""
    if "\0" in typed or len(typed) > 4096:
        raise Invalid("That is not a path.")
    path = _resolved(typed)
    if as_text(str(path)) != str(path):
        raise Invalid(f"{typed} leads to a path that is not UTF-8, which no workspace can have.")
    if not os.path.isdir(path):
        raise NotFound(f"{path} is not a directory on {os.uname().nodename}.")
    return path


def _resolved(typed: str) -> Path:
    return Path(os.path.realpath(Path.home() / os.path.expanduser(typed)))
