"""What drawing costs: under a fast stream, as a reply or a conversation grows, and at rest."""

import contextlib
import statistics
import time

from bench.contenders import Farhand
from bench.figures import processor_seconds, single_table
from bench.tty import Tty
from harness.roads import ROADS

RATE = 2_000
_REPLY_SECONDS = 6
_TURNS = 300
_IDLE_SECONDS = 10

# Each gives a reply's first delta, and those that then repeat.
_WORDS = ["the ", "engine ", "keeps ", "**every** ", "event ", "in ", "a ", "`journal`, ", "and "]
_SHAPES = {
    "paragraphs": ("", [*_WORDS * 6, "ends.\n\n"]),
    "one paragraph": ("", _WORDS),
    "one list": ("", ["- ", *_WORDS, "\n"]),
    "one block of code": ("```python\n", ["value", " =", " f", "(1", ", ", "'two'", ")", "\n"]),
    "one table": ("| a | b |\n| - | - |\n", ["| ", *_WORDS[:3], "| ", *_WORDS[3:6], "|\n"]),
}


def report(options, folder, model):
    with contextlib.ExitStack() as stack:
        ours = [stack.enter_context(Farhand.on(road, folder, model)) for road in ROADS]
        local = ours[0]
        rows = [*_idle(ours, model), *_echo(local, model)]
        rows += (_growing_reply(local, model, shape) for shape in _SHAPES)
        rows.append(_growing_conversation(local, model))
    return single_table(rows)


@contextlib.contextmanager
def _chat(one, model):
    """A chat that has drawn a reply, and so has made its late imports."""
    model.script("chat", [*_deltas("paragraphs", 60), *_deltas("one block of code", 9), "```"])
    with Tty(one.chat, one.machine) as tty:
        tty.wait_for("· /help")
        _turn(tty)
        yield tty


def _turn(tty):
    tty.type("go\r")
    tty.wait_for("─ done")


def _deltas(shape, count):
    first, repeated = _SHAPES[shape]
    return [first, *(repeated * count)[:count]]


@contextlib.contextmanager
def _streaming(one, model, shape, seconds):
    with _chat(one, model) as tty:
        model.script("chat", _deltas(shape, RATE * seconds), rate=RATE)
        tty.type("go\r")
        tty.wait_for("writing")
        yield tty
        tty.wait_for("─ done")


def _echo(one, model):
    with _streaming(one, model, "paragraphs", 6) as tty:
        seconds = tty.echoes(100)
    label = f"A key's echo under {RATE:,} deltas a second"
    return [
        (f"{label}, median", 1000 * statistics.median(seconds), "ms", "20 ms"),
        (f"{label}, worst of 100", 1000 * max(seconds), "ms"),
    ]


def _growing_reply(one, model, shape):
    with _streaming(one, model, shape, _REPLY_SECONDS) as tty:
        used = []
        for _ in range(_REPLY_SECONDS - 1):
            before = processor_seconds(tty.process.pid)
            time.sleep(1)
            used.append(processor_seconds(tty.process.pid) - before)
    early, late = sum(used[:2]) / 2, sum(used[-2:]) / 2
    label = f"Drawing {shape}: late in {RATE * _REPLY_SECONDS:,} deltas against early"
    return f"{label} ({early:.0%} of a core)", late / early, "×", "1×"


def _growing_conversation(one, model):
    with _chat(one, model) as tty:
        model.script("chat", *[_deltas("paragraphs", 200)] * _TURNS)
        used = []
        for _ in range(_TURNS):
            before = processor_seconds(tty.process.pid)
            _turn(tty)
            used.append(processor_seconds(tty.process.pid) - before)
    early, late = statistics.median(used[:30]), statistics.median(used[-30:])
    label = f"Drawing turn {_TURNS} against the first ones ({1000 * early:.0f} ms of processor)"
    return label, late / early, "×", "1×"


def _idle(ours, model):
    with contextlib.ExitStack() as stack:
        pids = {}
        for one in ours:
            pids[f"client, {one.name}"] = stack.enter_context(_chat(one, model)).process.pid
            pids[f"engine, {one.name}"] = one.engine.pid
        time.sleep(2)
        before = {name: processor_seconds(pid) for name, pid in pids.items()}
        time.sleep(_IDLE_SECONDS)
        used = {name: processor_seconds(pid) - before[name] for name, pid in pids.items()}
    return [
        (f"Share of a core for an idle {name}", 100 * seconds / _IDLE_SECONDS, "%", "0%")
        for name, seconds in used.items()
    ]
