"""Imports what most runs of the engine never need, or not at once, without holding up the loop."""

import asyncio
import importlib

_whole: set[str] = set()


async def import_apart(module: str) -> None:
    """After this, an import statement for it is instant."""
    # Not sys.modules, which has it while another thread is still importing it.
    if module not in _whole:
        await asyncio.to_thread(importlib.import_module, module)
        _whole.add(module)
