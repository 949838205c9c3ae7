"""An empty folder for a mount to stand on, while a long job could otherwise make it and fill it.

What appears during a job may be the user's work, so it cannot be taken back afterwards. The folder
goes with the last sandbox beside it, because its removal would undo each one's mount.
"""

import contextlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

_sandboxes: Counter[Path] = Counter()
_made: set[Path] = set()


@contextlib.contextmanager
def placeholder(folder: Path, *, needed: bool) -> Iterator[None]:
    """Around every sandbox that protects `folder`."""
    if needed:
        with contextlib.suppress(OSError):
            folder.mkdir()
            _made.add(folder)
    _sandboxes[folder] += 1
    try:
        yield
    finally:
        _sandboxes[folder] -= 1
        if not _sandboxes[folder]:
            del _sandboxes[folder]
            if folder in _made:
                _made.remove(folder)
                with contextlib.suppress(OSError):  # The user has put something in it.
                    folder.rmdir()


def is_placeholder(name: Path) -> bool:
    with contextlib.suppress(OSError):
        return name in _made and not name.is_symlink() and not any(name.iterdir())
    return False
