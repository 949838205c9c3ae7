"""Reads and checks in a child process, so that no file, pattern or value can stall the engine."""

import asyncio
import contextlib
import json
import signal
import sys
from typing import Any

from farhand_server.errors import Invalid
from farhand_server.programs.values import Mistake

SECONDS = 5.0


async def apart(job: str, about: str, **arguments: object) -> Any:
    """What a function of `__main__` returns. Raises its Mistake, or Invalid if it cannot tell."""
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-W", "ignore", "-m", str(__package__)),
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        cwd="/",
        start_new_session=True,
    )
    try:
        order = json.dumps({"job": job, "seconds": SECONDS, "arguments": arguments})
        said, errors = await child.communicate(order.encode())
    except BaseException:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        raise
    if child.returncode == -signal.SIGPROF:
        raise Invalid(
            f"Checking {about} took more than {SECONDS:g} s. The usual cause is a pattern that "
            "repeats a repetition, as (a+)+ does: simplify it."
        )
    if child.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise Invalid(f"Checking {about} ended with status {child.returncode}. {cause}".strip())
    reply = json.loads(said)
    if "mistake" in reply:
        raise Mistake(reply["mistake"])
    if "trouble" in reply:
        raise Invalid(f"Could not check {about}: {reply['trouble']}.")
    return reply["answer"]
