"""A paired device's way to its machine."""

import secrets

from farhand_proto import relay_pb2 as pb
from farhand_relay import outbound, wire
from farhand_relay.address import Relay
from farhand_relay.errors import RelayError
from farhand_relay.names import fingerprint_of
from farhand_relay.stream import Stream
from farhand_relay.tls import OnlyTls13

_DIAL_SECONDS = 7.5

_NOTICES: dict[int, str] = {
    pb.RelayNotice.REASON_NOT_PAIRED: "This device is not paired with {name}.",
    pb.RelayNotice.REASON_REVOKED: "This device was revoked by {name}.",
    pb.RelayNotice.REASON_EXPIRED: "This device's pairing with {name} has expired.",
}


async def dial(
    relay: Relay, name: str, machine_certificate: bytes, device_fingerprint: str
) -> Stream:
    """A stream to the machine's listener for this device. Only TLS over it proves who is there."""
    nonce = secrets.token_hex(16)
    machine = fingerprint_of(machine_certificate)
    action = f"dial?machine={machine}&device={device_fingerprint}&nonce={nonce}"
    async with outbound.exchange(relay, name, _DIAL_SECONDS):
        websocket = await outbound.open_websocket(relay, name, action)
        try:
            answer = (await outbound.expect(websocket, "answer", relay, name)).answer
            if not answer.welcome:
                statement = wire.notice_statement(answer.notice.reason, device_fingerprint, nonce)
                raise _barred(answer.notice, statement, machine_certificate, relay, name)
        except BaseException:
            websocket.abort()
            raise
    return OnlyTls13(websocket)


def _barred(
    notice: pb.RelayNotice, statement: bytes, certificate: bytes, relay: Relay, name: str
) -> Exception:
    from farhand_relay.identity import is_signed

    if notice.reason not in _NOTICES:
        return wire.Garbled()
    sentence = _NOTICES[notice.reason].format(name=name)
    if not is_signed(certificate, statement, notice.signature):
        return RelayError(
            f'The relay at {relay.url} says "{sentence}" That machine did not sign it, so it may '
            'be false. Check with "farhand devices" there.'
        )
    return RelayError(
        f'{sentence} Run "farhand serve" on that machine for a new code, '
        f'then "farhand pair {name}" here.',
        final=True,
    )
