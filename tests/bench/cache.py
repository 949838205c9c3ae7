"""What is costly to build, kept from one run of the benchmark to the next."""

import hashlib
import shutil
import sys
from pathlib import Path

from farhand_server.store import migrations


def cached(folder, build, recipe):
    """`build(folder)` runs again if it was cut short, or its file or a migration has changed."""
    sources = [Path(recipe), *sorted(Path(migrations.__file__).parent.glob("versions/*.py"))]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
    stamp = folder / "built"
    if not (stamp.exists() and stamp.read_text() == digest):
        print(f"  building {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(folder)
        stamp.write_text(digest)
    return folder
