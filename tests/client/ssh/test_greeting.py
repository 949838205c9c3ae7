"""Greetings amid noise, the far command, and the sentences for ssh's own words."""

import asyncio
import socket
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farhand_client.link.greeting import greeting
from farhand_client.link.ssh.greeting import Greetings
from farhand_client.link.ssh.refusals import Refusal, refusal
from farhand_client.link.ssh.scripts import bridge_command


class Chunks:
    def __init__(self, data, size):
        self._chunks = (data[at : at + size] for at in range(0, len(data), size))

    async def read(self):
        return next(self._chunks, b"")


@given(
    noise=st.lists(st.binary() | st.sampled_from([b"farhand:", b"farhand:bad ready=1\n", b"n0"])),
    fields=st.dictionaries(st.text(), st.text(min_size=1)),
    after=st.binary(),
    size=st.integers(1, 200),
)
def test_a_greeting_is_found_in_any_noise_and_what_follows_is_kept(noise, fields, after, size):
    async def hear():
        stream = Greetings(Chunks(b"".join(noise) + greeting("n0", fields) + after, size), "n0")
        heard, rest = await stream.next(), b""
        while data := await stream.read():
            rest += data
        return heard, rest

    assert asyncio.run(hear()) == (fields, after)


def test_the_far_command_means_the_same_in_every_shell():
    command = bridge_command("", "n0", "1.0'; \\ !\n", first=True)
    assert command.count("'") == 2
    assert not set(command) & set("\\!\n")


def test_the_bridge_is_light_ignores_new_terms_and_works_on_one_socket(far):
    far.start()
    near, its = socket.socketpair()
    command = [sys.executable, "-X", "importtime", "-m", "farhand_client", "bridge", "n0", "new=1"]
    with near, its, (far.folder / "imports").open("w+") as imports:
        bridge = subprocess.Popen(
            command, stdin=its, stdout=its, stderr=imports, env={"HOME": str(far.home)}
        )
        with near.makefile("rb") as lines:
            assert b"ready=1" in lines.readline()
            near.sendall(b"\n\nPRI\n")
            assert lines.readline() == b"PRI\n"
        near.shutdown(socket.SHUT_WR)
        assert bridge.wait() == 0
    imported = (far.folder / "imports").read_text()
    assert "socket" in imported
    assert not [name for name in ("grpc", "asyncio", "protobuf") if name in imported]


@pytest.mark.parametrize(
    ("said", "kind"),
    [
        ("ssh: Could not resolve hostname box: Name or service not known", Refusal.UNKNOWN_HOST),
        ("ssh: connect to host box port 22: No route to host", Refusal.NO_ROUTE),
        ("ssh: connect to host box port 22: Operation timed out", Refusal.NO_ROUTE),
        (
            "channel 0: open failed: connect failed: Connection refused\n"
            "Connection closed by UNKNOWN port 65535",
            Refusal.REFUSED,
        ),
        (
            "Received disconnect from box port 22:2: Too many authentication failures",
            Refusal.DENIED,
        ),
        ("config: line 3: Bad configuration option: prot", Refusal.SSH_BROKEN),
        ("", Refusal.DROPPED),
    ],
)
def test_sshs_words_are_understood(said, kind):
    assert refusal(255, said) is kind
