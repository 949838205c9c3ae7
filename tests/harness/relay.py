"""Relays, nginx in front of them, and a small engine, for tests and benchmarks of the relay."""

import asyncio
import contextlib
import functools
import os
import re
import socket
import ssl
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from farhand_relay.address import Relay
from farhand_relay.device import dial
from farhand_relay.identity import Identity
from farhand_relay.machine import Barred, stay_registered
from farhand_relay.names import SERVER_NAME, name_of
from farhand_relay.service import running
from farhand_relay.stream import Pipe
from harness import forking
from harness.machine import FARHAND
from harness.programs import need

SHIPPED_CONFIG = Path(__file__).parents[2] / "docs" / "relay-nginx.conf"
CODE = "042917"


@contextlib.contextmanager
def nginx_in_front(ports, folder, tls=None):
    """Real nginx with the shipped config, before relays on these loopback ports. Yields its port.

    It speaks ws://, or wss:// when `tls` is the paths of a certificate and its key.
    """
    program = need("nginx")
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    site = _replaced(
        SHIPPED_CONFIG.read_text(),
        r"(?: +server 10\.0\.0\.\d:8700(.*)\n)+",
        "".join(rf"server 127.0.0.1:{each}\1\n" for each in ports),
    )
    site = _replaced(site, "listen 443 ssl", f"listen 127.0.0.1:{port}{' ssl' if tls else ''}")
    site = _replaced(
        site,
        r"ssl_certificate .*\n.*ssl_certificate_key .*",
        'ssl_certificate "{}"; ssl_certificate_key "{}";'.format(*tls) if tls else "",
    )
    temporary = "".join(
        f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    config = folder / "nginx.conf"
    config.write_text(
        "daemon off; master_process off; pid nginx.pid; error_log error.log; events {}\n"
        f"http {{ access_log off; {temporary}\n{site}}}\n"
    )
    with subprocess.Popen([program, "-p", folder, "-c", config, "-e", "stderr"]) as nginx:
        try:
            # nginx writes this file once it listens.
            while not (folder / "nginx.pid").exists():
                assert nginx.poll() is None, "nginx did not start"
                time.sleep(0.01)
            yield port
        finally:
            nginx.terminate()


def _replaced(text, pattern, replacement):
    text, count = re.subn(pattern, replacement, text)
    assert count == 1, f"the shipped config no longer has {pattern}"
    return text


@contextlib.asynccontextmanager
async def local_relay(port=0, **options):
    """A relay in this process."""
    async with running("127.0.0.1", port, **options) as relay:
        yield Relay(f"ws://127.0.0.1:{relay.port}", options.get("token", ""), {})


def relay_command(*options):
    return [sys.executable, "-c", _MAIN, "relay", *map(str, options)]


_MAIN = "import sys; from farhand_client.cli.main import main; sys.exit(main())"


@contextlib.contextmanager
def relay_process(*options, port=0, **popen):
    """`farhand relay` on loopback. Yields the process and the URL that it printed."""
    words = ["--listen", f"127.0.0.1:{port}", *map(str, options)]
    env = {"PATH": os.defpath, "LANG": "C.UTF-8"}
    if forking.can_fork(env, popen):
        start = functools.partial(forking.Forked, forking.COMMAND, [FARHAND, "relay", *words])
    else:
        start = functools.partial(subprocess.Popen, relay_command(*words))
    with start(stdout=subprocess.PIPE, text=True, env=env, **popen) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def port_of(url):
    return int(url.rpartition(":")[2])


def server_context(identity, folder):
    """TLS for a server with this identity, and the paths of its two files."""
    paths = Path(folder, "cert.pem"), Path(folder, "key.pem")
    paths[0].write_bytes(identity.certificate)
    paths[1].write_bytes(identity.key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*paths)
    return context, paths


@functools.cache
def server_hello(version=ssl.TLSVersion.TLSv1_3):
    """What OpenSSL sends first as a server. A dial lets nothing through before it."""
    with tempfile.TemporaryDirectory() as folder:
        context, _ = server_context(Identity.generate(), folder)
    context.maximum_version = version
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_bio(down, up, False, SERVER_NAME)
    for side in (client, context.wrap_bio(up, down, True)):
        with contextlib.suppress(ssl.SSLWantReadError):
            side.do_handshake()
    return down.read()


async def read_exactly(stream, size):
    data = b""
    while len(data) < size:
        more = await stream.read()
        assert more, f"the stream ended after {len(data)} of {size} bytes"
        data += more
    return data


class Machine:
    """The least engine: one pairing code with three tries, and a socket pair for each device."""

    def __init__(self, identity=None):
        self.identity = identity or Identity.generate()
        self.name = name_of(self.identity.fingerprint)
        self.device = Identity.generate()
        self.barred = {self.device.fingerprint: None}
        self.code = CODE
        self.tries_left = 3
        self.enrolled = []
        self.reports = asyncio.Queue()
        self.wrong = asyncio.Queue()
        self.listeners = asyncio.Queue()

    async def admit(self, device_fingerprint):
        if barred := self.barred.get(device_fingerprint, Barred.NOT_PAIRED):
            return barred
        return await self.listener()

    async def listener(self):
        ours, theirs = [Pipe(*await asyncio.open_connection(sock=s)) for s in socket.socketpair()]
        self.listeners.put_nowait(ours)
        return theirs

    async def begin_try(self):
        if self.code is None or not self.tries_left:
            return None
        self.tries_left -= 1
        return self.code

    async def wrong_code(self, code):
        self.wrong.put_nowait(code)
        return self.tries_left

    async def enrol(self, code, certificate, device_name):
        if code != self.code:
            return None
        self.code = None
        self.enrolled.append((certificate, device_name))
        return f"{device_name}-2", 3

    @contextlib.asynccontextmanager
    async def serving(self, relay, wait=True):
        task = asyncio.create_task(
            stay_registered(relay, self.identity, self, self.reports.put_nowait)
        )
        try:
            if wait:
                await self.registered()
            yield self
        finally:
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await task

    async def registered(self):
        while await self.reports.get():
            pass

    async def dial(self, relay):
        return await dial(relay, self.name, self.identity.certificate, self.device.fingerprint)

    @contextlib.asynccontextmanager
    async def joined(self, relay):
        """Yields the device's end and the listener's end of one connection, open for any bytes."""
        device = await self.dial(relay)
        listener = await self.listeners.get()
        try:
            await listener.write(server_hello())
            assert await read_exactly(device, len(server_hello())) == server_hello()
            yield device, listener
        finally:
            await asyncio.gather(device.close(), listener.close())

    async def says_hello(self, relay):
        async with self.joined(relay) as (device, listener):
            await device.write(b"hello")
            return await listener.read() == b"hello"
