"""`farhand forward`: a loopback port of the engine's machine, on a loopback port here."""

import argparse
import contextlib
import re
import socket
import struct
import threading
import time
from collections.abc import Iterator

import grpc

from farhand_client.cli.output import report, say
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure, Refused
from farhand_client.link.follow import watch_engine
from farhand_client.link.link import Link
from farhand_client.link.local import LocalRoad
from farhand_proto.engine_pb2 import StatusRequest
from farhand_proto.roles_pb2 import ROLE_CONTROL
from farhand_proto.transfers_pb2 import ForwardRequest

_PIECE = 64 * 1024


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand forward 3000 --at otter-lamp-42"
    parser.add_argument(
        "ports",
        metavar="[LOCAL:]PORT",
        type=_ports,
        help="the far port. Here it gets LOCAL, else the same number, else any free one",
    )


def run(args: argparse.Namespace) -> int:
    here, there = args.ports
    link = resolve(args).link(patience=None)
    if link.call(lambda api: api.engine.Status(StatusRequest())).role < ROLE_CONTROL:
        raise Failure(
            f"Only a device with the role control can forward {link.machine}'s ports. "
            'To give this one that role, run "farhand devices role NAME control" there.'
        )
    is_local = isinstance(link.road, LocalRoad)
    if is_local and here == there:
        raise Failure(f"Port {there} would lead to itself. Give --host or --at.")
    listener = _listen(here, preferred=0 if is_local else there)
    port = listener.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    report(
        args,
        {"port": port, "far_port": there, "url": url},
        f"{url} leads to port {there} of {link.machine}. Ctrl+C ends it.",
    )
    threading.Thread(target=_accept, args=(listener, link, there), daemon=True).start()
    # A standing stream keeps the heartbeat going, heals the link, and ends with a revocation.
    with contextlib.suppress(KeyboardInterrupt):
        for _ in watch_engine(link):
            pass
    return 0


def _ports(typed: str) -> tuple[int | None, int]:
    found = re.fullmatch(r"(?:([0-9]{1,5}):)?([0-9]{1,5})", typed)
    if not found or int(found[1] or 0) > 65535 or not 0 < int(found[2]) <= 65535:
        raise argparse.ArgumentTypeError(f"{typed} is not a port, or two such as 8080:3000")
    return int(found[1]) if found[1] else None, int(found[2])


def _listen(wanted: int | None, preferred: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", preferred if wanted is None else wanted))
    except OSError as error:
        if wanted is None:
            return socket.create_server(("127.0.0.1", 0))
        raise Failure(f"Cannot listen on port {wanted} here: {error.strerror}.") from None


def _accept(listener: socket.socket, link: Link, port: int) -> None:
    while True:
        try:
            connection, _ = listener.accept()
        except OSError:  # Too many are open, or this one has already gone.
            time.sleep(0.1)
        else:
            threading.Thread(target=_carry, args=(connection, link, port), daemon=True).start()


def _carry(connection: socket.socket, link: Link, port: int) -> None:
    """One connection. It is never tried again: its bytes may have had their effect."""

    def outward() -> Iterator[ForwardRequest]:
        yield ForwardRequest(port=port)
        with contextlib.suppress(OSError):
            while data := connection.recv(_PIECE):
                yield ForwardRequest(data=data)

    with connection, contextlib.suppress(OSError, Failure):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        api = link.connected()
        try:
            replies = api.ports.Forward(outward())
            try:
                for reply in replies:
                    connection.sendall(reply.data)
            finally:
                replies.cancel()
        except (grpc.RpcError, ValueError) as error:
            # A reset, so that a download which was cut does not look complete.
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            try:
                link.failed(api, error)
            except Refused as refusal:
                say(str(refusal))
        finally:
            connection.shutdown(socket.SHUT_RD)  # Wakes the thread that reads it.
