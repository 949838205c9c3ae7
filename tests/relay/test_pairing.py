import asyncio
import contextlib

import pytest
from spake2 import SPAKE2_A
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

from farhand_proto import relay_pb2 as pb
from farhand_relay import names, outbound, pairing
from farhand_relay.address import Relay
from farhand_relay.errors import RelayError
from farhand_relay.identity import Identity
from farhand_relay.pairing import Paired, pair
from harness.relay import CODE, Machine, port_of

LAPTOP = Identity.generate()


async def test_the_right_code_gives_each_end_the_others_certificate_once(relay, machine):
    paired = await pair(relay, machine.name.upper().replace("-", " "), "042 917", LAPTOP, "büro")
    assert paired == Paired(machine.identity.certificate, "büro-2", 3)
    assert machine.enrolled == [(LAPTOP.certificate, "büro")]
    assert machine.wrong.empty()
    with pytest.raises(RelayError, match="no open pairing code"):
        await pair(relay, machine.name, CODE, Identity.generate(), "second")


async def test_a_wrong_code_tells_both_ends_and_dies_after_three_tries(relay, machine):
    for words in ("still works, with 2 tries left", "1 try left", "no longer works.*farhand serve"):
        with pytest.raises(RelayError, match=f"Wrong code.*{words}") as caught:
            await pair(relay, machine.name, "042918", LAPTOP, "laptop")
        assert caught.value.final and machine.wrong.get_nowait() == CODE
    with pytest.raises(RelayError, match="no open pairing code"):
        await pair(relay, machine.name, CODE, LAPTOP, "laptop")
    assert machine.enrolled == []


@pytest.mark.parametrize("leaves", [True, False])
async def test_a_try_that_is_abandoned_counts(relay, machine, leaves, monkeypatch):
    websocket = await outbound.open_websocket(relay, machine.name, "pair?machine=")
    await websocket.receive(pb.RelayFrame)
    await websocket.receive(pb.PairingFrame)
    if not leaves:
        monkeypatch.setattr(pairing, "_STEP_SECONDS", 0.05)
    spake = SPAKE2_A(b"000000").start()
    attempt = pb.PairingTry(certificate=names.der_of(LAPTOP.certificate), spake=spake)
    await websocket.send(pb.PairingFrame(attempt=attempt))
    assert (await websocket.receive(pb.PairingFrame)).reply.spake
    assert machine.tries_left == 2
    if leaves:
        websocket.abort()
    assert await machine.wrong.get() == CODE
    await websocket.close()


async def test_a_code_that_is_replaced_midway_pairs_nobody(relay, machine):
    async def begin_try():
        machine.code = "111111"
        return CODE

    machine.begin_try = begin_try
    with pytest.raises(RelayError, match="no open pairing code"):
        await pair(relay, machine.name, CODE, LAPTOP, "laptop")
    assert machine.enrolled == []


async def test_a_devices_name_arrives_as_one_short_printable_line(relay, machine):
    await pair(relay, machine.name, CODE, LAPTOP, "a\x1b]0;b\x07\nc\udcff" + "d" * 500)
    assert machine.enrolled[0][1] == "a ]0;b c " + "d" * 55


@contextlib.asynccontextmanager
async def meddling(relay, change):
    """A relay in front of the real one, which passes each message through `change`."""

    async def copy(source, sink):
        with contextlib.suppress(Exception):
            async for message in source:
                await sink.send(change(message))
        await sink.close()

    async def handle(near):
        url = f"ws://127.0.0.1:{port_of(relay.url)}{near.request.path}"
        change(near.request.serialize())
        async with connect(url, proxy=None) as far:
            await asyncio.gather(copy(near, far), copy(far, near))

    async with serve(handle, "127.0.0.1", 0) as server:
        yield Relay(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}")


async def test_the_relay_sees_neither_the_code_nor_the_devices_name(relay, machine):
    seen = []
    async with meddling(relay, lambda message: seen.append(message) or message) as watched:
        await pair(watched, machine.name, CODE, LAPTOP, "adas-laptop")
    everything = b"".join(seen)
    assert names.der_of(LAPTOP.certificate) in everything
    assert CODE.encode() not in everything and b"adas-laptop" not in everything


def swapping(real, false):
    def change(message):
        if names.der_of(real.certificate) not in message:
            return message
        frame = pb.PairingFrame.FromString(message)
        holder = frame.attempt if frame.HasField("attempt") else frame
        holder.certificate = names.der_of(false.certificate)
        return frame.SerializeToString()

    return change


async def test_a_relay_cannot_put_in_its_own_key_for_the_device(relay, machine):
    async with meddling(relay, swapping(LAPTOP, Identity.generate())) as liar:
        with pytest.raises(RelayError, match="Wrong code"):
            await pair(liar, machine.name, CODE, LAPTOP, "laptop")
    assert machine.enrolled == []


async def test_another_machines_key_is_noticed_before_the_code_is_used(relay, machine):
    async with meddling(relay, swapping(machine.identity, Identity.generate())) as liar:
        with pytest.raises(RelayError, match="another machine's key"):
            await pair(liar, machine.name, CODE, LAPTOP, "laptop")
    assert machine.tries_left == 3


async def test_a_relay_cannot_put_in_a_key_with_the_machines_name(relay, monkeypatch):
    monkeypatch.setattr(names, "name_of", lambda fingerprint: "otter-lamp-42")
    async with (
        Machine().serving(relay) as machine,
        meddling(relay, swapping(machine.identity, Identity.generate())) as liar,
    ):
        with pytest.raises(RelayError, match="Wrong code"):
            await pair(liar, "otter-lamp-42", CODE, LAPTOP, "laptop")
    assert machine.enrolled == []
