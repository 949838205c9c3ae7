"""Runs a reader in a child process, so that no file can hang the engine or fill its memory."""

import asyncio
import functools
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from farhand_server.tools import process
from farhand_server.tools.tool import Failure

SECONDS = 60
_AT_ONCE = 2
# What Python needs to find the same packages as the engine.
_INHERITED = ("HOME", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH")


async def read_bytes_apart(
    reader: str, data: bytes, name: str, **options: object
) -> dict[str, Any]:
    with tempfile.TemporaryFile() as file:
        await asyncio.to_thread(file.write, data)
        file.flush()
        return await read_apart(reader, file.fileno(), name, **options)


async def read_apart(reader: str, descriptor: int, name: str, **options: object) -> dict[str, Any]:
    """What the reader makes of an open file, which a Failure calls `name`."""
    job = json.dumps({"reader": reader, "descriptor": descriptor, "options": options})
    arguments = [sys.executable, "-P", "-W", "ignore", "-m", __package__, job]
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    said = bytearray()
    try:
        async with _places(asyncio.get_running_loop()), asyncio.timeout(SECONDS):
            with open(os.devnull, "wb") as errors:
                status = await process.run(
                    arguments, Path("/"), environment, said.extend, errors, descriptors=[descriptor]
                )
    except TimeoutError:
        raise Failure(f"{name} could not be read within {SECONDS} s.") from None
    if status:
        raise Failure(f"{name} is too large or too damaged: its reader ended with status {status}.")
    answer: dict[str, Any] = json.loads(said)
    if "problem" in answer:
        raise Failure(f"{name} {answer['problem']}")
    return answer


@functools.lru_cache(1)
def _places(_: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(_AT_ONCE)
