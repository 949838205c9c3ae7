"""The lock that keeps the engine single. A second gRPC server would silently take the socket."""

import fcntl
import os
import time

from farhand_proto.home import Home
from farhand_proto.version import VERSION
from farhand_server.errors import Refusal

_PATIENCE_SECONDS = 30


def take_lock(home: Home, *, as_service: bool) -> int | None:
    """The lock's descriptor, or None if this engine is not needed."""
    home.make(home.state).chmod(0o700)
    lock = os.open(home.lock, os.O_RDWR | os.O_CREAT, 0o600)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return lock
        except BlockingIOError:
            if as_service:  # Stand by, and take over unless that engine is stopped on purpose.
                fcntl.flock(lock, fcntl.LOCK_EX)
                return None if home.stopped.exists() else lock
        # The holder is running, or about to, or on its way out.
        if home.is_listening():
            return None
        if time.monotonic() > deadline:
            raise Refusal(f"Another engine holds {home.lock} and does not listen. End its process.")
        time.sleep(0.02)


def note_version(lock: int) -> None:
    """Clients read it there, to tell whether they are newer without a call."""
    os.ftruncate(lock, os.pwrite(lock, VERSION.encode(), 0))
