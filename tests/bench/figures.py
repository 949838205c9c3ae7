"""Taking samples, and printing them as Markdown."""

import math
import statistics
import sys
import time

FAILED = "failed"


def medians(runs, measures, fewer=None):
    """Each measure's median. They take turns, so that a drift of the machine falls on all alike.

    `fewer` may give a name's most samples.
    """
    samples = {name: [] for name in measures}
    for _ in range(runs):
        for name, taken in samples.items():
            if math.nan not in taken and len(taken) != (fewer or {}).get(name):
                taken.append(attempt(measures[name]))
    return {
        name: math.nan if math.nan in taken else statistics.median(taken)
        for name, taken in samples.items()
    }


def attempt(measure, otherwise=math.nan):
    """A measure whose checks fail spoils its own cell, and not the whole run."""
    try:
        return measure()
    except AssertionError as failure:
        print(failure, file=sys.stderr)
        return otherwise


def processor_seconds(pid):
    """All that a process has used, to the nanosecond. The id is clock_getcpuclockid's on Linux."""
    return time.clock_gettime(~pid << 3 | 2)


def number(value, unit=""):
    if value is None:
        return ""
    if math.isnan(value):
        return FAILED
    digits = 0 if value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{digits}f}{unit if unit in ('', '×', '%') else f' {unit}'}"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def single_table(rows):
    """Rows are a label, a value, its unit and, where there is one, the target in that unit."""
    return table(
        ["", "Measured", "Target"],
        [[label, number(value, unit), "".join(target)] for label, value, unit, *target in rows],
    )
