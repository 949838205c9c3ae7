import asyncio
import contextlib
import ipaddress

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.frames import CloseCode

from farhand_relay import sockets, wire
from farhand_relay.device import dial
from farhand_relay.errors import RelayError
from farhand_relay.identity import Identity
from farhand_relay.limits import Limits, PairingTries, Rate, address_of
from farhand_relay.pairing import pair
from harness.relay import CODE, Machine, local_relay, port_of, read_exactly

LOOPBACK = [ipaddress.ip_network("127.0.0.1")]


def test_a_rate_allows_a_minutes_worth_at_once_and_then_refills():
    now = 1000
    rate = Rate(30, clock=lambda: now)
    for _ in range(30):
        assert rate.allows("a")
        rate.spend("a")
    assert not rate.allows("a") and rate.allows("b")
    now += 2
    rate.forget_idle()
    assert rate.allows("a") and len(rate) == 1
    now += 60
    rate.forget_idle()
    assert len(rate) == 0


def test_a_hundred_people_at_one_address_may_redial_four_times_a_second():
    now = 0
    rate = Rate(Limits().requests_per_address, clock=lambda: now)
    for _ in range(400 * 300):
        now += 1 / 400
        assert rate.allows("office")
        rate.spend("office")


def test_pairing_tries_are_limited_by_name_and_address_without_locking_the_owner_out():
    tries = PairingTries(Limits())
    assert 20 <= sum(tries.take("machine", "pest") for _ in range(1000)) < 30
    assert tries.take("machine", "owner")
    assert 120 <= sum(tries.take(f"machine {n}", "sweeper") for n in range(1000)) < 140
    assert 120 <= sum(tries.take("target", f"address {n}") for n in range(1000)) < 140


@pytest.mark.parametrize(
    ("peer", "headers", "address"),
    [
        ("192.0.2.1", ["198.51.100.1"], "192.0.2.1"),
        ("127.0.0.1", ["198.51.100.1"], "198.51.100.1"),
        ("127.0.0.1", ["203.0.113.9, 198.51.100.1", "127.0.0.1"], "198.51.100.1"),
        ("127.0.0.1", ["198.51.100.1, nonsense"], "127.0.0.1"),
        ("::ffff:127.0.0.1", ["::ffff:198.51.100.1"], "198.51.100.1"),
        ("2001:db8:1:2:3:4:5:6", [], "2001:db8:1:2::/64"),
    ],
)
def test_whose_allowance_is_used(peer, headers, address):
    assert address_of(peer, headers, LOOPBACK) == address


def idle(relay, forwarded_for="192.0.2.1"):
    headers = {"X-Forwarded-For": forwarded_for}
    return connect(f"{relay.url}/v1/otter-lamp-42/serve", additional_headers=headers, proxy=None)


@pytest.mark.parametrize(
    ("limit", "words"),
    [
        ("connections", "is full"),
        ("connections_per_address", "too many connections from this address"),
        ("requests_per_address", "too many connections from this address"),
    ],
)
async def test_a_connection_past_a_limit_is_told_so(limit, words):
    async with local_relay(limits=Limits(**{limit: 2})) as relay, idle(relay), idle(relay):
        with pytest.raises(RelayError, match=words):
            await Machine().dial(relay)


async def test_behind_a_trusted_proxy_each_address_has_its_own_allowance():
    limits = Limits(connections_per_address=1)
    async with local_relay(limits=limits, trusted_proxies=LOOPBACK) as relay, idle(relay):
        async with idle(relay, "192.0.2.2") as other:
            assert await other.recv()
        with pytest.raises(InvalidStatus, match="429"):
            await idle(relay)


async def test_sockets_that_send_nothing_count_too(monkeypatch):
    monkeypatch.setattr(sockets, "SPARE", 0)
    async with local_relay(limits=Limits(connections_per_address=1)) as relay:
        _, silent = await asyncio.open_connection("127.0.0.1", port_of(relay.url))
        with pytest.raises(RelayError, match="Cannot reach"):
            await Machine().dial(relay)
        silent.close()


