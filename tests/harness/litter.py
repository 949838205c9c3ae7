"""Removes what tests leave outside their own folders."""

import shutil
from pathlib import Path


def remove_left_by(*killed):
    """Farhand itself sweeps these up only after an hour."""
    names = tuple(f"farhand-{kind}-{each.pid}-" for kind in ("link", "trial") for each in killed)
    for folder in Path("/tmp").glob("farhand-*"):
        if folder.name.startswith(names):
            shutil.rmtree(folder, ignore_errors=True)


def remove_sockets(home):
    """A home with a long path keeps them in /tmp."""
    if (sockets := home.sockets) != home.state:
        shutil.rmtree(sockets, ignore_errors=True)
