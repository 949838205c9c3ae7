"""Runs one of Farhand's own packages as a child, for work on what nobody has vouched for.

The child's end of it, with the limits that it holds itself to, is `rlimits.py`.
"""

import asyncio
import functools
import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from farhand_server.tools import process

_AT_ONCE = 2
# What Python needs to find the same packages as the engine.
_INHERITED = ("HOME", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH")


class Died(Exception):
    """It gave no answer. `status` is negative for a signal, and `cause` is its last line."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(status, cause)
        self.status = status
        self.cause = cause


async def ask_child(
    package: str,
    order: Mapping[str, object],
    *,
    seconds: float | None = None,
    descriptors: Sequence[int] = (),
) -> dict[str, Any]:
    """The answer of the package's `__main__`. Raises Died, or TimeoutError after `seconds`."""
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    said = bytearray()
    async with _places(asyncio.get_running_loop(), package), asyncio.timeout(seconds):
        with tempfile.TemporaryFile() as asked, tempfile.TemporaryFile() as errors:
            asked.write(json.dumps(order).encode())
            asked.seek(0)
            words = [sys.executable, "-P", "-W", "ignore", "-m", package, str(asked.fileno())]
            shared = [asked.fileno(), *descriptors]
            if status := await process.run(
                words, Path("/"), environment, said.extend, errors, descriptors=shared
            ):
                errors.seek(max(0, errors.seek(0, os.SEEK_END) - 1000))
                cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise Died(status, cause)
    answer: dict[str, Any] = json.loads(said)
    return answer


@functools.lru_cache(4)
def _places(_loop: asyncio.AbstractEventLoop, _package: str) -> asyncio.Semaphore:
    """Each package has its own, so that two long documents hold up no program."""
    return asyncio.Semaphore(_AT_ONCE)
