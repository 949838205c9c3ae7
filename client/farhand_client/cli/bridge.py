"""`farhand bridge`: the far end of the ssh road, which joins its session to the engine.

Every dial waits for it to start, so it copies with two threads: asyncio would double that wait.
"""

import argparse
import contextlib
import math
import os
import socket
import threading

from farhand_client.errors import Failure, Stopped, Unreachable
from farhand_client.link.greeting import NUDGE, greeting
from farhand_client.link.local import ensure_engine, this_machine
from farhand_proto.home import Home
from farhand_proto.version import VERSION, is_older

_CHUNK = 256 * 1024


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand bridge 5f3a9c dial=first"
    parser.add_argument("nonce", help="printed in the greeting, to tell it from a shell's output")
    parser.add_argument(
        "terms",
        nargs="*",
        metavar="NAME=VALUE",
        help="dial=first starts even a stopped engine; with least=VERSION an older farhand only "
        "tells its version; a newer client's other terms are ignored",
    )


def run(args: argparse.Namespace) -> int:
    terms = dict(term.partition("=")[::2] for term in args.terms)
    fields = {"version": VERSION}
    if is_older(VERSION, terms.get("least", "")):
        os.write(1, greeting(args.nonce, fields))
        return 1
    for descriptor in (0, 1):
        os.set_blocking(descriptor, True)  # A shell's start-up file may have left it otherwise.
    try:
        engine = _connect(first=terms.get("dial") == "first")
    except Failure as failure:
        fields["error"] = str(failure)
        if isinstance(failure, Unreachable):
            fields["wait"] = str(math.ceil(failure.wait))
        if isinstance(failure, Stopped):
            fields["stopped"] = "1"
        os.write(1, greeting(args.nonce, fields))
        return 0  # Any other code sends the far shell on to the next farhand.
    fields |= {"ready": "1", "agent": os.environ.get("SSH_AUTH_SOCK", "")}
    os.write(1, greeting(args.nonce, fields))
    threading.Thread(target=_inward, args=[engine], daemon=True).start()
    with contextlib.suppress(OSError):
        while data := memoryview(engine.recv(_CHUNK)):
            while data:
                data = data[os.write(1, data) :]
    return 0


def _inward(engine: socket.socket) -> None:
    with contextlib.suppress(OSError):
        begun = False
        while data := os.read(0, _CHUNK):
            # Without the nudges that no start-up file took.
            if data := data if begun else data.lstrip(NUDGE):
                begun = True
                engine.sendall(data)
    with contextlib.suppress(OSError):
        engine.shutdown(socket.SHUT_RDWR)


def _connect(*, first: bool) -> socket.socket:
    try:
        home = Home.from_environment()
        ensure_engine(home, even_if_stopped=first)
        engine = socket.socket(socket.AF_UNIX)
        engine.connect(str(home.socket))
    except OSError as error:
        raise Unreachable(
            f"The engine on {this_machine()} cannot be reached: {error}.", wait=1
        ) from None
    return engine
