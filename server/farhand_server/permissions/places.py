"""Questions about where a resolved path lies."""

import os
from collections.abc import Iterable
from pathlib import Path


def is_within(path: Path | str, folder: Path | str) -> bool:
    """Path.is_relative_to for resolved paths, at a tenth of its cost."""
    return f"{path}/".startswith(str(folder).rstrip("/") + "/")


def is_closed(path: Path, closed: Iterable[Path]) -> bool:
    # Here and below, letter case is ignored because macOS opens a file under any spelling.
    return any(is_within(str(path).casefold(), str(folder).casefold()) for folder in closed)


def is_git_data(path: Path) -> bool:
    return "/.git/" in f"{path}/".casefold()


def is_in_bare_repository(path: Path) -> bool:
    """Whether git's files are here under another name, as where `.git` is a link or a file."""
    return any(
        all(os.access(f"{folder}/{part}", os.F_OK) for part in ("HEAD", "objects", "refs"))
        for folder in path.parents
    )


def spell(name: Path | str) -> str:
    """A file's name as valid text on one line, whatever bytes it is made of."""
    text = os.fsencode(name).decode(errors="backslashreplace")
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
