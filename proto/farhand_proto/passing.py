"""Private folders for a socket that is needed for a moment. What a kill leaves is swept up."""

import contextlib
import functools
import os
import shutil
import tempfile
import time
from pathlib import Path

# Not TMPDIR, whose path may be too long for a socket.
_PARENT = Path("/tmp")
_ABANDONED_SECONDS = 3600


def passing_folder(purpose: str) -> Path:
    """A new one, which the caller removes."""
    _sweep(_PARENT, purpose)
    return Path(tempfile.mkdtemp(prefix=f"farhand-{purpose}-{os.getpid()}-", dir=_PARENT))


@functools.cache
def _sweep(parent: Path, purpose: str) -> None:
    # By age, since the process ids of another container say nothing here.
    for folder in parent.glob(f"farhand-{purpose}-*"):
        with contextlib.suppress(OSError):
            found = folder.lstat()
            if found.st_uid == os.getuid() and time.time() - found.st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(folder)
