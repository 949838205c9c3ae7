"""`farhand relay`: runs a relay in the foreground."""

import argparse
import asyncio
import asyncio.sslproto
import contextlib
import dataclasses
import gc
import ipaddress
import os
import resource
import signal
import ssl
import sys
from pathlib import Path

from farhand_client.cli.parser import number
from farhand_client.errors import Failure
from farhand_relay.address import parse_listen, url_of
from farhand_relay.errors import RelayError
from farhand_relay.limits import Limits

_LIMITS = {
    "connections": "open sockets in all",
    "connections_per_address": "open sockets from one address",
    "connections_per_name": "devices' connections to one engine",
    "requests_per_address": "new connections a minute from one address",
    "pairings_per_address": "pairing tries a minute from one address",
    "pairings_per_name": "pairing tries a minute at one engine",
    "pairings_per_name_and_address": "pairing tries a minute at one engine from one address",
}
# Open files besides the connections: those being refused, the listeners, Python's own.
_OTHER_FILES = 128


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: farhand relay --listen 0.0.0.0:8700"
    parser.add_argument(
        "--listen", required=True, metavar="HOST:PORT", help="where to listen; port 0 picks one"
    )
    parser.add_argument(
        "--token-file",
        type=Path,
        metavar="PATH",
        help="a file with the access token that both ends must give (default: FARHAND_RELAY_TOKEN)",
    )
    parser.add_argument("--cert", metavar="PATH", help="a certificate chain in PEM, for wss://")
    parser.add_argument("--key", metavar="PATH", help="its key, unless that file holds it")
    parser.add_argument(
        "--trusted-proxy",
        action="append",
        default=[],
        type=ipaddress.ip_network,
        metavar="NETWORK",
        help="an address or network whose X-Forwarded-For is believed; may be repeated",
    )
    limits = parser.add_argument_group("limits")
    for name, meaning in _LIMITS.items():
        limits.add_argument(
            f"--max-{name.replace('_', '-')}",
            dest=name,
            type=number(int),
            default=getattr(Limits, name),
            metavar="N",
            help=f"{meaning} (default: %(default)s)",
        )


def run(args: argparse.Namespace) -> int:
    # Short commands hardly collect, but every closed connection here leaves cycles behind.
    gc.set_threshold(2_000)
    try:
        asyncio.run(_serve(args))
    except RelayError as error:
        raise Failure(str(error)) from error
    return 0


async def _serve(args: argparse.Namespace) -> None:
    from farhand_relay.service import running

    host, port = parse_listen(args.listen)
    tls = _tls(args.cert, args.key)
    stop = asyncio.Event()
    for ending in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(ending, stop.set)
    async with running(
        host,
        port,
        token=_token(args.token_file),
        ssl=tls,
        limits=_within_open_files(Limits(**{name: getattr(args, name) for name in _LIMITS})),
        trusted_proxies=args.trusted_proxy,
    ) as relay:
        print(url_of(host, relay.port, secure=tls is not None), flush=True)
        await stop.wait()


def _token(path: Path | None) -> str:
    if path is None:
        return os.environ.get("FARHAND_RELAY_TOKEN", "").strip()
    try:
        token = path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise Failure(f"Cannot read the token: {error}. Check --token-file.") from error
    if not token:
        raise Failure(f"{path} is empty. Put the access token in it, or leave --token-file out.")
    return token


def _tls(certificate: str | None, key: str | None) -> ssl.SSLContext | None:
    if certificate is None:
        if key is not None:
            raise Failure("--key needs a certificate. Add --cert.")
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise Failure(
            f"Cannot load the certificate {certificate} and its key: {error.strerror}. "
            "--cert and --key must name PEM files that belong together."
        ) from error
    # asyncio gives every TLS socket a buffer of this size, by default ten times all else that an
    # idle engine costs.
    asyncio.sslproto.SSLProtocol.max_size = 16 * 1024
    return context


def _within_open_files(limits: Limits) -> Limits:
    """Raises the limit on open files as far as needed, or else allows fewer connections."""
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = limits.connections + _OTHER_FILES
    if allowed == resource.RLIM_INFINITY or allowed >= wanted:
        return limits
    if ceiling != resource.RLIM_INFINITY:
        wanted = min(wanted, ceiling)
    # macOS can refuse a number that is below the ceiling it reports.
    while allowed < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, ceiling))
            allowed = wanted
        wanted //= 2
    connections = max(allowed - _OTHER_FILES, 1)
    if connections < limits.connections:
        print(
            f"This process may open {allowed} files, so the relay takes {connections} connections. "
            'Raise "ulimit -Hn" for more.',
            file=sys.stderr,
        )
    return dataclasses.replace(limits, connections=connections)
