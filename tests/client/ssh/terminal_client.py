"""Dials `devbox`, then obeys the lines typed: `echo` uses the link, `redial` replaces it."""

import fcntl
import os
import signal
import socket
import sys
import termios

from farhand_client.cli.output import confirm, say
from farhand_client.errors import Failure
from farhand_client.link.ssh import SshRoad


def dial(first):
    link = socket.socket(socket.AF_UNIX)
    try:
        link.connect(road.dial(first=first).socket)
        print("[dialled]")
    except Failure as failure:
        print(f"[failed] wait={getattr(failure, 'wait', None)} {failure} [end]")
    except KeyboardInterrupt:
        print("[failed] The login was interrupted. [end]")
    return link


fcntl.ioctl(0, termios.TIOCSCTTY)
signal.signal(signal.SIGINT, signal.default_int_handler)
road = SshRoad("devbox", "", confirm=confirm, say=say)
link = dial(first=True)
signal.signal(signal.SIGINT, lambda *_: os.write(1, b"[ctrl-c]\n"))
print("[ready]")
for line in sys.stdin:
    if line.strip() == "redial":
        link.close()
        link = dial(first=False)
    else:
        link.sendall(b"[echoed]")
        print(link.recv(100).decode() or "[cut]")
