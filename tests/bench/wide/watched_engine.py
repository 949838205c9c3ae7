"""An engine that notes in ~/watched how long it takes to answer each call, and each late tick.

A line has the name, the milliseconds, and those of processor time that went by meanwhile. Lines
named "begun" and "ended" count the calls that are under way.
"""

import asyncio
import contextlib
import os
import runpy
import sys
import time

from farhand_server.api.server import Api

_TICK_SECONDS = 0.002
notes = os.open(os.path.expanduser("~/watched"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
bind, make_server = Api._bind, Api.server


def stopwatch(name, least=0):
    began, used = time.perf_counter(), time.process_time()

    def stop():
        if (took := time.perf_counter() - began) > least:
            os.write(
                notes, f"{name} {1000 * took} {1000 * (time.process_time() - used)}\n".encode()
            )

    return stop


def bind_watched(api, method, act):
    name = f"{method.containing_service.name}.{method.name}"

    async def unary(*arguments):
        stop = stopwatch(name)
        os.write(notes, b"begun 0 0\n")
        try:
            return await act(*arguments)
        finally:
            stop()
            os.write(notes, b"ended 0 0\n")

    async def streaming(*arguments):
        stop = stopwatch(name)
        async with contextlib.aclosing(act(*arguments)) as replies:
            async for reply in replies:
                stop = stop and stop()
                yield reply

    return bind(api, method, streaming if method.server_streaming else unary)


def tick(stop=None):
    stop and stop()
    asyncio.get_running_loop().call_later(_TICK_SECONDS, tick, stopwatch("tick", 2 * _TICK_SECONDS))


def make_watched_server(api, device=None):
    if device is None:
        asyncio.get_running_loop().call_soon(tick)
    return make_server(api, device)


Api._bind, Api.server = bind_watched, make_watched_server
# The harness finds an engine by that word on its command line.
sys.argv.remove("farhand_server")
runpy.run_module("farhand_server", run_name="__main__")
