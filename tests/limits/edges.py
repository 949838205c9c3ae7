"""Takes each limit that has a probe at its figure, and one past it."""

import re

import grpc

from farhand_proto.manual.pages import installed
from limits.fenced import fenced
from limits.probes import CUT
from limits.subjects import Subjects, play
from limits.table import ROWS

_UNITS = {"kB": 1000, "KB": 1 << 10, "MB": 1 << 20, "GB": 1 << 30}


def documented():
    """For each row of the page, its figure as it is written, and in bytes or in ones."""
    row = r"^\| (.+?) \| ([0-9,]+) ?(\w*)[\w ]* \|"
    found = re.findall(row, dict(installed())["limits"], re.MULTILINE)
    return [(what, n, int(n.replace(",", "")) * _UNITS.get(unit, 1)) for what, n, unit in found]


def run(folder, *, heavy):
    """Returns how many limits were tried."""
    written, faults = {what: (n, figure) for what, n, figure in documented()}, []
    rows = {w: row for w, row in ROWS.items() if callable(row.tried) and heavy >= row.heavy}
    with fenced(folder) as machine:
        machine.model.otherwise, lasting = play, Subjects(machine)
        for what, row in rows.items():
            subjects, (words, figure) = Subjects(machine, lasting), written[what]
            margin = figure // 100 if row.about else 0
            if refusal := _outcome(row.tried, subjects, figure - margin):
                faults.append(f"{what}, at the limit: {refusal[:300]}")
            past = _outcome(row.tried, subjects, figure + margin + 1) or "accepted"
            if past != CUT and not re.search(rf"\b({words}|{figure})\b", past):
                faults.append(f"{what}, past the limit: {past[:300]}")
            machine.model.forget()
    assert not faults, "\n".join(faults)
    return len(rows)


def _outcome(probe, subjects, size):
    try:
        return probe(subjects, size)
    except grpc.RpcError as error:
        return f"{error.code().name}: {error.details()}"
    finally:
        subjects.renew()
