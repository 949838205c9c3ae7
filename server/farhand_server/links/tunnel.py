"""Calls a link's other end as a device calls its machine: mutual TLS, through the relay."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote

import grpc

from farhand_proto import links_pb2 as pb
from farhand_relay.address import Relay
from farhand_relay.device import dial
from farhand_relay.errors import RelayError
from farhand_relay.identity import Identity
from farhand_relay.names import SERVER_NAME, fingerprint_of, name_of
from farhand_relay.stream import Pipe, Stream, splice
from farhand_server.links.letters import Letter

_CALL_SECONDS = 20
_OPTIONS = [
    ("grpc.ssl_target_name_override", SERVER_NAME),
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.max_receive_message_length", 1024),
]
_NEVER = (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.UNIMPLEMENTED)

Outcome: TypeAlias = pb.PeerReceipt.Outcome.ValueType


@contextlib.asynccontextmanager
async def tunnel(
    relay: Relay, identity: Identity, theirs: bytes, path: Path
) -> AsyncIterator[Callable[[Letter], Awaitable[Outcome]]]:
    """Yields a way to send. Both raise RelayError, which is final if the link has ended there."""
    async with contextlib.AsyncExitStack() as stack:
        stream = await dial(relay, name_of(fingerprint_of(theirs)), theirs, identity.fingerprint)
        stack.push_async_callback(stream.close)
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.setblocking(False)
        path.unlink(missing_ok=True)
        listener.bind(str(path))
        stack.callback(path.unlink, missing_ok=True)
        listener.listen(1)
        carrying = asyncio.create_task(_carry(listener, stream))
        stack.push_async_callback(asyncio.wait, [carrying])
        stack.callback(carrying.cancel)
        trust = grpc.ssl_channel_credentials(theirs, identity.key, identity.certificate)
        channel = grpc.aio.secure_channel(f"unix:{quote(str(path))}", trust, _OPTIONS)
        yield partial(_send, await stack.enter_async_context(channel))


async def _carry(listener: socket.socket, stream: Stream) -> None:
    with listener:
        accepted, _ = await asyncio.get_running_loop().sock_accept(listener)
    await splice(Pipe(*await asyncio.open_unix_connection(sock=accepted)), stream)


async def _send(channel: grpc.aio.Channel, letter: Letter) -> Outcome:
    sent = _as_sent(letter)
    method = "Propose" if isinstance(sent, pb.PeerProposal) else "Send"
    call = channel.unary_unary(
        f"/farhand.v1.Peer/{method}", type(sent).SerializeToString, pb.PeerReceipt.FromString
    )
    try:
        receipt = await call(sent, timeout=_CALL_SECONDS)
    except grpc.aio.AioRpcError as error:
        if error.code() in _NEVER:
            return pb.PeerReceipt.OUTCOME_UNSPECIFIED
        # Its details are a stranger's words.
        raise RelayError(f"The other engine gave no receipt ({error.code().name}).") from None
    return pb.PeerReceipt.OUTCOME_LATER if receipt is None else receipt.outcome


def _as_sent(letter: Letter) -> pb.PeerProposal | pb.PeerMessage:
    if letter.kind == "proposal":
        return pb.PeerProposal(id=letter.id, text=letter.text)
    sent = pb.PeerMessage(id=letter.id)
    setattr(sent, "text" if letter.kind == "message" else letter.kind, letter.text or True)
    return sent
