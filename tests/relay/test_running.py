"""`farhand relay` as an operator meets it, alone and behind nginx."""

import asyncio
import contextlib
import http.client
import signal
import ssl
import subprocess
from dataclasses import replace

import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.asyncio.client import connect
from websockets.frames import CloseCode

from farhand_relay.address import Relay
from farhand_relay.errors import RelayError
from farhand_relay.identity import Identity
from farhand_relay.names import SERVER_NAME
from harness.relay import (
    Machine,
    local_relay,
    nginx_in_front,
    port_of,
    relay_command,
    relay_process,
    server_context,
    server_hello,
)


async def get(url, path, **headers):
    def fetch():
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port_of(url))) as server:
            server.request("GET", path, headers=headers)
            response = server.getresponse()
            return response.status, response.read().decode()

    return await asyncio.to_thread(fetch)


async def figures(url):
    _, text = await get(url, "/metrics")
    return {
        " ".join(
            [sample.name.removeprefix("farhand_relay_"), *sample.labels.values()]
        ): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


async def test_metrics_tell_what_the_relay_does(relay, machine):
    with pytest.raises(RelayError):
        await Machine().dial(relay)
    async with machine.joined(relay):
        seen = await figures(relay.url)
    assert (seen["engines"], seen["joined"], seen["connections"]) == (1, 1, 4)
    assert seen["forwarded_bytes_total"] == len(server_hello())
    assert seen["requests_total dial"] == seen["refusals_total not_connected"] == 1


async def test_a_token_guards_all_but_health():
    async with local_relay(token="sé\r\ncret+/=") as relay, Machine().serving(relay) as machine:
        assert await machine.says_hello(relay)
        for token in ("", "other"):
            with pytest.raises(RelayError, match="FARHAND_RELAY_TOKEN"):
                await machine.dial(replace(relay, token=token))
        assert await get(relay.url, "/healthz") == (200, "ok\n")
        assert (await get(relay.url, "/metrics"))[0] == 401


async def test_the_command_takes_a_token_file_and_stops_cleanly(tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfa+b/c=\r\n")
    options = "--token-file", tmp_path / "token", "--max-connections", 100
    with relay_process(*options, stderr=subprocess.PIPE) as (process, url):
        headers = {"Authorization": "Bearer a+b/c="}
        assert (await get(url, "/metrics"))[0] == 401
        assert (await get(url, "/metrics", **headers))[0] == 200
        relay = Relay(url, "a+b/c=")
        async with (
            Machine().serving(relay) as machine,
            machine.joined(relay) as (device, _),
            connect(f"{url}/v1/a-b-1/serve", additional_headers=headers, proxy=None) as other,
        ):
            _, silent = await asyncio.open_connection("127.0.0.1", port_of(url))
            process.send_signal(signal.SIGTERM)
            assert await device.read() == b""
            await other.wait_closed()
            assert other.close_code == CloseCode.GOING_AWAY
            assert await asyncio.to_thread(process.wait) == 0
            silent.close()
        assert process.stderr.read() == ""


async def speaks_wss(port, certificate):
    trust = ssl.create_default_context(cafile=certificate)
    url = f"wss://127.0.0.1:{port}/v1/a-b-1/serve"
    async with connect(url, ssl=trust, server_hostname=SERVER_NAME, proxy=None) as websocket:
        return bool(await websocket.recv())


async def test_the_command_serves_wss(tmp_path):
    _, (certificate, key) = server_context(Identity.generate(), tmp_path)
    with relay_process("--cert", certificate, "--key", key) as (_, url):
        assert url.startswith("wss://127.0.0.1:") and await speaks_wss(port_of(url), certificate)


def test_few_open_files_are_raised_as_far_as_allowed():
    script = 'ulimit -Sn 200 && ulimit -Hn 500 && exec "$@"'
    command = ["sh", "-c", script, "sh", *relay_command("--listen", "127.0.0.1:0")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        assert b"may open 500 files, so the relay takes 372 connections" in process.stderr.read()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ([], "address already in use"),
        (["--token-file", "/dev/null"], "is empty"),
        (["--cert", "/dev/null"], "Cannot load the certificate"),
    ],
)
async def test_a_relay_that_cannot_start_says_why(relay, options, words):
    command = relay_command("--listen", f"127.0.0.1:{port_of(relay.url)}", *options)
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and words in done.stderr and "Traceback" not in done.stderr


async def test_nginx_spreads_names_and_outlives_a_relays_death_and_return(tmp_path):
    async with contextlib.AsyncExitStack() as stack:
        doomed, one = stack.enter_context(relay_process())
        other = (await stack.enter_async_context(local_relay())).url
        port = stack.enter_context(nginx_in_front([port_of(one), port_of(other)], tmp_path))
        front = Relay(f"ws://127.0.0.1:{port}")
        machines = [await stack.enter_async_context(Machine().serving(front)) for _ in range(24)]

        async def holds(url, machine):
            with contextlib.suppress(RelayError):
                return await machine.says_hello(Relay(url))

        async def all_are_reached():
            with pytest.raises(RelayError, match="is not connected"):
                await Machine().dial(front)
            return all([await machine.says_hello(front) for machine in machines])

        moving = [machine for machine in machines if await holds(one, machine)]
        assert 0 < len(moving) < len(machines) and await all_are_reached()
        assert await get(front.url, "/healthz") == (200, "ok\n")
        assert (await get(front.url, "/metrics"))[0] == 404

        doomed.kill()
        for machine in moving:
            await machine.registered()
        assert await all_are_reached()

        await stack.enter_async_context(local_relay(port_of(one)))
        # nginx passes over a relay for a while after it has failed.
        while "refusals_total not_connected" not in await figures(one):
            assert await moving[0].says_hello(front)
            await asyncio.sleep(0.1)
        assert await all_are_reached()
        assert all(machine.reports.empty() for machine in machines)


async def test_nginx_ends_tls(relay, tmp_path):
    _, paths = server_context(Identity.generate(), tmp_path)
    with nginx_in_front([port_of(relay.url)], tmp_path, tls=paths) as port:
        assert await speaks_wss(port, paths[0])
