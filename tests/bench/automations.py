"""What enabled automations cost an engine that has nothing to do."""

import time

from bench.figures import number, processor_seconds, table
from farhand_client.automations.reading import rows_of
from farhand_proto.automations_pb2 import Automation
from harness.automating import Automated
from harness.machine import Machine
from harness.model import ScriptedModel

MANY = 1000
# Longer than the timer's look at the clock, so that one is counted.
IDLE_SECONDS = 65


def report(options, folder, _):
    with (
        Machine(folder / "none") as none,
        Machine(folder / "many") as many,
        ScriptedModel() as model,
    ):
        for machine in (none, many):
            machine.repository()
            machine.connect(model)
        link, month = many.link(), (time.gmtime().tm_mon + 5) % 12 + 1
        for n in range(MANY):
            nightly = {"cron": f"{n % 60} {n % 24} * {month} *", "zone": "Europe/Berlin"}
            Automated(link, many.cwd, **({"webhook": True} if n % 10 == 0 else nightly)).do(
                "Enable"
            )
        link.close()
        starts = [_restart(machine) for machine in (none, many)]
        time.sleep(2)
        engines = [machine.engines()[0].pid for machine in (none, many)]
        before = [*map(processor_seconds, engines)]
        began = time.monotonic()
        yield  # The other groups run meanwhile.
        time.sleep(max(0, began + IDLE_SECONDS - time.monotonic()))
        minutes = (time.monotonic() - began) / 60
        used = [processor_seconds(pid) - then for pid, then in zip(engines, before, strict=True)]
        rows = rows_of(many.link(), None)
        assert [row.state for row in rows] == [Automation.STATE_ENABLED] * MANY
        assert not any(row.problem for row in rows)
    yield table(
        ["", "No automations", f"{MANY:,} enabled"],
        [
            [
                "An idle engine's processor time in a minute",
                *(number(1000 * s / minutes, "ms") for s in used),
            ],
            ["Its processor time to start", *(number(1000 * s, "ms") for s in starts)],
        ],
    )


def _restart(machine):
    machine.kill_engine()
    machine.start_engine()
    return processor_seconds(machine.engines()[0].pid)
