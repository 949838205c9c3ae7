"""The agent's overheads on each road, beside the peers' and the cost of Python's imports."""

import contextlib
import functools
import math
import subprocess
import sys
import tempfile
import time

from bench.contenders import FILES, PEERS, Farhand
from bench.figures import attempt, medians, number, table
from bench.tty import Tty
from harness.waiting import until

DELTAS = 20_000
_SETTLE_SECONDS = 3
_FLOORS = {
    "grpc": "import argparse, google.protobuf.message, grpc",
    "prompt-toolkit": "import prompt_toolkit",
}


def report(options, folder, model):
    with contextlib.ExitStack() as stack:
        ours = [stack.enter_context(Farhand.on(road, folder, model)) for road in options.roads]
        peers = [
            stack.enter_context(peer(options.peers, folder, model))
            for peer in (PEERS if options.peers else [])
        ]
        rows = _measure(_Trials(model), [*ours, *peers], options.runs)
    near, *far = (each.name for each in ours)
    theirs = [peer.name for peer in peers]
    first, second, floors = [], [], []
    for label, values, target, floor in rows:
        known = (values.get(name, math.nan) for name in theirs)
        best = min((value for value in known if not math.isnan(value)), default=0)
        ratio = {name: number(values[name] / best, "×") if best else "" for name in (near, *far)}
        cells = [number(values.get(name)) for name in (near, *theirs)]
        first.append([label, *cells, *([ratio[near], target] if peers else [])])
        second.append(
            [label, *(f"{number(values[n])} ({ratio[n]})".removesuffix(" ()") for n in far)]
        )
        if floor:
            ratios = (number(values[name] / values[floor], "×") for name in (near, *far))
            floors.append([label.rpartition(",")[0], floor, number(values[floor], "ms"), *ratios])
    tables = [
        table(["", f"Farhand, {near}", *theirs, *["÷ best peer", "Target"] * bool(peers)], first),
        table(["From afar" + " (÷ best peer)" * bool(peers), *far], second) if far else "",
        table(["", "A Python that only imports", "takes", near, *far], floors),
    ]
    return "\n\n".join(filter(None, tables))


def _measure(trials, everyone, runs):
    """Each row's label, its value by contender, its target, and the floor that it stands on."""

    def each(trial, among=everyone, floor=None, runs=runs):
        measures = {one.name: functools.partial(trial, one) for one in among}
        if floor:
            measures[floor] = functools.partial(_import_ms, _FLOORS[floor])
        print(f"  {trial.__name__}", file=sys.stderr)
        return medians(runs, measures, {one.name: one.most_samples for one in among})

    # These first two also fill each one's caches, and those of the system.
    memory = {
        one.name: attempt(functools.partial(trials.idle_memory, one), (math.nan, math.nan))
        for one in everyone
    }
    whole, near = ({name: pair[part] for name, pair in memory.items()} for part in (0, 1))
    size = each(trials.first_request, runs=1)
    read = each(trials.read_step, [one for one in everyone if one.read])
    shell = each(trials.shell_step)
    sandboxed = each(trials.sandboxed_step, [one for one in everyone if one.sandboxed])
    deltas = each(trials.deltas)
    reply = each(trials.reply, floor="grpc")
    echo = each(trials.launch, floor="prompt-toolkit")
    return [
        ("A step that reads a file, ms", read, "0.5×", None),
        ("A step that runs a command, ms", shell, "0.5×", None),
        ("The same in a sandbox, ms", sandboxed, "0.25×", None),
        (f"{DELTAS:,} deltas to the client, ms", deltas, "0.5×", None),
        ("First request, bytes", size, "8,000 bytes", None),
        ("Idle memory with the engine, MB", whole, "1×", None),
        ("Idle memory of the client alone, MB", near, "0.4×", None),
        ("One headless reply, ms", reply, "0.7×", "grpc"),
        ("Launch until typed text echoes, ms", echo, "0.8×", "prompt-toolkit"),
    ]


class _Trials:
    def __init__(self, model):
        self._model = model

    def first_request(self, one):
        self.reply(one)
        return self._model.requests[0].size

    def reply(self, one):
        began, ended = self._run(one, one.headless, ["the-end"])
        return 1000 * (ended - began)

    def deltas(self, one):
        words = [f"word{'.' * (n % 12 == 11)} " for n in range(DELTAS - 1)]
        _, ended = self._run(one, one.streaming, [*words, "the-end"])
        return 1000 * (ended - self._model.requests[0].at)

    def read_step(self, one):
        return self._step(one, one.headless, one.read)

    def shell_step(self, one):
        return self._step(one, one.headless, lambda file: one.shell(f"cat {file}"))

    def sandboxed_step(self, one):
        return self._step(one, one.sandboxed, lambda file: one.shell(f"cat {file}"))

    def launch(self, one):
        with Tty(one.chat, one.machine) as chat:
            return 1000 * chat.first_echo()

    def idle_memory(self, one):
        """Resident megabytes of all its processes, and of the near ones, after one reply."""
        self._model.script(one.api, ["the-end"])
        with Tty(one.chat, one.machine) as chat:
            chat.first_echo()
            time.sleep(1)  # Some take an Enter that follows other keys at once for a paste.
            chat.type("\r")
            until(lambda: self._model.requests, f"{one.name}'s request")
            time.sleep(_SETTLE_SECONDS)
            near = set(one.near_processes())
            return _megabytes(near | set(one.far_processes())), _megabytes(near)

    def _step(self, one, command, call_for):
        self._run(one, command, *([call_for(file)] for file in FILES), ["the-end"])
        assert f"the-mark-of-{len(FILES) - 1}".encode() in self._model.last_body, (
            f"{one.name}'s tool failed: {self._model.last_body[-600:]}"
        )
        requests = self._model.requests
        return 1000 * (requests[-1].at - requests[0].at) / len(FILES)

    def _run(self, one, command, *replies):
        self._model.script(one.api, *replies)
        with tempfile.TemporaryFile() as output:
            began = time.perf_counter()
            done = subprocess.run(
                ["timeout", "120", *command],  # With its own timeout, subprocess would poll.
                env=one.machine.environment,
                cwd=one.machine.cwd,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            ended = time.perf_counter()
            output.seek(0)
            said = output.read()
        assert done.returncode == 0 and b"the-end" in said, f"{one.name} failed: {said[-600:]}"
        return began, ended


def _import_ms(code):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True)
    return 1000 * (time.perf_counter() - began)


def _megabytes(processes):
    return sum(process.memory_info().rss for process in processes) / 1e6
