import asyncio
import random
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace

import pytest
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve

from farhand_proto import relay_pb2 as pb
from farhand_relay import machine as engine_side
from farhand_relay import names, redial, switchboard, wire
from farhand_relay.address import Relay
from farhand_relay.device import dial
from farhand_relay.errors import RelayError
from farhand_relay.identity import Identity
from farhand_relay.machine import Barred
from farhand_relay.pairing import pair
from harness.relay import CODE, Machine, local_relay, port_of, read_exactly


async def refusal(call):
    with pytest.raises(RelayError) as caught:
        await call
    return caught.value


async def test_bytes_cross_both_ways_whole_and_in_order(relay, machine):
    up, down = (random.Random(seed).randbytes(3_000_000) for seed in (1, 2))
    async with machine.joined(relay) as (device, listener):
        *_, arrived, returned = await asyncio.gather(
            device.write(up),
            listener.write(down),
            read_exactly(listener, len(up)),
            read_exactly(device, len(down)),
        )
    assert (arrived, returned) == (up, down)


async def test_the_last_bytes_arrive_before_the_end(relay, machine):
    async with machine.joined(relay) as (device, listener):
        await listener.write(b"goodbye")
        await listener.close()
        assert [await device.read(), await device.read()] == [b"goodbye", b""]
        with pytest.raises(OSError):
            await device.write(b"late")


async def test_a_machine_that_is_not_there_is_named_with_the_fix(relay):
    absent = Machine()
    error = await refusal(absent.dial(relay))
    assert f"{absent.name} is not connected" in str(error) and "farhand serve" in str(error)
    assert not error.final


async def test_a_name_under_another_key_is_a_changed_key(relay, machine):
    other = Identity.generate().certificate
    error = await refusal(dial(relay, machine.name, other, machine.device.fingerprint))
    assert f"key of {machine.name} has changed" in str(error) and not error.final


@pytest.mark.parametrize(
    ("barred", "words"),
    [(Barred.REVOKED, "revoked"), (Barred.EXPIRED, "expired"), (Barred.NOT_PAIRED, "not paired")],
)
async def test_a_signed_notice_is_final(relay, machine, barred, words):
    machine.barred[machine.device.fingerprint] = barred
    error = await refusal(machine.dial(relay))
    assert words in str(error) and "farhand pair" in str(error) and error.final


async def test_a_notice_from_another_dial_is_shown_but_not_final(relay, machine):
    machine.barred[machine.device.fingerprint] = Barred.REVOKED
    query = f"machine={machine.identity.fingerprint}&device={machine.device.fingerprint}"
    url = f"{relay.url}/v1/{machine.name}/dial?{query}&nonce={'0' * 32}"
    async with connect(url, proxy=None) as websocket:
        recorded = await websocket.recv()
    async with serve(lambda websocket: websocket.send(recorded), "127.0.0.1", 0) as liar:
        url = f"ws://127.0.0.1:{liar.sockets[0].getsockname()[1]}"
        error = await refusal(machine.dial(Relay(url)))
    assert "revoked" in str(error) and "did not sign" in str(error) and not error.final


async def test_a_recorded_registration_is_refused_and_displaces_nobody(relay):
    machine = Machine()
    url = f"{relay.url}/v1/{machine.name}/serve"
    async with connect(url, proxy=None) as websocket:
        recorded = proof(machine.identity, await websocket.recv())
        await websocket.send(recorded)
        assert pb.RelayFrame.FromString(await websocket.recv()).registered
    async with machine.serving(relay), connect(url, proxy=None) as websocket:
        await websocket.recv()
        await websocket.send(recorded)
        reply = pb.RelayFrame.FromString(await websocket.recv())
        assert reply.refusal == pb.RELAY_REFUSAL_BAD_PROOF
        assert await machine.says_hello(relay) and machine.reports.empty()


async def test_a_key_cannot_register_under_another_name(relay):
    async with connect(f"{relay.url}/v1/otter-lamp-1/serve", proxy=None) as websocket:
        await websocket.send(proof(Identity.generate(), await websocket.recv()))
        reply = pb.RelayFrame.FromString(await websocket.recv())
    assert reply.refusal == pb.RELAY_REFUSAL_BAD_PROOF


