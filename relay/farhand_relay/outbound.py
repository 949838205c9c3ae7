"""Opens a websocket to a relay, and puts each way in which that fails into a sentence."""

import asyncio
import contextlib
import functools
import os
import socket
import ssl
from collections.abc import AsyncIterator

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import (
    InvalidProxy,
    InvalidProxyStatus,
    InvalidStatus,
    ProxyError,
    WebSocketException,
)

from farhand_proto import relay_pb2 as pb
from farhand_relay import wire
from farhand_relay.address import Relay
from farhand_relay.errors import RelayError

_OPEN_SECONDS = 7
_CLOSE_SECONDS = 0.5

_STATUSES = {
    401: "wants an access token, and got none or a wrong one. Put it in FARHAND_RELAY_TOKEN.",
    429: "has too many connections from this address. Try again in a moment.",
    502: "is down behind its proxy. Try again in a moment.",
    503: "is full or shutting down. Try again in a moment.",
    504: "is not answering behind its proxy. Try again in a moment.",
}
_REFUSALS = {
    pb.RELAY_REFUSAL_NOT_CONNECTED: (
        '{name} is not connected to the relay at {url}. Run "farhand serve" on that machine.'
    ),
    pb.RELAY_REFUSAL_OTHER_KEY: (
        "The key of {name} has changed: the relay at {url} has that name only with another "
        'fingerprint. Run "farhand serve" on that machine, and pair again if it has a new key.'
    ),
    pb.RELAY_REFUSAL_SEVERAL: (
        "Several machines at {url} are named {name}. "
        'Add --fingerprint with the fingerprint that "farhand serve" printed.'
    ),
    pb.RELAY_REFUSAL_NO_ANSWER: (
        "{name} is not answering the relay at {url}. Check that the machine is awake and online."
    ),
    pb.RELAY_REFUSAL_CROWDED: (
        "{name} has as many connections as the relay at {url} allows. Close some of its clients."
    ),
    pb.RELAY_REFUSAL_TOO_MANY_TRIES: (
        "The relay at {url} has seen too many pairing tries for {name} or from this address. "
        "Wait a minute, then try again."
    ),
    pb.RELAY_REFUSAL_BAD_PROOF: (
        "The relay at {url} did not accept the key of {name}. "
        "Update Farhand on this machine and on the relay."
    ),
    pb.RELAY_REFUSAL_REPLACED: (
        "Another engine with the key of {name} took its place at {url}. "
        "If this Farhand home was copied, stop serving from one of the copies."
    ),
}


class _Connection(ClientConnection, wire.BoundedConnection):
    def connection_lost(self, exc: Exception | None) -> None:
        # When TLS fails inside a proxy's tunnel, this is called for one that was never made.
        if hasattr(self, "transport"):
            super().connection_lost(exc)


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception | str:
        # A relay is not trusted to point this machine at other addresses.
        return exc


async def open_websocket(
    relay: Relay, name: str, action: str, *, pong_seconds: float | None = None
) -> wire.Websocket:
    """Connect to /v1/NAME/ACTION. Pings keep it open; only `pong_seconds` makes a late pong fatal.

    Behind a transfer on a slow link a pong can be very late, so joined ends leave that to gRPC.
    """
    proxy = relay.proxy()
    secure = relay.url.startswith("wss:")
    try:
        connection = await _Connect(
            f"{relay.url}/v1/{name}/{action}",
            proxy=proxy,
            create_connection=_Connection,
            ssl=_trust(os.environ.get("SSL_CERT_FILE")) if secure else None,
            additional_headers=(
                {"Authorization": wire.authorization(relay.token)} if relay.token else None
            ),
            user_agent_header="farhand",
            compression=None,
            open_timeout=_OPEN_SECONDS,
            close_timeout=_CLOSE_SECONDS,
            ping_interval=wire.PING_SECONDS,
            ping_timeout=pong_seconds,
            max_size=wire.MAX_FRAME,
            max_queue=wire.MAX_QUEUE,
        )
    except (OSError, WebSocketException, ValueError, ImportError) as error:
        raise RelayError(_sentence(error, name, relay.url, proxied=proxy is not None)) from error
    return wire.Websocket(connection)


