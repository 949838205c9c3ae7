"""Whether a conversation's length slows its steps, or opening it."""

import contextlib
import functools
import itertools
import sqlite3
import statistics

from bench.contenders import FILES, Farhand
from bench.figures import medians, processor_seconds, single_table
from bench.tty import Tty
from farhand_proto.events_pb2 import Event
from harness.machine import FARHAND

STEPS = 1_000
EVENTS = 100_000
# Steps on each side of the one that is named.
_AROUND = 8


def report(options, folder, model):
    with Farhand.on("local", folder, model) as local:
        return single_table([*_steps(local, model), *_opening(local, model, options.runs)])


def _steps(local, model):
    files = itertools.islice(itertools.cycle(FILES), STEPS + _AROUND)
    replies = [*([local.read(file)] for file in files), ["Done."]]
    model.script("chat", *replies, gauge=functools.partial(processor_seconds, local.engine.pid))
    local.machine.run("exec", "Go", "--yolo")
    assert len(model.requests) == len(replies)

    def cost(step):
        near = model.requests[step - _AROUND : step + _AROUND]
        return 1000 * statistics.median(b.reading - a.reading for a, b in itertools.pairwise(near))

    early, late = cost(10), cost(STEPS)
    size = model.requests[STEPS].size / 1000
    return [
        ("The engine's processor time for step 10", early, "ms"),
        (f"For step {STEPS:,}, whose request is {size:.0f} kB", late, "ms"),
        (f"Step {STEPS:,} against step 10", late / early, "×", "2×"),
    ]


def _opening(local, model, runs):
    machine = local.machine

    def turn(last, *words):
        reply = ["A reply of **some** length. " * 20, f"\n\n{last}"]
        model.script("chat", [local.read("f0.py")], [local.shell("cat f1.py")], reply)
        return machine.json("exec", "Go", "--yolo", *words)["conversation"]

    conversation = turn("the-very-end", "--conversation", turn("the-end"))
    machine.run("engine", "stop")
    _lengthen(machine.home.state / "store.db", conversation)
    machine.run("engine", "start")

    def opening(words, drawn):
        with Tty([FARHAND, *words], machine) as tty:
            return 1000 * (tty.wait_for(drawn) - tty.launched)

    times = medians(
        2 * runs,
        {
            "empty": lambda: opening(["--new"], "· /help"),
            "long": lambda: opening(["--conversation", conversation], "the-very-end"),
        },
    )
    return [
        ("Launch until an empty conversation is drawn", times["empty"], "ms"),
        (f"Until the last page of {EVENTS:,} events is drawn", times["long"], "ms"),
        ("The long one against the empty one", times["long"] / times["empty"], "×", "1.2×"),
    ]


def _lengthen(path, conversation):
    """Repeat the first of its two turns. Running that many would take minutes."""
    with contextlib.closing(sqlite3.connect(path)) as store, store:
        query = "SELECT run, kind, body FROM events WHERE journal = ? ORDER BY number"
        rows = store.execute(query, [conversation]).fetchall()
        end = [kind for _, kind, _ in rows].index("turn_ended") + 1
        store.execute("DELETE FROM events WHERE journal = ?", [conversation])
        for number, (run, kind, body) in enumerate(rows[:end] * (EVENTS // end) + rows[end:], 1):
            event = Event.FromString(body)
            event.number = number
            store.execute(
                "INSERT INTO events (journal, number, run, kind, body) VALUES (?, ?, ?, ?, ?)",
                [conversation, number, run, kind, event.SerializeToString()],
            )
