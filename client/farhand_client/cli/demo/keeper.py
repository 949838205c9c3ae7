"""The process that owns the demo's folder and engine, and removes both when its input ends.

That happens however the demo ends, SIGKILL included.
"""

import contextlib
import fcntl
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from farhand_client.errors import Failure, explain
from farhand_client.link.link import Link
from farhand_client.link.local import LocalRoad
from farhand_proto.engine_pb2 import StatusRequest
from farhand_proto.home import Home

_STOP_SECONDS = 5


def devbox_home(folder: Path) -> Home:
    return Home(folder / "devbox")


@contextlib.contextmanager
def kept_folder() -> Iterator[Path]:
    """A new folder whose devbox has its engine running. Both are gone once the block is left."""
    # The engine reads the user's providers in place, and keeps commands away from that home.
    borrowing = {"FARHAND_LENDER": str(Home.from_environment().root), "FARHAND_DISCOVER": "0"}
    keeper = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | borrowing,
        cwd="/",
        start_new_session=True,
    )
    assert keeper.stdin and keeper.stdout
    try:
        told = json.loads(keeper.stdout.readline() or '{"error": "Its process was ended."}')
        if "error" in told:
            raise Failure(f"The demo could not begin. {told['error']}")
        yield Path(told["folder"])
    finally:
        keeper.stdin.close()
        keeper.wait()


def _keep(folder: Path) -> None:
    home = devbox_home(folder)
    with contextlib.ExitStack() as stack:
        if (sockets := home.sockets) != home.state:
            import shutil

            stack.callback(shutil.rmtree, sockets)
        with contextlib.closing(Link(LocalRoad(home), patience=0)) as link:
            pid = link.call(lambda api: api.engine.Status(StatusRequest())).pid
        stack.callback(_end_engine, home, pid)
        print(json.dumps({"folder": str(folder)}), flush=True)
        sys.stdin.buffer.read()


def _end_engine(home: Home, pid: int) -> None:
    """While the lock is held, the process id is still the engine's."""
    with open(home.lock) as lock:
        endings = {0.0: signal.SIGTERM, _STOP_SECONDS: signal.SIGKILL}
        began = time.monotonic()
        while (waited := time.monotonic() - began) < 2 * _STOP_SECONDS:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            if endings and waited >= (due := min(endings)):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, endings.pop(due))
            time.sleep(0.01)


def _main() -> None:
    # A logout signals every process at once. Not SIG_IGN, which the engine would inherit.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: None)
    try:
        with tempfile.TemporaryDirectory(prefix="farhand-demo-") as folder:
            _keep(Path(folder).resolve())
    except Exception as error:
        print(json.dumps({"error": explain(error)}), flush=True)
    os._exit(0)


if __name__ == "__main__":
    _main()
