import asyncio
import contextlib
import ssl

import grpc
import pytest
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from hypothesis import given
from hypothesis import strategies as st
from websockets.asyncio.server import serve

from farhand_proto import relay_pb2 as pb
from farhand_relay.address import Relay
from farhand_relay.identity import Identity
from farhand_relay.names import SERVER_NAME
from farhand_relay.stream import Pipe, splice
from farhand_relay.tls import OnlyTls13
from harness.relay import Machine, server_hello


class GrpcMachine(Machine):
    port = None

    async def listener(self):
        return Pipe(*await asyncio.open_connection("127.0.0.1", self.port))


@contextlib.asynccontextmanager
async def grpc_through(relay):
    """Yields a machine with a real listener, and a local port that leads to it by the relay."""
    machine = GrpcMachine()
    server = grpc.aio.server()
    health_pb2_grpc.add_HealthServicer_to_server(health.aio.HealthServicer(), server)
    own = [(machine.identity.key, machine.identity.certificate)]
    machine.port = server.add_secure_port(
        "127.0.0.1:0", grpc.ssl_server_credentials(own, machine.device.certificate, True)
    )
    await server.start()

    async def carry(reader, writer):
        await splice(Pipe(reader, writer), await machine.dial(relay))

    try:
        async with machine.serving(relay), await asyncio.start_server(carry, "127.0.0.1") as door:
            yield machine, door.sockets[0].getsockname()[1]
    finally:
        await server.stop(None)


async def check(port, trusted, device):
    credentials = grpc.ssl_channel_credentials(trusted.certificate, device.key, device.certificate)
    options = [("grpc.ssl_target_name_override", SERVER_NAME), ("grpc.enable_http_proxy", 0)]
    async with grpc.aio.secure_channel(f"127.0.0.1:{port}", credentials, options) as channel:
        reply = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    return reply.status


async def test_grpc_works_through_a_relay_between_the_pinned_keys_only(relay):
    async with grpc_through(relay) as (machine, port):
        status = await check(port, machine.identity, machine.device)
        assert status == health_pb2.HealthCheckResponse.SERVING
        stranger = Identity.generate()
        for trusted, device in [(machine.identity, stranger), (stranger, machine.device)]:
            with pytest.raises(grpc.aio.AioRpcError, match="UNAVAILABLE"):
                await check(port, trusted, device)


async def test_tls_1_2_which_grpc_accepts_is_cut(relay, tmp_path):
    async with grpc_through(relay) as (machine, port):
        (tmp_path / "device").write_bytes(machine.device.certificate + machine.device.key)
        context = ssl.create_default_context(cadata=machine.identity.certificate.decode())
        context.load_cert_chain(tmp_path / "device")
        context.set_alpn_protocols(["h2"])
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        tls = {"ssl": context, "server_hostname": SERVER_NAME}
        _, direct = await asyncio.open_connection("127.0.0.1", machine.port, **tls)
        assert direct.get_extra_info("ssl_object").version() == "TLSv1.2"
        direct.transport.abort()
        with pytest.raises(ConnectionError):
            await asyncio.open_connection("127.0.0.1", port, **tls)


async def test_the_engine_sends_none_of_a_tls_1_2_hello(relay, machine):
    device = await machine.dial(relay)
    listener = await machine.listeners.get()
    await listener.write(server_hello(ssl.TLSVersion.TLSv1_2))
    assert await device.read() == b""
    assert await listener.read() == b""


async def test_a_device_takes_no_tls_1_2_hello():
    async def downgrade(websocket):
        await websocket.send(pb.RelayFrame(answer=pb.RelayAnswer(welcome=True)).SerializeToString())
        await websocket.send(server_hello(ssl.TLSVersion.TLSv1_2))

    async with serve(downgrade, "127.0.0.1", 0) as liar:
        device = await Machine().dial(Relay(f"ws://127.0.0.1:{liar.sockets[0].getsockname()[1]}"))
        with pytest.raises(ConnectionAbortedError):
            await device.read()


class Pieces:
    def __init__(self, data, size):
        self.pieces = (data[at : at + size] for at in range(0, len(data), size))

    async def read(self):
        return next(self.pieces, b"")

    async def close(self):
        pass


def passed(data, size):
    async def read_all():
        stream, out = OnlyTls13(Pieces(data, size)), b""
        with contextlib.suppress(ConnectionAbortedError):
            while piece := await stream.read():
                out += piece
        return out

    return asyncio.run(read_all())


@pytest.mark.parametrize("size", [1, 3, 4, 5, 100, 10_000])
def test_the_version_is_found_however_the_bytes_arrive(size):
    assert passed(server_hello(), size) == server_hello()
    assert passed(server_hello(ssl.TLSVersion.TLSv1_2), size) == b""


@given(st.binary(max_size=120).filter(lambda body: b"\x03\x04" not in body))
def test_no_other_hello_passes(body):
    hello = b"\x02" + len(body).to_bytes(3) + body
    assert passed(b"\x16\x03\x03" + len(hello).to_bytes(2) + hello, 7) == b""
    assert passed(body, 7) == b""
