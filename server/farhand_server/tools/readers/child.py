"""Runs a reader in a child process, so that no file can hang the engine or fill its memory."""

import asyncio
import tempfile
from typing import Any

from farhand_server.tools.child import Died, ask_child
from farhand_server.tools.tool import Failure

SECONDS = 60


async def read_bytes_apart(
    reader: str, data: bytes, name: str, **options: object
) -> dict[str, Any]:
    with tempfile.TemporaryFile() as file:
        await asyncio.to_thread(file.write, data)
        file.flush()
        return await read_apart(reader, file.fileno(), name, **options)


async def read_apart(reader: str, descriptor: int, name: str, **options: object) -> dict[str, Any]:
    """What the reader makes of an open file, which a Failure calls `name`."""
    order = {"reader": reader, "descriptor": descriptor, "options": options}
    try:
        answer = await ask_child(str(__package__), order, seconds=SECONDS, descriptors=[descriptor])
    except TimeoutError:
        raise Failure(f"{name} could not be read within {SECONDS} s.") from None
    except Died as died:
        ended = f"its reader ended with status {died.status}"
        raise Failure(f"{name} is too large or too damaged: {ended}.") from None
    if "problem" in answer:
        raise Failure(f"{name} {answer['problem']}")
    return answer
