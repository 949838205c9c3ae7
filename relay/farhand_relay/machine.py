"""The engine's side of the relay: it stays registered, and answers each device that rings."""

import asyncio
import contextlib
import logging
import re
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from enum import Enum
from typing import NoReturn, Protocol

from farhand_proto import relay_pb2 as pb
from farhand_relay import names, outbound, pairing, redial, wire
from farhand_relay.address import Relay
from farhand_relay.errors import RelayError
from farhand_relay.identity import Identity
from farhand_relay.stream import Stream, splice
from farhand_relay.tls import OnlyTls13

_REGISTER_SECONDS = 8
# With the pause between pings and the time to close, a frozen relay is noticed within 10 s.
_PONG_SECONDS = 4
# A registration that ends sooner is part of the same outage. Two engines with one key would
# otherwise push each other out several times a second for ever.
_STEADY_SECONDS = 10
# Anybody may ring to pair, so pairing has places of its own and cannot crowd devices out.
_MOST_PAIRINGS = 32
_MOST_PER_DEVICE = 64
_MOST_CONNECTIONS = 256

_log = logging.getLogger(__name__)


class Barred(Enum):
    NOT_PAIRED = pb.RelayNotice.REASON_NOT_PAIRED
    REVOKED = pb.RelayNotice.REASON_REVOKED
    EXPIRED = pb.RelayNotice.REASON_EXPIRED


class Host(pairing.Codes, Protocol):
    """What the engine decides."""

    async def admit(self, device_fingerprint: str) -> Stream | Barred:
        """A stream to that device's gRPC listener, which the caller closes.

        The fingerprint is only a claim, which anybody can make.
        """


async def stay_registered(
    relay: Relay, identity: Identity, host: Host, report: Callable[[str], None]
) -> NoReturn:
    """Serve until cancelled. Reports each change: "" when the relay has the engine, else why not.

    Joined devices outlive a lost registration, but not the cancellation.
    """
    sleep = redial.Sleep()
    async with asyncio.TaskGroup() as tasks:
        registration = _Registration(relay, identity, host, report, tasks)
        while True:
            keeping = tasks.create_task(registration.keep())
            while not sleep.happened():
                await asyncio.sleep(1)
            keeping.cancel()
            registration.report("This machine has just woken, and is dialling the relay again.")


class _Registration:
    def __init__(
        self,
        relay: Relay,
        identity: Identity,
        host: Host,
        report: Callable[[str], None],
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._relay = relay
        self._identity = identity
        self._name = names.name_of(identity.fingerprint)
        self._host = host
        self._report = report
        self._reported: str | None = None
        self._tasks = tasks
        # By device's fingerprint; pairings count under "".
        self._open: Counter[str] = Counter()

    def report(self, problem: str) -> None:
        if problem != self._reported:
            self._reported = problem
            self._report(problem)

    async def keep(self) -> NoReturn:
        lost = time.monotonic()
        while True:
            registered = None
            try:
                async with self._registered() as websocket:
                    registered = time.monotonic()
                    self.report("")
                    await self._take_rings(websocket)
            except RelayError as error:
                self.report(str(error))
            if registered is not None and time.monotonic() - registered > _STEADY_SECONDS:
                lost = time.monotonic()
            await asyncio.sleep(redial.pause(time.monotonic() - lost))

    @contextlib.asynccontextmanager
    async def _registered(self) -> AsyncIterator[wire.Websocket]:
        relay, name = self._relay, self._name
        websocket = await outbound.open_websocket(relay, name, "serve", pong_seconds=_PONG_SECONDS)
        try:
            async with outbound.exchange(relay, name, _REGISTER_SECONDS):
                challenge = (await outbound.expect(websocket, "challenge", relay, name)).challenge
                if len(challenge) != wire.CHALLENGE_BYTES:
                    raise wire.Garbled
                proof = pb.RelayProof(
                    certificate=names.der_of(self._identity.certificate),
                    signature=self._identity.sign(wire.registration_statement(challenge)),
                )
                await websocket.send(pb.RelayFrame(proof=proof))
                await outbound.expect(websocket, "registered", relay, name)
            async with outbound.exchange(relay, name, None):
                yield websocket
        finally:
            websocket.abort()

    async def _take_rings(self, websocket: wire.Websocket) -> NoReturn:
        while True:
            ring = (await outbound.expect(websocket, "ring", self._relay, self._name)).ring
            # The token goes into a URL, the rest to the host and under a signature.
            if not (
                re.fullmatch(names.TOKEN_PATTERN, ring.token)
                and re.fullmatch(f"({names.FINGERPRINT_PATTERN})?", ring.device)
                and re.fullmatch(f"({names.TOKEN_PATTERN})?", ring.nonce)
            ):
                raise wire.Garbled
            if self._has_room(ring.device):
                self._open[ring.device] += 1
                self._tasks.create_task(self._answer(websocket, ring))
            else:
                await _reply(websocket, ring, pb.RelayAnswer(busy=True))
            # Rings that are turned away give their places back before the next is counted.
            await asyncio.sleep(0)

    def _has_room(self, device: str) -> bool:
        if not device:
            return self._open[""] < _MOST_PAIRINGS
        joined = self._open.total() - self._open[""]
        return self._open[device] < _MOST_PER_DEVICE and joined < _MOST_CONNECTIONS

    async def _answer(self, websocket: wire.Websocket, ring: pb.RelayRing) -> None:
        try:
            if ring.device:
                await self._join(websocket, ring)
            else:
                async with self._called_back(websocket, ring) as device:
                    await pairing.answer(device, self._identity, self._host)
        except (OSError, RelayError) as error:
            _log.debug("A device's connection broke: %r", error)
        except Exception:
            _log.exception("Answering a device failed")
        finally:
            self._open -= Counter([ring.device])

    async def _join(self, websocket: wire.Websocket, ring: pb.RelayRing) -> None:
        try:
            listener = await self._host.admit(ring.device)
        except Exception:
            _log.exception("Admitting a device failed")
            await _reply(websocket, ring, pb.RelayAnswer(busy=True))
            return
        if isinstance(listener, Barred):
            statement = wire.notice_statement(listener.value, ring.device, ring.nonce)
            notice = pb.RelayNotice(reason=listener.value, signature=self._identity.sign(statement))
            await _reply(websocket, ring, pb.RelayAnswer(notice=notice))
            return
        try:
            async with self._called_back(websocket, ring) as device:
                await splice(device, OnlyTls13(listener))
        finally:
            await listener.close()

    @contextlib.asynccontextmanager
    async def _called_back(
        self, websocket: wire.Websocket, ring: pb.RelayRing
    ) -> AsyncIterator[wire.Websocket]:
        # The welcome goes first, so that the device's first bytes travel while this end dials.
        await _reply(websocket, ring, pb.RelayAnswer(welcome=True))
        device = await outbound.open_websocket(self._relay, self._name, f"accept/{ring.token}")
        try:
            yield device
        finally:
            await device.close()


async def _reply(websocket: wire.Websocket, ring: pb.RelayRing, answer: pb.RelayAnswer) -> None:
    answer.token = ring.token
    await websocket.send(pb.RelayFrame(answer=answer))
