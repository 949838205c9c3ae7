"""Many conversations stream at once, each to two clients, of which a tenth are frozen."""

import hashlib
import json
import os
import random
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil

from chaos.audience import LAST, PIECES, Client, pieces
from chaos.rig import project
from harness.model import Gate, messages_of
from harness.waiting import PATIENCE

_TURNS = 20
# Memory is flat if it grows by no more than this once the first fifth of the time has passed,
# beside a few times the size of the text that the conversations have gained.
_SLACK_BYTES, _COPIES = 8 << 20, 4


class _Pause(Gate):
    def __init__(self, seconds):
        self._seconds = seconds

    def hold(self):
        time.sleep(self._seconds)


def run(folder, seed, conversations, seconds, turns=_TURNS):
    chance, pause = random.Random(seed), seconds / turns / PIECES

    def reply(request):
        message = [text for role, text in messages_of(request) if role == "user"][-1]
        own = random.Random(message)
        return [p for text in pieces(message) for p in (_Pause(own.uniform(0, 2 * pause)), text)]

    with project(folder / "box") as work:
        work.model.otherwise, work.model.checks_requests = reply, False
        engine, socket = psutil.Process(work.machine.engine.pid), str(work.machine.home.socket)
        talks = [work.talk() for _ in range(conversations)]
        [epoch] = {talk.send(f"Turn 0 of {n}").position.epoch for n, talk in enumerate(talks)}
        drivers = [
            Client(socket, talk.id, epoch, then=_sender(talk, number, turns))
            for number, talk in enumerate(talks)
        ]

        # Each driver is a client too. Half of the frozen read nothing; half are a stopped process.
        others = chance.sample([talk.id for talk in talks], conversations)
        half, thawed = max(1, conversations // 10), threading.Event()
        clients = [Client(socket, each, epoch, thawed) for each in others[half : 2 * half]]
        clients += [Client(socket, each, epoch) for each in others[2 * half :]]
        stopped = subprocess.Popen(
            [sys.executable, "-m", "chaos.audience", socket, epoch, *others[:half]],
            env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])},
            stdout=subprocess.PIPE,
            text=True,
        )
        with stopped:
            try:
                assert stopped.stdout.readline() == "attached\n"
                stopped.send_signal(signal.SIGSTOP)
                samples, cores = _measure(engine, drivers, seconds)
                stopped.send_signal(signal.SIGCONT)
                thawed.set()
                theirs = json.loads(stopped.communicate(timeout=PATIENCE)[0])
            finally:
                stopped.kill()
        for client in clients:
            client.join(PATIENCE)

        journals = {talk.id: talk.events() for talk in talks}
    digests = {
        name: hashlib.sha256(b"".join(e.SerializeToString() for e in events)).hexdigest()
        for name, events in journals.items()
    }
    seen = [*zip(others, theirs, strict=False), *((c.conversation, c.digest) for c in clients)]
    seen += [(driver.conversation, driver.digest) for driver in drivers]
    assert len(seen) == 2 * conversations
    assert [name for name, digest in seen if digest != digests[name]] == []
    replies = [e.reply.text for events in journals.values() for e in events if e.HasField("reply")]
    assert len(replies) == conversations * (turns + 1)
    text, warm = sum(len(each.encode()) for each in replies), samples[len(samples) // 5]
    memory = ", ".join(f"{samples[(len(samples) - 1) * n // 5] / 2**20:.0f}" for n in range(1, 6))
    assert max(samples) - warm <= _SLACK_BYTES + _COPIES * text, f"memory grew: {memory} MB"
    return (
        f"{len(seen)} exact transcripts of {text / 2**20:.1f} MB of replies, in "
        f"{sum(each.updates for each in (*clients, *drivers)):,} updates; the engine took "
        f"{cores:.2f} of a core, and {memory} MB after each fifth"
    )


def _sender(talk, number, turns):
    messages = iter([*(f"Turn {turn} of {number}" for turn in range(1, turns)), LAST])
    return lambda: talk.send(next(messages))


def _measure(engine, drivers, seconds):
    samples, began, used = [], time.monotonic(), sum(engine.cpu_times()[:2])
    for driver in drivers:
        while driver.is_alive():
            assert time.monotonic() - began < 3 * seconds + PATIENCE, "a conversation is stuck"
            samples.append(engine.memory_info().rss)
            driver.join(seconds / 100)
    samples.append(engine.memory_info().rss)
    return samples, (sum(engine.cpu_times()[:2]) - used) / (time.monotonic() - began)