def proof(identity, challenge):
    statement = wire.registration_statement(pb.RelayFrame.FromString(challenge).challenge)
    certificate = names.der_of(identity.certificate)
    signed = pb.RelayProof(certificate=certificate, signature=identity.sign(statement))
    return pb.RelayFrame(proof=signed).SerializeToString()


async def test_a_new_registration_replaces_the_old_which_is_told(relay, machine, monkeypatch):
    monkeypatch.setattr(redial, "pause", lambda outage: 100)
    async with Machine(machine.identity).serving(relay) as newer:
        assert "took its place" in await machine.reports.get()
        assert await newer.says_hello(relay)


async def test_machines_with_one_name_are_told_apart_by_fingerprint(relay, monkeypatch):
    monkeypatch.setattr(names, "name_of", lambda fingerprint: "otter-lamp-42")
    one, other = Machine(), Machine()
    one.name = other.name = "otter-lamp-42"
    async with one.serving(relay), other.serving(relay):
        assert await one.says_hello(relay) and await other.says_hello(relay)
        laptop = Identity.generate()
        assert "--fingerprint" in str(await refusal(pair(relay, one.name, CODE, laptop, "laptop")))
        start = other.identity.fingerprint[:12].upper()
        paired = await pair(relay, one.name, CODE, laptop, "laptop", start)
    assert paired.machine_certificate == other.identity.certificate
    assert one.tries_left == 3


async def test_the_engine_comes_back_when_the_relay_does():
    async with local_relay() as relay:
        pass
    async with Machine().serving(relay, wait=False) as machine:
        assert "connection refused" in await machine.reports.get()
        for _ in range(2):
            async with local_relay(port_of(relay.url)):
                await machine.registered()
                assert await machine.says_hello(relay)
            assert relay.url in await machine.reports.get()


async def test_the_engine_dials_again_on_waking_and_keeps_its_devices(relay, machine, monkeypatch):
    async with machine.joined(relay) as (device, listener):
        naps = defaultdict(lambda: iter([True]))  # One each: other tests' links may be looking.
        monkeypatch.setattr(redial.Sleep, "happened", lambda self: next(naps[self], False))
        assert "woken" in await machine.reports.get()
        await machine.registered()
        await device.write(b"still here")
        assert await listener.read() == b"still here"


async def test_leaving_the_relay_ends_every_connection(relay):
    machine = Machine()
    async with machine.serving(relay):
        device = await machine.dial(relay)
        listener = await machine.listeners.get()
    assert (await device.read(), await listener.read()) == (b"", b"")
    assert "is not connected" in str(await refusal(machine.dial(relay)))


async def test_an_engine_that_does_not_answer_is_named(relay, machine, monkeypatch):
    monkeypatch.setattr(switchboard, "_ANSWER_SECONDS", 0.05)
    machine.listener = asyncio.Event().wait
    assert f"{machine.name} is not answering" in str(await refusal(machine.dial(relay)))


async def test_a_fault_in_the_engine_costs_one_dial(relay, machine, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(machine, "listener", lambda: 1 / 0)
        assert "engine's log" in str(await refusal(machine.dial(relay)))
    assert await machine.says_hello(relay)


async def test_one_device_cannot_take_all_of_an_engines_places(relay, machine, monkeypatch):
    monkeypatch.setattr(engine_side, "_MOST_PER_DEVICE", 1)
    async with machine.joined(relay):
        assert "cannot take another" in str(await refusal(machine.dial(relay)))
        machine.device = Identity.generate()
        machine.barred[machine.device.fingerprint] = None
        assert await machine.says_hello(relay)


async def test_a_url_may_have_a_path(relay, machine):
    assert await machine.says_hello(replace(relay, url=f"{relay.url}/tools/farhand"))


async def test_a_dial_imports_no_cryptography(relay, machine):
    script = (
        "import asyncio, sys\n"
        "from farhand_relay import address, device\n"
        f"asyncio.run(device.dial(address.Relay({relay.url!r}), {machine.name!r},"
        f" {machine.identity.certificate!r}, {machine.device.fingerprint!r}))\n"
        "print(sorted({'cryptography', 'spake2'} & set(sys.modules)))"
    )
    assert (
        await asyncio.to_thread(subprocess.check_output, [sys.executable, "-c", script]) == b"[]\n"
    )
