"""A far chat behind 100 ms of round trip, beside a shell in tmux over the same ssh."""

import contextlib
import functools
import itertools
import random
import shlex
import statistics
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from bench.contenders import Farhand
from bench.figures import medians, number, table
from bench.tty import Tty
from farhand_client.link.link import Link
from farhand_client.link.machines import Machines
from farhand_client.link.relay import RelayRoad
from farhand_proto.devices_pb2 import RevokeRequest
from farhand_proto.engine_pb2 import WatchEngineRequest
from farhand_proto.wire import new_id
from harness.machine import FARHAND
from harness.programs import need
from harness.roads import pair
from harness.talk import Talk

ROUND_TRIP = 0.1
_TMUX = "ssh and tmux"


def report(options, folder, model):
    with contextlib.ExitStack() as stack:
        far = {
            road: stack.enter_context(Farhand.on(road, folder, model, round_trip=ROUND_TRIP)).road
            for road in ("relay", "ssh")
        }
        chats = {name: _Chat(road, model) for name, road in far.items()}
        tmux = stack.enter_context(_tmux_attach(far["ssh"]))
        openers = {name: chat.open for name, chat in chats.items()} | {_TMUX: tmux}

        def each(trial, among, runs=options.runs):
            return medians(runs, {name: functools.partial(trial, among[name]) for name in among})

        rows = [
            ("Launch until attached and drawn", each(_attach, openers), "1,000"),
            ("A key's echo", each(_echo, openers, runs=1), "no round trip"),
            ("Live again after the link's return", each(_Chat.heal, chats), "1,000"),
        ]
        with ThreadPoolExecutor() as pool:
            noticed = dict(zip(chats, pool.map(_Chat.notice_silence, chats.values()), strict=True))
        rows.append(("A silent link is noticed", noticed, "10,000"))
        revoked = each(_revoke, {"relay": far["relay"]})
        rows.append(("Revoking ends a live stream, with no delay added", revoked, "100"))
    return table(
        ["Milliseconds", *openers, "Target"],
        [
            [label, *(number(row[name] * 1000) if name in row else "" for name in openers), target]
            for label, row, target in rows
        ],
    )


def _attach(open_screen):
    with open_screen() as (tty, drawn):
        return drawn - tty.launched


def _echo(open_screen):
    with open_screen() as (tty, _):
        time.sleep(0.5)
        return statistics.median(tty.echoes(15))


class _Chat:
    """A conversation with something in it, on a far machine."""

    def __init__(self, road, model):
        self._road, self._model = road, model
        self._talk = Talk(road.devbox.link(), road.repository)
        self._numbers = itertools.count()
        self._reply()

    @contextlib.contextmanager
    def open(self):
        command = [FARHAND, *self._road.words, "--conversation", self._talk.id]
        with Tty(command, self._road.laptop) as tty:
            yield tty, tty.wait_for(self._last_words)

    def heal(self):
        """Until what was said during the cut is drawn."""
        with self.open() as (tty, _):
            self._road.proxy.cut()
            tty.wait_for("reconnecting")
            self._reply()
            time.sleep(random.uniform(0.5, 1))  # So that the return falls anywhere in a pause.
            mended = time.perf_counter()
            self._road.proxy.mend()
            return tty.wait_for(self._last_words) - mended

    def notice_silence(self):
        with self.open() as (tty, _):
            frozen = time.perf_counter()
            self._road.proxy.freeze()
            noticed = tty.wait_for("reconnecting")
            self._road.proxy.mend()
            return noticed - frozen

    def _reply(self):
        self._last_words = f"reply-{next(self._numbers)}-ends"
        self._model.script("chat", ["Some words. " * 40, f"\n\n{self._last_words}"])
        self._talk.turn("Speak")


@contextlib.contextmanager
def _tmux_attach(road):
    tmux = [need("tmux"), "-L", "bench", "-f", "/dev/null"]
    far = road.devbox.environment | {"TMUX_TMPDIR": str(road.devbox.user_home)}
    attach = ["env", f"TMUX_TMPDIR={far['TMUX_TMPDIR']}", *tmux, "attach"]
    ssh = [*shlex.split(road.laptop.environment["FARHAND_SSH"]), "-t", "devbox", shlex.join(attach)]

    @contextlib.contextmanager
    def open_screen():
        with Tty(ssh, road.laptop) as tty:
            yield tty, tty.wait_for("the-shell")

    start = ["new-session", "-d", "echo the-shell; cat", ";", "set", "status", "off"]
    subprocess.run([*tmux, *start], env=far, check=True)
    try:
        yield open_screen
    finally:
        subprocess.run([*tmux, "kill-server"], env=far, check=True)


def _revoke(road):
    """From the owner's call until the device's stream has ended."""
    pair(road.devbox, road.laptop, road.relay_url, device="revoked")
    paired = Machines(road.laptop.home).paired(road.machine_name)
    device, owner = Link(RelayRoad(paired), patience=0), road.devbox.link()
    stream = device.connected().engine.Watch(WatchEngineRequest())
    next(stream)
    request = RevokeRequest(command_id=new_id(), name="revoked")
    revoking = threading.Thread(target=owner.call, args=[lambda api: api.devices.Revoke(request)])
    began = time.perf_counter()
    revoking.start()
    with contextlib.suppress(grpc.RpcError):
        for _ in stream:
            pass
    ended = time.perf_counter()
    revoking.join()
    device.close()
    return ended - began
