"""The local road: the engine's own socket, and starting the engine when none runs."""

import fcntl
import os
import socket
import sys
from collections.abc import Mapping

from farhand_client.errors import Failure, Stopped, Unreachable
from farhand_client.link.road import Endpoint
from farhand_proto.home import Home
from farhand_proto.version import VERSION, is_older
from farhand_proto.wire import pack_environment

# The engine's process holds only these. All else, keys included, reaches it through a pipe, so that
# it does not show in `ps` or /proc.
_INHERITED = (
    *("HOME", "USER", "LOGNAME", "SHELL", "PATH", "LANG", "LC_", "TZ", "TMPDIR", "XDG_", "DBUS_"),
    *("SSL_CERT_", "PYTHON", "LD_LIBRARY_PATH", "DYLD_"),
)


def this_machine() -> str:
    return socket.gethostname().partition(".")[0]


class LocalRoad:
    kind = key = "local"

    def __init__(self, home: Home, *, start: bool = True) -> None:
        self._home = home
        self._start = start
        self.machine = this_machine()

    def dial(self, *, first: bool) -> Endpoint:
        if (worktree := os.environ.get("FARHAND_TASK", "")).startswith(f"{self._home.work}/"):
            raise Failure(
                f"This command comes from the task in {worktree}, and a task cannot direct its own "
                "engine. Say in the report what a person should do."
            )
        if not self._start and not self._home.is_listening():
            raise Stopped(f"No engine is running on {self.machine}. Any other command starts one.")
        ensure_engine(self._home, even_if_stopped=first)
        return Endpoint(str(self._home.socket), close=lambda: None)


def ensure_engine(home: Home, *, even_if_stopped: bool) -> None:
    """Return once an engine listens on the home's socket."""
    if home.is_listening():
        _offer_upgrade(home)
        return
    if not even_if_stopped and home.stopped.exists():
        raise Stopped(
            f'The engine on {this_machine()} was stopped. Run "farhand engine start" there.', wait=1
        )
    # The engine's own lock keeps it single. This one spares twenty clients twenty start-ups.
    with open(os.open(home.make(home.state) / "start.lock", os.O_CREAT, 0o600)) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not home.is_listening():
            _start(home)


def engine_environment(home: Home, own: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: value for name, value in own.items() if name.startswith(_INHERITED)}
    return inherited | {"FARHAND_HOME": str(home.root)}


def _start(home: Home) -> None:
    import subprocess

    # -P and "/" keep a project's own `grpc/` folder from being imported. The engine closes the pipe
    # once it listens, and writes to it only if it cannot start.
    report = subprocess.run(
        [sys.executable, "-P", "-m", "farhand_server", "--detach"],
        input=b"\0".join(pack_environment(os.environ)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=engine_environment(home, os.environ),
        cwd="/",
        start_new_session=True,
    ).stdout
    if home.is_listening():
        return
    if cause := report.decode(errors="replace").strip().rpartition("\n")[2]:
        raise Failure(f"The engine on {this_machine()} could not start. {cause}")
    raise Unreachable(f"The engine on {this_machine()} ended as it started. See {home.log}.")


def _offer_upgrade(home: Home) -> None:
    """Tell an older engine where this version is. It restarts into it when it is idle."""
    running = home.lock.read_text()
    if running and is_older(running, VERSION):
        home.successor.touch(mode=0o600)
        home.successor.write_text(sys.executable)
