"""Runs git on the engine's own store, out of reach of any other configuration."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Container, Mapping
from pathlib import Path

from farhand_server.workspaces.snapshots.errors import Unavailable

_PATIENCE_SECONDS = 30

# No ref leads to a snapshot, so it is preciousObjects that keeps gc and prune away from them.
_CONFIG = b"""\
[core]
repositoryFormatVersion = 1
compression = 1
[extensions]
preciousObjects = true
[gc]
auto = 0
"""


class Git:
    """Makes the store if need be. Nothing here uses an index or a ref, so nothing takes a lock."""

    def __init__(self, folder: Path) -> None:
        program = shutil.which("git")
        if program is None:
            raise Unavailable(
                f"Files cannot be rewound, as there is no git on {os.uname().nodename}. "
                "Install git there."
            )
        self.folder = folder
        self.scratch = folder / "scratch"
        self._program = os.path.abspath(program)
        self._environment = {
            "GIT_DIR": str(folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "LC_ALL": "C",
        }
        shutil.rmtree(self.scratch, ignore_errors=True)
        for part in ("objects/pack", "refs", "scratch"):
            (folder / part).mkdir(parents=True, exist_ok=True)
        for cut_off in folder.glob("objects/pack/tmp_*"):
            cut_off.unlink(missing_ok=True)
        self.save(folder / "HEAD", b"ref: refs/heads/none\n")
        self.save(folder / "config", _CONFIG)

    def save(self, path: Path | str, content: bytes) -> None:
        """Write a file of the store, whole or not at all."""
        descriptor, draft = tempfile.mkstemp(dir=self.scratch)
        with open(descriptor, "wb") as file:
            file.write(content)
        os.replace(draft, path)

    def run(
        self,
        *arguments: str | Path,
        feed: bytes = b"",
        cwd: bytes | None = None,
        environment: Mapping[str, str] | None = None,
        accept: Container[int] = (0,),
    ) -> subprocess.CompletedProcess[bytes]:
        done = subprocess.run(
            [self._program, *arguments],
            input=feed,
            capture_output=True,
            cwd=cwd or self.folder,
            env={**self._environment, **(environment or {})},
            timeout=_PATIENCE_SECONDS,
        )
        if done.returncode not in accept:
            said = done.stderr.decode(errors="replace").strip()
            raise OSError(f"git said {said[-300:]!r}")
        return done

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [self._program, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=self.folder,
            env=self._environment,
        )
