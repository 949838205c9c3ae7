"""Ends a command and all that it started.

The lifeline runs this file as a script once the engine is gone, so it needs the standard library
alone.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator

# Long enough for git to remove its lock files, and short enough for an interrupt to feel prompt.
_GRACE_SECONDS = 0.5


def end(leader: int, pipe: int, *, leader_last: bool = False) -> None:
    """End the session of `leader`, what else writes to the pipe with that inode, and their own.

    `leader_last` is for a leader whose end kills the rest before they can clean up.
    """
    found = _family(leader, pipe, set())
    if leader_last:
        for pid in found - {leader}:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, signal.SIGTERM)
    else:
        _signal(leader, found, signal.SIGTERM)
    deadline = time.monotonic() + _GRACE_SECONDS
    while (found := _family(leader, pipe, found)) and time.monotonic() < deadline:
        time.sleep(0.01)
    # A process may fork between being found and being killed.
    for _ in range(20):
        _signal(leader, found, signal.SIGKILL)
        if not found or not (found := _family(leader, pipe, found)):
            return
        time.sleep(0.01)


def _signal(leader: int, processes: set[int], number: int) -> None:
    for target in (-leader, *processes):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            # A second SIGTERM would cut short the clean-up that the first one began.
            if target < 0 or os.getpgid(target) != leader:
                os.kill(target, number)


def _family(leader: int, pipe: int, known: set[int]) -> set[int]:
    children: dict[int, list[int]] = {}
    waiting = []
    for pid, parent in _living():
        children.setdefault(parent, []).append(pid)
        with contextlib.suppress(OSError):
            if pid in known or os.getsid(pid) == leader or _writes_to(pid, pipe):
                waiting.append(pid)
    family: set[int] = set()
    while waiting:
        family.add(pid := waiting.pop())
        waiting += children.pop(pid, [])
    return family


def _leaders(pipe: int) -> Iterator[int]:
    for pid, _ in _living():
        with contextlib.suppress(OSError):
            if os.getsid(pid) == pid and _writes_to(pid, pipe):
                yield pid


def _writes_to(pid: int, pipe: int) -> bool:
    return any(os.readlink(f"/proc/{pid}/fd/{fd}") == f"pipe:[{pipe}]" for fd in (1, 2))


def _living() -> Iterator[tuple[int, int]]:
    """Each process that is no zombie, with its parent."""
    if sys.platform == "linux":
        rows = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError), open(f"/proc/{name}/stat", "rb") as file:
                rows.append([name.encode(), *file.read().rpartition(b")")[2].split()[:2]])
    else:
        listing = ["/bin/ps", "-A", "-o", "pid=", "-o", "state=", "-o", "ppid="]
        table = subprocess.run(listing, capture_output=True, check=False).stdout
        rows = [line.split() for line in table.splitlines()]
    return ((int(row[0]), int(row[2])) for row in rows if row[2:] and row[1][:1] != b"Z")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        known, inode = map(int, argument.split(":"))
        for each in [known] if known else _leaders(inode):
            end(each, inode)
