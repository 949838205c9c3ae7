"""Takes back what a command did to a protected name that no mount could hold.

A mount needs a file or folder to stand on. A name that is missing, or is a link, is instead checked
afterwards, and whatever has taken its place is renamed. Nothing is deleted.
"""

import os
import secrets
from collections.abc import Collection, Iterable
from pathlib import Path

from farhand_server.permissions import gitfiles
from farhand_server.permissions.sandbox.placeholder import is_placeholder
from farhand_server.settings.files import holds_only_what_was_set


class Reserved:
    def __init__(self, names: Iterable[Path], workspace: Path, gits: Collection[Path]) -> None:
        self._before = {name: _link(name) for name in names}
        self._gits = gits
        self._workspace = workspace
        self._had_repository = os.path.lexists(workspace / ".git")

    def restore(self, *, only_git: bool = False) -> list[Path]:
        """The names that had to be put right.

        `only_git` is for a long job, during which the user may well make the other names.
        """
        before = {
            n: link for n, link in self._before.items() if link or not only_git or n in self._gits
        }
        if not self._had_repository and os.path.lexists(self._workspace / ".git"):
            before = before | dict.fromkeys(gitfiles.additions(self._workspace), "")
        changed = []
        for name, link in before.items():
            is_there = os.path.lexists(name)
            if is_there and not link and (is_placeholder(name) or holds_only_what_was_set(name)):
                continue
            if (_link(name) != link if link else is_there) and name.parent.is_dir():
                if is_there:
                    name.rename(f"{name}.refused-{secrets.token_hex(3)}")
                if link:
                    name.symlink_to(link)
                changed.append(name)
        return changed


def _link(name: Path) -> str:
    return os.readlink(name) if os.path.islink(name) else ""
