"""Work that a cancelled call must not leave half done."""

import asyncio
import contextlib
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, TypeVar

T = TypeVar("T")


async def to_completion(work: Callable[[], T], threads: Executor | None = None) -> T:
    """Run `work` in a thread. A cancellation is held back until it has ended."""
    future = asyncio.get_running_loop().run_in_executor(threads, work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        with contextlib.suppress(Exception):
            await asyncio.shield(future)
        raise


async def wait_out(task: asyncio.Future[Any]) -> None:
    """Wait for a task's end. A cancellation is held back until then."""
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled:
        raise cancelled