async def test_a_names_connections_are_limited_and_strangers_use_none():
    async with (
        local_relay(limits=Limits(connections_per_name=1)) as relay,
        Machine().serving(relay) as machine,
        connect(f"{relay.url}/v1/{machine.name}/pair?machine=", proxy=None) as loiterer,
    ):
        await loiterer.recv()
        with pytest.raises(RelayError, match="not paired"):
            await dial(relay, machine.name, machine.identity.certificate, "0" * 64)
        async with machine.joined(relay):
            with pytest.raises(RelayError, match="as many connections as the relay"):
                await machine.dial(relay)


async def test_too_many_pairing_tries_are_refused_while_devices_still_connect():
    async with (
        local_relay(limits=Limits(pairings_per_name_and_address=1)) as relay,
        Machine().serving(relay) as machine,
    ):
        for code, words in [("000000", "Wrong code"), (CODE, "too many pairing tries")]:
            with pytest.raises(RelayError, match=words):
                await pair(relay, machine.name, code, Identity.generate(), "laptop")
        assert machine.tries_left == 2 and await machine.says_hello(relay)


@pytest.mark.parametrize("excess", [0, 1])
async def test_a_frame_past_the_limit_ends_its_connection(relay, excess):
    async with idle(relay) as websocket:
        await websocket.recv()
        with pytest.raises(ConnectionClosed) as caught:
            await websocket.send(bytes(wire.MAX_FRAME + excess))
            await websocket.recv()
    # Zeros are no proof of a name, so a frame that fits ends it too, for that reason.
    assert (caught.value.rcvd.code == CloseCode.MESSAGE_TOO_BIG) == bool(excess)


@pytest.mark.parametrize("excess", [0, 1])
async def test_a_huge_request_is_cut(relay, excess):
    reader, writer = await asyncio.open_connection("127.0.0.1", port_of(relay.url))
    head = b"GET /healthz HTTP/1.1\r\n" + (b"A: " + b"a" * 4000 + b"\r\n") * 4 + b"B: "
    writer.write(head.ljust(sockets._MOST_REQUEST_BYTES + excess - 4, b"b") + b"\r\n\r\n")
    reply = b""
    with contextlib.suppress(ConnectionError):
        reply = await reader.read()
    assert reply[:12] == (b"" if excess else b"HTTP/1.1 200")
    writer.close()


async def test_one_who_pings_and_never_reads_is_cut(monkeypatch):
    monkeypatch.setattr(wire, "_MOST_UNSENT_BYTES", 1000)
    ping = b"\x89\xfd\0\0\0\0" + bytes(125)
    async with (
        local_relay(limits=Limits(quiet_seconds=10_000)) as relay,
        Machine().serving(relay) as machine,
        machine.joined(relay) as (device, listener),
    ):
        transport = device._server._connection.transport
        transport.pause_reading()
        ended = asyncio.create_task(listener.read())
        for _ in range(500):
            if not transport.is_closing():
                transport.write(ping * 500)
                await asyncio.sleep(0)
        assert await ended == b""


async def test_a_quiet_socket_is_cut():
    async with local_relay(limits=Limits(quiet_seconds=0.1)) as relay, idle(relay) as websocket:
        await websocket.wait_closed()
    assert websocket.close_code == CloseCode.ABNORMAL_CLOSURE


async def test_a_device_that_does_not_read_holds_back_its_sender_alone(relay, machine):
    block = bytes(1_000_000)
    async with machine.joined(relay) as (device, listener):
        sent = 0
        with pytest.raises(TimeoutError):
            while sent < 200 * len(block):
                sent += len(block)
                await asyncio.wait_for(listener.write(block), 0.3)
        assert await machine.says_hello(relay)
        assert await read_exactly(device, sent) == bytes(sent)
