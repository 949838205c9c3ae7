"""Seeded damage to real conversations: every one ends, and nothing crashes."""

import asyncio
import contextlib
import logging
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed, InvalidHandshake

from farhand_proto import relay_pb2 as pb
from farhand_relay import names, pairing, redial
from farhand_relay.address import Relay
from farhand_relay.errors import RelayError
from farhand_relay.identity import Identity, pem_of
from farhand_relay.limits import Limits
from farhand_relay.machine import Barred
from harness.relay import CODE, Machine, local_relay, port_of

LAPTOP = Identity.generate()
GENEROUS = Limits(
    pairings_per_name=999, pairings_per_address=999, pairings_per_name_and_address=999
)


@pytest.fixture(autouse=True)
def nothing_is_logged(caplog):
    yield
    assert [each for each in caplog.get_records("call") if each.levelno >= logging.WARNING] == []


def damaged(rng, data):
    at = rng.randrange(len(data))
    junk = rng.randbytes(rng.choice([0, 1, 32, 33, 500]))
    frames = [
        pb.RelayFrame(challenge=junk),
        pb.RelayFrame(proof=pb.RelayProof(certificate=junk, signature=junk)),
        pb.RelayFrame(ring=pb.RelayRing(token=junk.hex(), device=junk.hex(), nonce="../\n")),
        pb.RelayFrame(answer=pb.RelayAnswer(notice=pb.RelayNotice(reason=at % 5, signature=junk))),
        pb.RelayFrame(refusal=at % 12),
        pb.PairingFrame(reply=pb.PairingReply(spake=b"B" + junk, confirmation=junk)),
        pb.PairingFrame(grant=junk),
        pb.PairingFrame(
            attempt=pb.PairingTry(certificate=names.der_of(LAPTOP.certificate), spake=b"A" + junk)
        ),
    ]
    flipped = data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
    other = rng.choice(frames).SerializeToString()
    return rng.choice(
        [flipped, flipped, other, other, data[:at], data[:at] + junk + data[at:], junk]
    )


class Damage:
    """Stands before a relay, and damages the one message that `left` counts down to."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.left = -1
        self.done = asyncio.Event()

    @contextlib.asynccontextmanager
    async def before(self, relay):
        async def handle(near):
            with contextlib.suppress(InvalidHandshake):
                async with connect(relay.url + near.request.path, proxy=None) as far:
                    await asyncio.gather(self.copy(near, far), self.copy(far, near))

        async with serve(handle, "127.0.0.1", 0) as server:
            yield Relay(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}")

    async def copy(self, source, sink):
        with contextlib.suppress(ConnectionClosed):
            async for message in source:
                self.left -= 1
                if self.left == -1:
                    message = damaged(self.rng, message)
                    self.done.set()
                await sink.send(message)
        await sink.close()


async def test_damaged_pairings_store_no_wrong_key():
    damage, outcomes = Damage(1), set()
    async with (
        local_relay(limits=GENEROUS) as relay,
        Machine().serving(relay) as machine,
        damage.before(relay) as noisy,
    ):
        for turn in range(90):
            damage.left, machine.code, machine.tries_left = turn % 6, CODE, 3
            try:
                paired = await pairing.pair(noisy, machine.name, CODE, LAPTOP, "laptop")
                assert paired == pairing.Paired(machine.identity.certificate, "laptop-2", 3)
            except RelayError as error:
                assert str(error).isprintable() and "not answering" not in str(error)
                outcomes.add(str(error))
        assert set(machine.enrolled) == {(LAPTOP.certificate, "laptop")}
        assert len(outcomes) > 3 and await machine.says_hello(relay)


async def test_a_damaged_notice_never_changes_its_meaning(relay, machine):
    damage = Damage(2)
    machine.barred[machine.device.fingerprint] = Barred.EXPIRED
    async with damage.before(relay) as noisy:
        for _ in range(150):
            damage.left = 0
            with pytest.raises(RelayError) as caught:
                await machine.dial(noisy)
            assert not caught.value.final or "expired" in str(caught.value)


async def test_the_engine_registers_again_after_any_damaged_message(relay, monkeypatch):
    monkeypatch.setattr(redial, "pause", lambda outage: 0)
    damage = Damage(3)
    async with damage.before(relay) as noisy:
        for turn in range(100):
            damage.left = turn % 5
            damage.done.clear()
            async with Machine().serving(noisy) as machine:
                machine.barred.clear()
                # A damaged token is never answered, so only the second dial is waited for.
                first = asyncio.create_task(machine.dial(relay))
                await damage.done.wait()
                while "not paired" not in await _refusal(machine.dial(relay)):
                    pass
                first.cancel()
                await asyncio.gather(first, return_exceptions=True)


async def _refusal(call):
    with pytest.raises(RelayError) as caught:
        await call
    return str(caught.value)


async def test_damaged_requests_and_frames_leave_the_relay_serving(relay, machine):
    rng = random.Random(4)
    paths = ["serve", "pair?machine=", f"accept/{'0' * 32}", "dial?machine=", "../../metrics"]
    for turn in range(400):
        request = (
            f"GET /v1/{machine.name}/{rng.choice(paths)} HTTP/1.1\r\nHost: a\r\n"
            "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nX-Forwarded-For: 192.0.2.1\r\n\r\n"
        ).encode()
        reader, writer = await asyncio.open_connection("127.0.0.1", port_of(relay.url))
        with contextlib.suppress(ConnectionError):
            if turn % 2:
                writer.write(damaged(rng, request) + b"\r\n\r\n")
            else:
                writer.write(request)
                await reader.readline()
                writer.write(damaged(rng, b"\x82\x85\0\0\0\0hello\x89\x80\0\0\0\0"))
            with contextlib.suppress(OSError):
                writer.write_eof()
            await reader.read()
        writer.close()
    assert await machine.says_hello(relay) and machine.reports.empty()


@given(st.integers(0, 2**32))
def test_a_damaged_certificate_is_refused_or_keeps_its_bytes(seed):
    der = damaged(random.Random(seed), names.der_of(LAPTOP.certificate))
    with contextlib.suppress(ValueError):
        assert names.der_of(pem_of(der)) == der
