"""Reads and checks in a child process, so that no file, pattern or value can stall the engine."""

import signal
from typing import Any

from farhand_server.errors import Invalid
from farhand_server.programs.values import Mistake
from farhand_server.tools.child import Died, ask_child

SECONDS = 5.0


async def apart(job: str, about: str, **arguments: object) -> Any:
    """What a function of `__main__` returns. Raises its Mistake, or Invalid if it cannot tell."""
    order = {"job": job, "seconds": SECONDS, "arguments": arguments}
    try:
        reply = await ask_child(str(__package__), order)
    except Died as died:
        if died.status == -signal.SIGPROF:
            raise Invalid(
                f"Checking {about} took more than {SECONDS:g} s. The usual cause is a pattern "
                "that repeats a repetition, as (a+)+ does: simplify it."
            ) from None
        ended = f"Checking {about} ended with status {died.status}. {died.cause}"
        raise Invalid(ended.strip()) from None
    if "mistake" in reply:
        raise Mistake(reply["mistake"])
    if "trouble" in reply:
        raise Invalid(f"Could not check {about}: {reply['trouble']}.")
    return reply["answer"]
