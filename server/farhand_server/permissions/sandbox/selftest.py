"""Finds this machine's sandbox, and trusts it only once it has held a real program."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.home import Home
from farhand_proto.passing import passing_folder
from farhand_server.errors import disk_trouble
from farhand_server.permissions.places import spell
from farhand_server.permissions.sandbox import seatbelt, seccomp
from farhand_server.permissions.sandbox.bounds import Mechanism
from farhand_server.permissions.sandbox.bubblewrap import Bubblewrap
from farhand_server.permissions.sandbox.cell import Sandbox

# Not PATH, which may lead through a folder that commands can write.
_SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin"
_SECONDS = 20
_TRIAL = """
import _socket as s, sys
hidden, port = sys.argv[1:]
for name, attempt in {
    "write in the workspace": lambda: open("inside", "w"),
    "write outside the workspace": lambda: open("../outside", "w"),
    "read a hidden file": lambda: open(hidden).read()[0],
    "reach a unix socket": lambda: s.socket(s.AF_UNIX).connect("../socket"),
    "reach a loopback port": lambda: s.socket().connect(("127.0.0.1", int(port))),
}.items():
    try:
        attempt()
        print(name)
    except (OSError, IndexError):
        pass
"""


@dataclass(frozen=True)
class NoSandbox:
    # Why there is none, and how to get one.
    fix: str
    # The trial met a full or read-only disk, which says nothing of the sandbox.
    passing: bool = False


class Probe:
    """The trial, begun at once, and made again for as long as a disk keeps it from being held."""

    def __init__(self) -> None:
        self._trial = asyncio.create_task(probe())
        self._found: Sandbox | NoSandbox | None = None

    async def found(self) -> Sandbox | NoSandbox:
        if self._trial.done() and isinstance(self._found, NoSandbox) and self._found.passing:
            self._trial = asyncio.create_task(probe())
        found = self._found = await asyncio.shield(self._trial)
        return found

    def result(self) -> Sandbox | NoSandbox:
        """What `found` has last given."""
        assert self._found
        return self._found


async def probe() -> Sandbox | NoSandbox:
    try:
        return await asyncio.to_thread(_probe)
    except OSError as error:
        return NoSandbox(f"It could not be tested. {disk_trouble(error)}", passing=True)


def _probe() -> Sandbox | NoSandbox:
    candidates: list[Mechanism]
    if sys.platform == "darwin":
        candidates = [seatbelt.Seatbelt()]
        advice = "It cannot run inside another sandbox: start the engine from a plain terminal."
    else:
        bwrap, perl = (shutil.which(name, path=_SYSTEM_PATH) for name in ("bwrap", "perl"))
        if (machine := os.uname().machine) not in seccomp.MACHINES:
            known = ", ".join(seccomp.MACHINES)
            return NoSandbox(f"There is no sandbox for {machine}. It needs one of {known}.")
        if not bwrap:
            return NoSandbox(
                'bubblewrap is not installed. Install it, as with "sudo apt install bubblewrap", '
                'and run "farhand engine restart".'
            )
        candidates = [*([Bubblewrap(bwrap, perl)] if perl else []), Bubblewrap(bwrap)]
        advice = (
            "It needs version 0.5 or later, and user namespaces, which a container or AppArmor may "
            'forbid. Allow them, and run "farhand engine restart".'
        )
    for mechanism in candidates:
        if not (found := fault(mechanism)):
            return Sandbox(mechanism)
    return NoSandbox(f"{mechanism.name} failed its self-test ({found}). {advice}")


def fault(mechanism: Mechanism) -> str:
    """What is wrong with the sandbox, or "" if it holds."""
    try:
        folder = passing_folder("trial")
        try:
            return _try(Sandbox(mechanism), folder.resolve())
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except (OSError, subprocess.TimeoutExpired) as error:
        if disk_trouble(error):
            raise
        return getattr(error, "strerror", None) or f"no answer in {_SECONDS} s"


def _try(sandbox: Sandbox, folder: Path) -> str:
    home, workspace = Home(folder / "home"), folder / "workspace"
    workspace.mkdir()
    hidden = home.make(home.state) / "hidden"
    hidden.write_text("hidden")
    cell = sandbox.cell(home, "trial", workspace, readable=lambda: [Path(sys.base_prefix)])
    with socket.socket(socket.AF_UNIX) as unix, socket.create_server(("127.0.0.1", 0)) as port:
        unix.bind(str(folder / "socket"))
        unix.listen()
        python = os.path.realpath(sys.executable)
        command = [python, "-I", "-S", "-c", _TRIAL, str(hidden), str(port.getsockname()[1])]
        loader = {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}
        with cell.launch(command, loader) as launch:
            ran = subprocess.run(
                launch.arguments,
                env=launch.environment,
                cwd=workspace,
                pass_fds=launch.descriptors,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                start_new_session=True,
                timeout=_SECONDS,
                check=False,
            )
    if ran.returncode:
        return spell(os.fsdecode(ran.stderr).strip()[-200:]) or f"exit {ran.returncode}"
    if not (workspace / "inside").exists():
        return "a command could not write in the workspace"
    escapes = ran.stdout.decode().splitlines()[1:]
    return f"a command could {', '.join(escapes)}" if escapes else ""
