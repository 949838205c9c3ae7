"""Runs on the far machine, alone: installs the wheel on standard input in a new environment.

install/0.1.0-1f2e3d4c/   an environment, never changed once made: an engine may be running in it
install/current           a link to the newest, moved only when that one works
"""

import fcntl
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import urlencode

_PROGRESS = ("Collecting", "Building", "Installing", "Resolved", "Downloading", "Prepared")
_PROGRESS_SECONDS = 2
# Marks an environment as not whole, and holds its wheel.
_UNFINISHED = ".unfinished"


class Installer:
    def __init__(self, nonce: str, root: Path, uv: str) -> None:
        self._nonce = nonce
        self._root = root
        self._uv = uv

    def tell(self, **fields: str) -> None:
        query = urlencode(fields, errors="surrogateescape")
        print(f"farhand:{self._nonce} {query}", flush=True)

    def install(self, name: str, wheel: bytes) -> None:
        self._root.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._root.mkdir(mode=0o700, exist_ok=True)
        with open(self._root / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._remove_unfinished()
            folder = self._root / f"{name.split('-')[1]}-{os.urandom(4).hex()}"
            scratch = Path(f"{folder}{_UNFINISHED}")
            try:
                scratch.mkdir()
                (scratch / name).write_bytes(wheel)
                self._build(folder, scratch / name)
                shutil.rmtree(scratch)
            finally:
                self._remove_unfinished()
            self._remove_unused(folder)
            link = self._root / "next"
            link.unlink(missing_ok=True)
            link.symlink_to(folder.name)
            link.replace(self._root / "current")
        self.tell(installed=str(self._root / "current/bin/farhand"))

    def _build(self, folder: Path, wheel: Path) -> None:
        python = folder / "bin/python"
        self.tell(progress=f"Making an environment with Python {sys.version.split()[0]}")
        if self._uv:
            self._run(self._uv, "venv", "--no-project", "--python", sys.executable, folder)
            self._run(self._uv, "pip", "install", "--compile-bytecode", "--python", python, wheel)
        else:
            self._run(sys.executable, "-m", "venv", folder)
            self._run(python, "-m", "pip", "install", "--no-input", "--prefer-binary", wheel)
        # The stubs check the versions of grpcio and protobuf as they load.
        self._run(python, "-c", "import farhand_proto.engine_pb2_grpc")
        self._run(python, "-P", "-m", "farhand_server", "--check")
        self._run(folder / "bin/farhand", "version")

    def _run(self, *command: str | Path) -> None:
        lines, told = [], 0.0
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=self._root,
            env=os.environ | {"PIP_USER": "0", "PIP_DISABLE_PIP_VERSION_CHECK": "1"},
            errors="replace",
        ) as process:
            for line in process.stdout or ():
                lines.append(line)
                if line.startswith(_PROGRESS) and time.monotonic() > told + _PROGRESS_SECONDS:
                    told = time.monotonic()
                    self.tell(progress=line.partition(" (from ")[0].partition(":")[0].strip())
        if process.returncode:
            raise ChildProcessError("".join(lines[-8:])[-2000:].strip() or f"{command[0]} failed")

    def _remove_unused(self, new: Path) -> None:
        """Clients may still run in the one before, and the engine and its service in an older."""
        noted = self._root.parent / "state/engine.lock"
        engine = noted.read_text() if noted.is_file() else ""
        kept = {new.name, (self._root / "current").resolve().name}
        for folder in self._root.glob("*-*"):
            if folder.name not in kept and folder.name.rpartition("-")[0] != engine:
                shutil.rmtree(folder, ignore_errors=True)

    def _remove_unfinished(self) -> None:
        for scratch in self._root.glob(f"*{_UNFINISHED}"):
            shutil.rmtree(scratch.with_suffix(""), ignore_errors=True)
            shutil.rmtree(scratch, ignore_errors=True)


def main(name: str, size: str, nonce: str, root: str, uv: str) -> int:
    installer = Installer(nonce, Path(root).absolute(), uv and os.path.abspath(uv))
    wheel = sys.stdin.buffer.read(int(size))
    if len(wheel) < int(size):
        return 1
    try:
        installer.install(name, wheel)
    except OSError as error:
        installer.tell(failed=str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
