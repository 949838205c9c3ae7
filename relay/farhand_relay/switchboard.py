"""The relay's routing: which engines are here, and joining a device to one of them."""

import asyncio
import contextlib
import secrets
from dataclasses import dataclass, field

from farhand_proto import relay_pb2 as pb
from farhand_relay import names, wire
from farhand_relay.identity import is_signed, pem_of
from farhand_relay.limits import Limits, PairingTries
from farhand_relay.metrics import Metrics
from farhand_relay.stream import splice
from farhand_relay.wire import Websocket

_PROOF_SECONDS = 10
# Less than a device waits, so that it learns which of relay and engine is the silent one.
_ANSWER_SECONDS = 6
_CALLBACK_SECONDS = 10


class Refusal(Exception):
    def __init__(self, reason: pb.RelayRefusal.ValueType) -> None:
        self.reason = reason


@dataclass(slots=True)
class _Engine:
    fingerprint: str
    websocket: Websocket
    # By token. None is the answer of an engine that has left.
    rings: dict[str, asyncio.Future[pb.RelayAnswer | None]] = field(default_factory=dict)


class Switchboard:
    """Each coroutine serves one websocket to its end, and may raise Refusal or OSError."""

    def __init__(self, limits: Limits, tries: PairingTries, metrics: Metrics) -> None:
        self._limits = limits
        self._tries = tries
        self._metrics = metrics
        # By name, then fingerprint. Anybody can grind out a key with a given name, so a name has
        # room for any number, and the limits on a name are kept by fingerprint.
        self._engines: dict[str, dict[str, _Engine]] = {}
        self._joined: dict[str, int] = {}
        self._callbacks: dict[str, asyncio.Future[Websocket]] = {}

    async def serve(self, websocket: Websocket, name: str) -> None:
        engine = _Engine(await _proven_fingerprint(websocket, name), websocket)
        namesakes = self._engines.setdefault(name, {})
        replaced = namesakes.get(engine.fingerprint)
        namesakes[engine.fingerprint] = engine
        self._metrics.engines.inc()
        try:
            if replaced:
                replaced.websocket.abort(pb.RelayFrame(refusal=pb.RELAY_REFUSAL_REPLACED))
            await websocket.send(pb.RelayFrame(registered=True))
            while True:
                _pass_on(engine, await websocket.receive(pb.RelayFrame))
        finally:
            self._metrics.engines.dec()
            if namesakes.get(engine.fingerprint) is engine:
                del namesakes[engine.fingerprint]
                if not namesakes:
                    del self._engines[name]
            for ring in engine.rings.values():
                if not ring.done():
                    ring.set_result(None)

    async def dial(
        self, websocket: Websocket, name: str, machine: str, device: str, nonce: str
    ) -> None:
        engine = self.find(name, machine)[0]
        await self._put_through(websocket, engine, pb.RelayRing(device=device, nonce=nonce))

    async def pair(self, websocket: Websocket, name: str, machine: str, address: str) -> None:
        engine, *others = self.find(name, machine)
        if others:
            raise Refusal(pb.RELAY_REFUSAL_SEVERAL)
        if not self._tries.take(engine.fingerprint, address):
            raise Refusal(pb.RELAY_REFUSAL_TOO_MANY_TRIES)
        await self._put_through(websocket, engine, pb.RelayRing())

    async def accept(self, websocket: Websocket, token: str) -> None:
        callback = self._callbacks.pop(token, None)
        if callback is not None and not callback.done():
            callback.set_result(websocket)
            await websocket.wait_closed()

    def expects(self, token: str) -> bool:
        return token in self._callbacks

    def find(self, name: str, machine: str) -> list[_Engine]:
        """The engines with this name whose fingerprints start with `machine`: one at least."""
        if name not in self._engines:
            raise Refusal(pb.RELAY_REFUSAL_NOT_CONNECTED)
        found = [each for key, each in self._engines[name].items() if key.startswith(machine)]
        if not found:
            raise Refusal(pb.RELAY_REFUSAL_OTHER_KEY)
        return found

    async def _put_through(self, device: Websocket, engine: _Engine, ring: pb.RelayRing) -> None:
        ring.token = secrets.token_hex(16)
        callback = self._callbacks[ring.token] = asyncio.get_running_loop().create_future()
        try:
            answer = await _ring(engine, ring)
            if not answer.welcome:
                await device.send(pb.RelayFrame(answer=answer))
                return
            # Only those that the engine welcomed count, and pairings apart: strangers cannot use
            # up a name's connections.
            await self._join(device, callback, engine.fingerprint + ("" if ring.device else "?"))
        finally:
            self._callbacks.pop(ring.token, None)
            if callback.done() and not callback.cancelled():
                await callback.result().close()

    async def _join(self, device: Websocket, callback: asyncio.Future[Websocket], key: str) -> None:
        if self._joined.get(key, 0) >= self._limits.connections_per_name:
            raise Refusal(pb.RELAY_REFUSAL_CROWDED)
        self._joined[key] = self._joined.get(key, 0) + 1
        try:
            await device.send(pb.RelayFrame(answer=pb.RelayAnswer(welcome=True)))
            async with asyncio.timeout(_CALLBACK_SECONDS):
                engine = await callback
            with self._metrics.joined.track_inprogress():
                await splice(_Metered(device, self._metrics), _Metered(engine, self._metrics))
        finally:
            self._joined[key] -= 1
            if not self._joined[key]:
                del self._joined[key]


@dataclass(frozen=True)
class _Metered:
    websocket: Websocket
    metrics: Metrics

    async def read(self) -> bytes:
        return await self.websocket.read()

    async def write(self, data: bytes) -> None:
        self.metrics.forwarded.inc(len(data))
        await self.websocket.write(data)

    async def close(self) -> None:
        await self.websocket.close()


async def _proven_fingerprint(websocket: Websocket, name: str) -> str:
    challenge = secrets.token_bytes(wire.CHALLENGE_BYTES)
    async with asyncio.timeout(_PROOF_SECONDS):
        await websocket.send(pb.RelayFrame(challenge=challenge))
        proof = (await websocket.receive(pb.RelayFrame)).proof
    with contextlib.suppress(ValueError):
        certificate = pem_of(proof.certificate)
        fingerprint = names.fingerprint_of(certificate)
        statement = wire.registration_statement(challenge)
        if names.name_of(fingerprint) == name and is_signed(
            certificate, statement, proof.signature
        ):
            return fingerprint
    raise Refusal(pb.RELAY_REFUSAL_BAD_PROOF)


async def _ring(engine: _Engine, ring: pb.RelayRing) -> pb.RelayAnswer:
    waiting: asyncio.Future[pb.RelayAnswer | None] = asyncio.Future()
    engine.rings[ring.token] = waiting
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            await engine.websocket.send(pb.RelayFrame(ring=ring))
            answer = await waiting
    except TimeoutError:
        raise Refusal(pb.RELAY_REFUSAL_NO_ANSWER) from None
    except OSError:
        answer = None
    finally:
        del engine.rings[ring.token]
    if answer is None:
        raise Refusal(pb.RELAY_REFUSAL_NOT_CONNECTED)
    answer.ClearField("token")
    return answer


def _pass_on(engine: _Engine, frame: pb.RelayFrame) -> None:
    if not frame.HasField("answer"):
        raise wire.Garbled
    waiting = engine.rings.get(frame.answer.token)
    if waiting is not None and not waiting.done():
        waiting.set_result(frame.answer)
