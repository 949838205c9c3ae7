"""Proxies, wss:// and links that go silent."""

import asyncio
import contextlib
from dataclasses import replace

import pytest
from websockets.asyncio.server import serve

from farhand_relay import device, outbound, wire
from farhand_relay import machine as engine_side
from farhand_relay.address import Relay
from farhand_relay.errors import RelayError
from farhand_relay.identity import Identity
from farhand_relay.names import SERVER_NAME
from harness.relay import Machine, local_relay, port_of, server_context


class Proxy:
    """Takes CONNECT alone, and leads every host name to one loopback port."""

    def __init__(self, port, idle_seconds=None, status=200):
        self.port, self.idle_seconds, self.status = port, idle_seconds, status
        self.requests = []
        self.writers = []
        self.thawed = asyncio.Event()
        self.thawed.set()

    async def __aenter__(self):
        self.server = await asyncio.start_server(self.tunnel, "127.0.0.1")
        self.url = f"http://me:hunter2@127.0.0.1:{self.server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self.server.close()
        self.thawed.set()
        self.drop()

    def drop(self):
        for writer in self.writers:
            writer.close()

    def relay(self, url="ws://relay.test:8700"):
        return Relay(url, proxies={"HTTPS_PROXY": self.url})

    async def tunnel(self, reader, writer):
        request = await reader.readuntil(b"\r\n\r\n")
        self.requests.append(request)
        status = self.status if request.startswith(b"CONNECT ") else 405
        writer.write(b"HTTP/1.1 %d Proxy\r\nContent-Length: 0\r\n\r\n" % status)
        self.writers.append(writer)
        if status == 200:
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
            self.writers.append(far_writer)
            await asyncio.gather(self.copy(reader, far_writer), self.copy(far_reader, writer))

    async def copy(self, reader, writer):
        with contextlib.suppress(OSError):
            while data := await asyncio.wait_for(reader.read(65536), self.idle_seconds):
                await self.thawed.wait()
                writer.write(data)
        await self.thawed.wait()
        writer.close()


async def test_both_ends_go_through_a_connect_proxy(relay):
    async with Proxy(port_of(relay.url)) as proxy, Machine().serving(proxy.relay()) as machine:
        assert await machine.says_hello(proxy.relay())
    assert len(proxy.requests) == 3
    for request in proxy.requests:
        assert request.startswith(b"CONNECT relay.test:8700 ")
        assert b"Proxy-Authorization: Basic bWU6aHVudGVyMg==" in request


async def test_wss_works_once_its_certificate_is_trusted(tmp_path, monkeypatch):
    context, (certificate, _) = server_context(Identity.generate(), tmp_path)
    async with local_relay(ssl=context) as plain, Proxy(port_of(plain.url)) as proxy:
        relay = proxy.relay(f"wss://{SERVER_NAME}")
        with pytest.raises(RelayError, match=r"not trusted.*SSL_CERT_FILE"):
            await Machine().dial(relay)
        with pytest.raises(RelayError, match="Cannot reach"):
            await Machine().dial(plain)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        async with Machine().serving(relay) as machine:
            assert await machine.says_hello(relay)


async def test_trouble_with_a_proxy_is_named_without_its_password():
    async with Proxy(None, status=407) as proxy:
        with pytest.raises(RelayError, match=r"proxy refused.*407"):
            await Machine().dial(proxy.relay())
    for url in (proxy.url, f"{proxy.url}/path", proxy.url.replace("http", "gopher")):
        with pytest.raises(RelayError, match="HTTPS_PROXY") as caught:
            await Machine().dial(replace(proxy.relay(), proxies={"HTTPS_PROXY": url}))
        assert "hunter2" not in str(caught.value)


async def test_pings_carry_idle_ends_past_a_proxy_that_drops_quiet_connections(relay, monkeypatch):
    monkeypatch.setattr(wire, "PING_SECONDS", 0.1)
    async with (
        Proxy(port_of(relay.url), idle_seconds=1.5) as proxy,
        Machine().serving(proxy.relay()) as machine,
        machine.joined(proxy.relay()) as (near, listener),
    ):
        # A connection that sends nothing is dropped meanwhile.
        reader, writer = await asyncio.open_connection("127.0.0.1", port_of(proxy.url))
        writer.write(b"CONNECT relay.test:8700 HTTP/1.1\r\n\r\n")
        await reader.read()
        writer.close()
        await near.write(b"still here")
        assert await listener.read() == b"still here"
        assert machine.reports.empty()


async def test_the_engine_comes_back_after_a_proxy_drops_it(relay):
    async with Proxy(port_of(relay.url)) as proxy, Machine().serving(proxy.relay()) as machine:
        proxy.drop()
        assert "was lost" in await machine.reports.get()
        await machine.registered()
        assert await machine.says_hello(proxy.relay())


async def test_both_ends_notice_a_link_on_which_nothing_moves_or_closes(relay, monkeypatch):
    monkeypatch.setattr(wire, "PING_SECONDS", 0.1)
    async with Proxy(port_of(relay.url)) as proxy, Machine().serving(proxy.relay()) as machine:
        with monkeypatch.context() as patch:
            patch.setattr(engine_side, "_PONG_SECONDS", 0.5)
            proxy.drop()
            await machine.reports.get()
            await machine.registered()
            patch.setattr(device, "_DIAL_SECONDS", 0.1)
            proxy.thawed.clear()
            with pytest.raises(RelayError, match="not answering"):
                await machine.dial(proxy.relay())
        assert "was lost" in await machine.reports.get()
        proxy.thawed.set()
        await machine.registered()
        assert await machine.says_hello(proxy.relay())


async def test_a_redirect_is_not_followed(relay, machine):
    def redirect(connection, request):
        response = connection.respond(302, "")
        response.headers["Location"] = relay.url + request.path
        return response

    async with serve(None, "127.0.0.1", 0, process_request=redirect) as server:
        elsewhere = Relay(f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        with pytest.raises(RelayError, match="HTTP 302"):
            await outbound.open_websocket(elsewhere, machine.name, "serve")
