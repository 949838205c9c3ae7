"""Runs the engine. Clients and the user service start it; people use `farhand engine`.

Standard input holds the environment of whoever started it. Standard output stays silent and is
closed once the engine listens; if it cannot start, its last line is the reason.
"""

import argparse
import gc
import logging
import os
import sys
from collections.abc import Mapping
from typing import NoReturn

from farhand_proto.home import Home
from farhand_proto.lean import import_protobuf
from farhand_proto.version import VERSION
from farhand_proto.wire import pack_environment, unpack_environment
from farhand_server.errors import Refusal, disk_trouble
from farhand_server.life.lock import note_version, take_lock
from farhand_server.life.log import start_log

log = logging.getLogger("farhand_server")


def main() -> NoReturn:
    # An older engine passes these to a newer one, so each must stay.
    parser = argparse.ArgumentParser(prog="python -m farhand_server")
    parser.add_argument("--detach", action="store_true", help="leave the parent process")
    parser.add_argument("--service", action="store_true", help="stand by while another runs")
    parser.add_argument("--lock", type=int, help="the lock's descriptor, held through a restart")
    parser.add_argument("--check", action="store_true", help="import it all, print the version")
    args = parser.parse_args()
    # gRPC's fork handlers abort children, and the engine runs many.
    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
    # Or pydantic would read the metadata of every installed package.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"
    if args.check:
        import farhand_server.assembly  # noqa: F401

        print(VERSION)
        sys.exit(0)
    handed = {} if sys.stdin.isatty() else unpack_environment(sys.stdin.buffer.read().split(b"\0"))
    if args.detach and os.fork():
        os._exit(0)
    home = Home.from_environment()
    try:
        lock = take_lock(home, as_service=args.service) if args.lock is None else args.lock
        if lock is not None:
            _run(home, lock, handed or dict(os.environ))
    except (Refusal, OSError) as error:
        if logging.getLogger().handlers:
            log.error("The engine could not run: %s", error)
        sys.exit(disk_trouble(error) or str(error))
    os._exit(0)


def _run(home: Home, lock: int, handed: Mapping[str, str]) -> None:
    os.set_inheritable(lock, False)
    note_version(lock)
    log_file = start_log(home)
    # What is imported lives for good: collecting it is wasted time, now and at every later pass.
    gc.disable()
    import_protobuf()
    import asyncio

    from farhand_server.assembly import run_engine

    gc.freeze()
    # More than a burst of a model's events makes, so that those are gone before a pass.
    gc.set_threshold(10_000)
    gc.enable()
    successor, lent = asyncio.run(run_engine(home, handed, log_file, ready=_let_go_of_streams))
    if successor:
        _become(successor, lock, lent)


def _let_go_of_streams() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    os.close(nowhere)


def _become(python: str, lock: int, lent: Mapping[str, str]) -> NoReturn:
    """Start again in this process, keeping the lock, and the keys that are only in memory."""
    reading, writing = os.pipe()
    os.write(writing, b"\0".join(pack_environment(lent)))
    os.dup2(reading, 0)
    os.set_inheritable(lock, True)
    os.execv(python, [python, "-P", "-m", "farhand_server", "--lock", str(lock)])


main()
