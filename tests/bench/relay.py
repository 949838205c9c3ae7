"""One relay process on loopback: what idle engines cost it, and how fast it forwards."""

import asyncio
import resource
import ssl
import statistics
import time

import psutil
from websockets.asyncio.client import connect

from bench.figures import processor_seconds, single_table, table
from farhand_proto import relay_pb2 as pb
from farhand_relay import names, wire
from farhand_relay.address import Relay
from farhand_relay.identity import Identity
from farhand_relay.limits import Limits
from harness.relay import Machine, relay_process, server_context

ENGINES = 5_000
IDLE_SECONDS = 2 * wire.PING_SECONDS
MEGABYTES = 500


def report(options, folder, model):
    idle = asyncio.run(_idle())
    rows = [*idle, *asyncio.run(_forwarding())]
    if options.wss:
        rows += asyncio.run(_idle(server_context(Identity.generate(), folder)[1]))
    return f"{single_table(rows)}\n\n{_a_million(*(row[1] for row in idle))}"


def _a_million(held_mb, each_kb, pings_percent, registration_ms):
    engines, each_relay = 1_000_000, 10_000
    relays, empty_mb = engines // each_relay, held_mb - each_kb * ENGINES / 1e3
    joined = (Limits.connections - each_relay) // 2
    gigabytes = relays * (empty_mb + each_relay * each_kb / 1e3) / 1e3
    needs = {
        f"{relays} relay processes": (
            f"{each_relay:,} engines each, which leaves sockets for {joined:,} joined devices"
        ),
        f"{gigabytes:.0f} GB of memory": (
            f"{relays} × ({empty_mb:.0f} MB + {each_relay:,} × {each_kb:.1f} kB), "
            "without the kernel's sockets and nginx"
        ),
        f"{pings_percent / 100 * engines / ENGINES:.0f} cores when idle": (
            f"{engines // ENGINES} times the share for the pings"
        ),
        f"{registration_ms * each_relay / 1e3:.0f} s of processor to refill a relay": (
            f"{each_relay:,} registrations"
        ),
    }
    return table(["A million engines would need", "Working"], needs.items())


async def _idle(tls_paths=None):
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, ENGINES + 256), ceiling))
    options, dialling, how = ["--max-connections-per-address", ENGINES + 1], {}, ""
    if tls_paths:
        options += ["--cert", tls_paths[0], "--key", tls_paths[1]]
        trust = ssl.create_default_context(cafile=tls_paths[0])
        dialling, how = {"ssl": trust, "server_hostname": names.SERVER_NAME}, ", ending TLS"
    with relay_process("--max-connections", ENGINES + 1, *options) as (process, url):
        relay = psutil.Process(process.pid)
        empty, started = relay.memory_info().rss, processor_seconds(relay.pid)
        engines = []
        for _ in range(ENGINES // 50):
            engines += await asyncio.gather(*(_register(url, dialling) for _ in range(50)))
        registered = processor_seconds(relay.pid)
        await asyncio.sleep(IDLE_SECONDS)
        held, idled = relay.memory_info().rss, processor_seconds(relay.pid)
        assert all(engine.close_code is None for engine in engines), "the relay dropped an engine"
        for engine in engines:
            engine.transport.abort()
    return [
        (f"Memory with {ENGINES:,} idle engines{how}", held / 1e6, "MB", "" if how else "150 MB"),
        (f"Memory for each of them{how}", (held - empty) / ENGINES / 1e3, "kB"),
        (f"Share of a core for their pings{how}", 100 * (idled - registered) / IDLE_SECONDS, "%"),
        (f"Processor for a registration{how}", 1e3 * (registered - started) / ENGINES, "ms"),
    ]


async def _register(url, dialling):
    identity = Identity.generate()
    connection = await connect(
        f"{url}/v1/{names.name_of(identity.fingerprint)}/serve",
        proxy=None,
        ping_interval=wire.PING_SECONDS,
        **dialling,
    )
    websocket = wire.Websocket(connection)
    statement = wire.registration_statement((await websocket.receive(pb.RelayFrame)).challenge)
    certificate = names.der_of(identity.certificate)
    proof = pb.RelayProof(certificate=certificate, signature=identity.sign(statement))
    await websocket.send(pb.RelayFrame(proof=proof))
    assert (await websocket.receive(pb.RelayFrame)).registered
    return connection


async def _forwarding():
    with relay_process("--max-connections", 100) as (process, url):
        relay = Relay(url)
        async with Machine().serving(relay) as machine:
            dials = []
            for _ in range(50):
                started = time.perf_counter()
                async with machine.joined(relay):
                    dials.append(time.perf_counter() - started)
            async with machine.joined(relay) as (device, listener):
                before = processor_seconds(process.pid)
                bulk = await _pour(listener, device, 1_000_000, MEGABYTES)
                large = (processor_seconds(process.pid) - before) / MEGABYTES
                before = processor_seconds(process.pid)
                await _pour(device, listener, 200, 20_000)
                small = (processor_seconds(process.pid) - before) / 20_000
    return [
        ("Forwarding one stream", MEGABYTES / bulk, "MB/s", "100 MB/s"),
        ("Processor for each gigabyte of it", 1e3 * large, "s"),
        ("Processor for each 200-byte write in a burst", 1e6 * small, "µs"),
        ("From a dial to the engine's first bytes", 1e3 * statistics.median(dials), "ms"),
    ]


async def _pour(source, sink, size, count):
    """The seconds that `count` writes of `size` bytes take to arrive."""

    async def write():
        block = bytes(size)
        for _ in range(count):
            await source.write(block)

    async def read():
        left = size * count
        while left:
            data = await sink.read()
            assert data, "the relay cut the stream"
            left -= len(data)

    started = time.perf_counter()
    await asyncio.wait_for(asyncio.gather(write(), read()), 60)
    return time.perf_counter() - started
