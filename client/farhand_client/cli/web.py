"""`farhand web`: serves the page on loopback until Ctrl+C, and opens it."""

import argparse
import contextlib
import os
import signal
import socket
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from farhand_client.cli.output import can_ask, report, say
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure
from farhand_client.link.private import write_private
from farhand_client.link.sign_in import has_browser, open_page

if TYPE_CHECKING:
    from farhand_client.web.door import Door


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand web --at otter-lamp-42:app"
    parser.add_argument("--workspace", metavar="PATH", help="the project to begin in")
    parser.add_argument(
        "--port", type=_port, help="on 127.0.0.1 (default: the last one, else any that is free)"
    )
    parser.add_argument("--no-open", action="store_true", help="only print the link")


def run(args: argparse.Namespace) -> int:
    import asyncio

    from farhand_client.web.door import Door
    from farhand_client.web.fleet import Fleet
    from farhand_client.web.site import Site

    target = resolve(args)
    place = target.place(args.workspace)
    folder = target.home.make(target.home.client)
    listener = _listen(args.port, folder / "web-port")
    door = Door(port := listener.getsockname()[1])
    fleet = Fleet(target.home, target.road, target.dialled or target.road.dial(first=True))
    site = Site(door, fleet, {"directory": place.directory, "workspace": place.workspace})
    loop = asyncio.new_event_loop()
    loop.run_until_complete(site.listen(listener))
    for ending in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(ending, loop.stop)
    url, springboard = door.new_link(), folder / f"web-{port}.html"
    report(args, {"url": url, "port": port}, url)
    try:
        if not args.json:
            say("The link works once. " + "Enter makes another. " * can_ask() + "Ctrl+C ends it.")
            if has_browser() and not args.no_open:
                _open(url, springboard)
            if can_ask():
                threading.Thread(target=_offer_links, args=[door], daemon=True).start()
        loop.run_forever()
    finally:
        springboard.unlink(missing_ok=True)
        fleet.close()
    return 0


def _port(typed: str) -> int:
    if not (typed.isascii() and typed.isdecimal() and len(typed) < 6 and int(typed) <= 65535):
        raise argparse.ArgumentTypeError(f"{typed} is not a port")
    return int(typed)


def _listen(wanted: int | None, memory: Path) -> socket.socket:
    """A browser files drafts and its leave for alerts by port, so the last one is preferred."""
    if wanted is not None:
        try:
            return socket.create_server(("127.0.0.1", wanted))
        except OSError as error:
            raise Failure(f"Cannot listen on port {wanted} here: {error.strerror}.") from None
    with contextlib.suppress(OSError, ValueError, OverflowError):
        return socket.create_server(("127.0.0.1", int(memory.read_text())))
    listener = socket.create_server(("127.0.0.1", 0))
    if not memory.exists():
        write_private(memory, str(listener.getsockname()[1]).encode())
    return listener


def _open(url: str, springboard: Path) -> None:
    """By way of a private file: any account can read a browser's arguments."""
    write_private(springboard, f'<meta http-equiv="refresh" content="0;url={url}">'.encode())
    open_page(springboard.resolve().as_uri())


def _offer_links(door: "Door") -> None:
    # A background job's read would stop the whole process. With this it only fails.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    while True:
        try:
            if not os.read(0, 4096):
                return
            print(door.new_link(), flush=True)
        except OSError:
            time.sleep(0.5)
