"""An engine whose automations go by a clock in a file, and which can kill itself at a given step.

SIGUSR1 is its timer going off. Once all that was due has started, the file `rung` appears. If the
file `kill` holds N, it gets SIGKILL at the Nth step from then: there is one before and one after
each change that it writes.
"""

import asyncio
import os
import runpy
import signal
from pathlib import Path

from farhand_server.automations import assembly
from farhand_server.store.store import Store

HERE = Path(os.environ["HOME"])
start, write = assembly.Automations.start, Store._write
steps_left = 0


def step():
    global steps_left
    if (steps_left := steps_left - 1) == 0:
        os.kill(os.getpid(), signal.SIGKILL)


def write_one_by_one(store, connection, batch):
    for waiting in batch:
        step()
        write(store, connection, [waiting])
        step()


async def start_and_listen(automations):
    async def ring():
        global steps_left
        if (kill := HERE / "kill").exists():
            steps_left = int(kill.read_text())
            kill.unlink()
        automations.dispatch.alarm.ring()
        await automations.dispatch.settled()
        (HERE / "rung").touch()

    asyncio.get_running_loop().add_signal_handler(
        signal.SIGUSR1, lambda: asyncio.create_task(ring())
    )
    await start(automations)


assembly.now = lambda: int((HERE / "clock").read_text())
assembly.Automations.start, Store._write = start_and_listen, write_one_by_one
runpy.run_module("farhand_server", run_name="__main__")
