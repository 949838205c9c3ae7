"""Looks through a workspace, before each command, for repositories and denied files."""

import os
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from farhand_server.permissions.deny import Denials

MOST_FOLDERS = 1000
_PASSED_OVER = frozenset((".git", ".venv", "venv", "node_modules", "__pycache__", ".tox"))
# A folder that changed within this time may change again and keep its timestamp.
_UNSETTLED_NS = 20_000_000


@dataclass(frozen=True)
class _Folder:
    changed: int
    below: list[str]
    is_checkout: bool
    denied: list[Path]


@lru_cache(maxsize=16)
def _known(workspace: Path, rules: tuple[str, ...]) -> dict[str, _Folder]:
    return {}


def survey(workspace: Path, denials: Denials) -> tuple[list[Path], list[Path]]:
    """The checkouts, and what the rules name, in the folders nearest to the top."""
    known = _known(workspace, denials.texts)
    if len(known) > 4 * MOST_FOLDERS:
        known.clear()
    checkouts, denied = [], []
    queue = [str(workspace)]
    for path in queue:
        try:
            changed = os.lstat(path).st_ctime_ns
            folder = known.get(path)
            if folder is None or folder.changed != changed:
                folder = known[path] = _list(path, changed, denials)
        except OSError:
            continue
        if folder.is_checkout:
            checkouts.append(Path(path))
        denied += folder.denied
        queue += folder.below[: MOST_FOLDERS - len(queue)]
    return checkouts, denied


def _list(path: str, changed: int, denials: Denials) -> _Folder:
    if time.time_ns() - changed < _UNSETTLED_NS:
        changed = 0
    below, denied, is_checkout = [], [], False
    with os.scandir(path) as entries:
        for entry in entries:
            is_checkout |= entry.name == ".git"
            if denials.paths and denials.against(entry.path, writing=True):
                denied.append(Path(entry))
            if entry.name not in _PASSED_OVER and entry.is_dir(follow_symlinks=False):
                below.append(entry.path)
    return _Folder(changed, sorted(below)[:MOST_FOLDERS], is_checkout, denied)
