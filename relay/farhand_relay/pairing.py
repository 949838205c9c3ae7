"""Both halves of pairing: SPAKE2 turns a short code into trust in each other's certificate."""

import asyncio
from dataclasses import dataclass
from typing import Protocol

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from google.protobuf.message import DecodeError
from spake2 import SPAKE2_A, SPAKE2_B, SPAKEError
from spake2.ed25519_basic import NotOnCurve

from farhand_proto import relay_pb2 as pb
from farhand_proto.words import count
from farhand_relay import names, outbound
from farhand_relay.address import Relay
from farhand_relay.errors import RelayError
from farhand_relay.identity import Identity, pem_of
from farhand_relay.wire import Garbled, Websocket

_PAIR_SECONDS = 20
_STEP_SECONDS = 8
_SPAKE_BYTES = 33
_NAME_LENGTH = 64
# A key seals three messages in its life, each under a nonce of its own.
_CONFIRMATION, _REQUEST, _GRANT = (step.to_bytes(12) for step in range(3))

_NEW_CODE = 'Run "farhand serve" on that machine for a new one.'


@dataclass(frozen=True)
class Paired:
    machine_certificate: bytes
    device_name: str
    role: int


class Codes(Protocol):
    """The engine's pairing code, and what follows from a try at it."""

    async def begin_try(self) -> str | None:
        """Count a try and return the open code, or None if there is none."""

    async def wrong_code(self, code: str) -> int:
        """A try that was begun has failed or was abandoned. Returns the tries left."""

    async def enrol(
        self, code: str, certificate: bytes, device_name: str
    ) -> tuple[str, int] | None:
        """Store the device, and return its name and role; None if the code is no longer open."""


async def pair(
    relay: Relay, name: str, code: str, identity: Identity, device_name: str, fingerprint: str = ""
) -> Paired:
    """The device's half. The start of a fingerprint picks among machines with the same name."""
    name, code = names.parse_name(name), names.parse_code(code)
    fingerprint = names.parse_fingerprint(fingerprint)
    async with outbound.exchange(relay, name, _PAIR_SECONDS):
        websocket = await outbound.open_websocket(relay, name, f"pair?machine={fingerprint}")
        try:
            await outbound.expect(websocket, "answer", relay, name)
            certificate = _certificate((await websocket.receive(pb.PairingFrame)).certificate)
            machine = names.fingerprint_of(certificate)
            if names.name_of(machine) != name or not machine.startswith(fingerprint):
                raise RelayError(
                    f"The relay at {relay.url} offered another machine's key for {name}, so the "
                    "code was not used. Check the relay's URL, or use another relay."
                )
            grant = await _try_code(websocket, name, code, identity, machine, device_name)
        finally:
            websocket.abort()
    return Paired(certificate, _tidy(grant.device_name), grant.role)


async def _try_code(
    websocket: Websocket, name: str, code: str, identity: Identity, machine: str, device_name: str
) -> pb.PairingGrant:
    spake = SPAKE2_A(code.encode(), idA=identity.fingerprint.encode(), idB=machine.encode())
    attempt = pb.PairingTry(certificate=names.der_of(identity.certificate), spake=spake.start())
    await websocket.send(pb.PairingFrame(attempt=attempt))
    reply = (await _from_engine(websocket, name)).reply
    key = _agree(spake, reply.spake)
    confirmed = _opened(key, _CONFIRMATION, reply.confirmation) is not None
    request = key.encrypt(_REQUEST, _tidy(device_name).encode(), None) if confirmed else b""
    await websocket.send(pb.PairingFrame(request=request))
    grant = _opened(key, _GRANT, (await _from_engine(websocket, name)).grant)
    if grant is None or not confirmed:
        raise Garbled
    try:
        return pb.PairingGrant.FromString(grant)
    except DecodeError as error:
        raise Garbled from error


async def _from_engine(websocket: Websocket, name: str) -> pb.PairingFrame:
    frame = await websocket.receive(pb.PairingFrame)
    if frame.no_code:
        raise RelayError(
            f"{name} has no open pairing code: it was used, has expired, or had too many wrong "
            f"tries. {_NEW_CODE}",
            final=True,
        )
    if frame.HasField("tries_left"):
        left = frame.tries_left
        outlook = (
            f"The code still works, with {count(left, 'try', 'tries')} left: "
            "check it and type it again."
            if left
            else f"That was the last try, and the code no longer works. {_NEW_CODE}"
        )
        raise RelayError(f"Wrong code for {name}. {outlook}", final=True)
    return frame


async def answer(websocket: Websocket, identity: Identity, codes: Codes) -> None:
    """The engine's half. Raises OSError if the device leaves, stalls or makes no sense."""
    await websocket.send(pb.PairingFrame(certificate=names.der_of(identity.certificate)))
    async with asyncio.timeout(_STEP_SECONDS):
        attempt = (await websocket.receive(pb.PairingFrame)).attempt
    certificate = _certificate(attempt.certificate)
    # The reply lets the other side test one guess, so the try counts before it is sent.
    code = await codes.begin_try()
    if code is None:
        await websocket.send(pb.PairingFrame(no_code=True))
        return
    device_name = None
    try:
        device = names.fingerprint_of(certificate)
        spake = SPAKE2_B(code.encode(), idA=device.encode(), idB=identity.fingerprint.encode())
        ours = spake.start()
        key = _agree(spake, attempt.spake)
        reply = pb.PairingReply(spake=ours, confirmation=key.encrypt(_CONFIRMATION, b"", None))
        async with asyncio.timeout(_STEP_SECONDS):
            await websocket.send(pb.PairingFrame(reply=reply))
            device_name = _opened(key, _REQUEST, (await websocket.receive(pb.PairingFrame)).request)
    finally:
        if device_name is None:
            tries_left = await codes.wrong_code(code)
    if device_name is None:
        outcome = pb.PairingFrame(tries_left=tries_left)
    elif given := await codes.enrol(code, certificate, _tidy(device_name.decode(errors="replace"))):
        grant = pb.PairingGrant(device_name=given[0], role=given[1])
        outcome = pb.PairingFrame(grant=key.encrypt(_GRANT, grant.SerializeToString(), None))
    else:
        outcome = pb.PairingFrame(no_code=True)
    await websocket.send(outcome)


def _certificate(der: bytes) -> bytes:
    try:
        return pem_of(der)
    except ValueError as error:
        raise Garbled from error


def _agree(spake: SPAKE2_A | SPAKE2_B, theirs: bytes) -> ChaCha20Poly1305:
    if len(theirs) != _SPAKE_BYTES:
        raise Garbled
    try:
        return ChaCha20Poly1305(spake.finish(theirs))
    except (SPAKEError, NotOnCurve, ValueError) as error:
        raise Garbled from error


def _opened(key: ChaCha20Poly1305, nonce: bytes, sealed: bytes) -> bytes | None:
    try:
        return key.decrypt(nonce, sealed, None)
    except InvalidTag:
        return None


def _tidy(device_name: str) -> str:
    """One short line of printable text, never empty."""
    printable = "".join(each if each.isprintable() else " " for each in device_name)
    return " ".join(printable.split())[:_NAME_LENGTH].rstrip() or "device"
