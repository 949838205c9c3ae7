"""Every command, slash command, place and tool: on a new home and a heavy one, on each road."""

import contextlib
import math
import statistics
from concurrent.futures import ThreadPoolExecutor

from bench.figures import FAILED, medians, number, table
from bench.heavy import prepare
from bench.wide import commands, screens, tools
from bench.wide.home import Home
from harness import forking
from harness.roads import road_to

__all__ = ["prepare", "report"]

_KINDS = ("command", "slash command", "place", "tool")
_ENGINE_MS, _STALL_MS = 100, 20


def report(options, folder, _):
    with contextlib.ExitStack() as stack:
        homes = [
            stack.enter_context(Home.open(name, folder / name, options.cache))
            for name in ("new", "heavy")
        ]
        starts = medians(min(options.runs, 3), {home.name: home.cold_start for home in homes})
        for home in homes:
            home.watch()
            tools.walk(home)
        races = [*tools.races(homes[-1], min(options.runs, 3))]
        # Imports, which the group `agent` measures, would take most of the time.
        forking.enabled = True
        stack.callback(setattr, forking, "enabled", False)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda home: _walk(home, folder / home.name, options.roads), homes))
    timings = [timing for home in homes for timing in home.timings]
    parts = [_overview(timings, options.roads), _targets(starts, races, timings), _misses(timings)]
    return "\n\n".join([*parts, _left_out(timings)])


def _walk(home, folder, roads):
    with contextlib.ExitStack() as stack:
        for road in [stack.enter_context(road_to(home.machine, r, folder / r)) for r in roads]:
            commands.walk(home, road)
            screens.walk(home, road)


def _overview(timings, roads):
    def middle(values):
        return number(statistics.median(values)) if values else ""

    rows = []
    for kind in _KINDS:
        for home in ("new", "heavy"):
            own = [t for t in timings if (t.kind, t.home) == (kind, home) and t.whole > 0]
            wholes = (middle([t.whole for t in own if t.road == road]) for road in roads)
            label = f"{len({t.name for t in own})} {kind}s, {home} home"
            rows.append([label, middle([t.engine for t in own]), *wholes])
    return table(["Medians, ms", "At the engine", *(f"Whole, {road}" for road in roads)], rows)


def _targets(starts, races, timings):
    rows = [
        [f"A cold engine's first answer, {home} home", number(took, "ms"), "", "1,000 ms"]
        for home, took in starts.items()
    ]
    rows += (
        [label, number(ours, "ms"), f"{number(ours / rg, '×')} its {number(rg, 'ms')}", "1.2×"]
        for label, ours, rg in races
    )
    for home in starts:
        worst = max((t for t in timings if t.home == home), key=lambda t: t.stall)
        label = f"The longest stall of all, {home} home (during {worst.name})"
        rows.append([label, number(worst.stall, "ms"), "", f"{_STALL_MS} ms"])
    return table(["", "Measured", "Against rg", "Target"], rows)


def _misses(timings):
    """By the median over the roads, so that one hiccup of the machine's makes no row."""
    rows = []
    for name in dict.fromkeys(t.name for t in timings):
        cells = []
        for measure, most in (("engine", _ENGINE_MS), ("stall", _STALL_MS)):
            for home in ("new", "heavy"):
                own = [t for t in timings if (t.name, t.home) == (name, home)]
                value = statistics.median_low([getattr(t, measure) for t in own] or [0])
                has_failed = any(math.isnan(t.whole) for t in own)
                cells.append(FAILED if has_failed else number(value) if value > most else "")
        rows += [[name, *cells]] * any(cells)
    headings = ["At the engine, new", "heavy", "Longest stall, new", "heavy"]
    title = f"All that took over {_ENGINE_MS} ms or stalled for {_STALL_MS}, by the roads' median"
    return table([title, *headings], rows)


def _left_out(timings):
    """Whatever the product's tables have that was not timed, with its reason if there is one."""
    reasons = commands.LEFT_OUT | screens.LEFT_OUT | tools.LEFT_OUT
    known = {t.name.partition(",")[0] for t in timings} | {*", ".join(reasons.values()).split(", ")}
    new = [n for part in (commands, screens, tools) for n in part.names() if n not in known]
    rows = [[names, why] for why, names in reasons.items()]
    rows += [[", ".join(new), "the benchmark has no case for them"]] * bool(new)
    return table(["Not timed", "Because"], rows)
