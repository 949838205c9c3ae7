"""Blocking work that a cancelled call must not leave half done."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


async def to_completion(work: Callable[[], T]) -> T:
    """Run `work` in a thread. A cancellation is held back until it has ended."""
    future = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        with contextlib.suppress(Exception):
            await asyncio.shield(future)
        raise