@contextlib.asynccontextmanager
async def exchange(relay: Relay, name: str, seconds: float | None) -> AsyncIterator[None]:
    """Bounds a few frames' exchange, and raises RelayError for however it breaks."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError as error:
        raise RelayError(
            f"The relay at {relay.url} is not answering for {name}. "
            "Check the network, and that the relay is running."
        ) from error
    except wire.Garbled as error:
        raise RelayError(
            f"The relay at {relay.url} sent something for {name} that makes no sense here. "
            "Check the URL, and update Farhand on both machines and on the relay."
        ) from error
    except OSError as error:
        raise RelayError(
            f"The connection for {name} through the relay at {relay.url} was lost. "
            "Check the network, and that the relay is running."
        ) from error


async def expect(websocket: wire.Websocket, kind: str, relay: Relay, name: str) -> pb.RelayFrame:
    """The relay's next frame, which must be of this kind."""
    frame = await websocket.receive(pb.RelayFrame)
    if frame.refusal in _REFUSALS:
        raise RelayError(_REFUSALS[frame.refusal].format(name=name, url=relay.url))
    if frame.WhichOneof("kind") != kind:
        raise wire.Garbled
    if frame.answer.busy:
        raise RelayError(
            f"{name} cannot take another connection now. Close some of its clients, "
            "or look in its engine's log."
        )
    return frame


@functools.cache
def _trust(authorities: str | None) -> ssl.SSLContext:
    """Loading the authorities is too slow for every dial. OpenSSL reads the variable itself."""
    return ssl.create_default_context()


def _sentence(error: Exception, name: str, url: str, *, proxied: bool) -> str:
    """Quotes no error's own text, which can hold a stranger's bytes or a proxy's password."""
    if isinstance(error, InvalidStatus):
        for reason, sentence in _REFUSALS.items():
            if pb.RelayRefusal.Name(reason) in error.response.headers.get_all(wire.REFUSAL_HEADER):
                return sentence.format(name=name, url=url)
    match error:
        case InvalidStatus(response=response) if response.status_code in _STATUSES:
            return f"The relay at {url} {_STATUSES[response.status_code]}"
        case InvalidStatus(response=response):
            return (
                f"{url} answered with HTTP {response.status_code}, not as a relay does. "
                "Check the URL, and that any proxy in front of it passes websockets on."
            )
        case InvalidProxyStatus(response=response):
            return (
                f"The proxy refused to connect to the relay at {url}, with HTTP "
                f"{response.status_code}. Check HTTPS_PROXY, or put the relay's host in NO_PROXY."
            )
        case ssl.SSLCertVerificationError():
            return (
                f"The certificate of the relay at {url} is not trusted: {error.verify_message}. "
                "For a private authority, name its certificate in SSL_CERT_FILE."
            )
        case InvalidProxy() | ProxyError() | ImportError() | ValueError() if proxied:
            return (
                f"The proxy for the relay at {url} cannot be used. "
                "Set HTTPS_PROXY to an HTTP proxy, such as http://proxy.example.com:3128."
            )
        case TimeoutError():
            cause = "it is not answering"
        case socket.gaierror():
            cause = "the host name is not known"
        case ssl.SSLError() | WebSocketException() | ValueError():
            cause = "it hung up, or does not speak this URL's protocol"
        case OSError(errno=int(number)):
            cause = os.strerror(number).lower()
        case _:
            cause = "the connection failed"
    through, check = (" through the proxy", "HTTPS_PROXY, the URL") if proxied else ("", "the URL")
    return (
        f"Cannot reach the relay at {url}{through}: {cause}. "
        f"Check {check} and the network, and that the relay is running."
    )
