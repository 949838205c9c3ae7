"""An engine with a cap on its memory, which can reach only the loopback ports listed in ~/ports.

Any other address is refused before a packet or a look-up leaves, and is noted in ~/strays.
"""

import importlib
import json
import os
import resource
import runpy
import sys
from pathlib import Path

HERE = Path(os.environ["HOME"])
LOOPBACK = "127.0.0.1"
MOST_MEMORY = 1 << 30
own_ports = set()


def fence(event, args):
    if event == "socket.getaddrinfo":
        host, is_allowed = args[:2], args[0] == LOOPBACK
    elif event in ("socket.bind", "socket.connect") and isinstance(host := args[1], tuple):
        if event == "socket.bind":
            own_ports.add(host[1])
        is_listed = host[1] in own_ports or str(host[1]) in (HERE / "ports").read_text().split()
        is_allowed = host[0] == LOOPBACK and is_listed
    else:
        return
    if not is_allowed:
        with (HERE / "strays").open("a") as strays:
            print(event, ascii(host)[:200], file=strays)
        raise PermissionError("outside the test's fence")


resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
sys.addaudithook(fence)
if (constants := HERE / "constants").exists():  # Values by MODULE:NAME, to scale a limit down.
    for where, value in json.loads(constants.read_text()).items():
        module, _, name = where.partition(":")
        setattr(importlib.import_module(f"farhand_server.{module}"), name, value)
runpy.run_module("farhand_server", run_name="__main__")
