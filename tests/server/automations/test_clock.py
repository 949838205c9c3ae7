"""Exactly one run for each time, in a real engine that goes by a controlled clock."""

import asyncio
import itertools
import signal
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import psutil
import pytest

from farhand_client.link.local import engine_environment
from farhand_proto.automations_pb2 import Automation
from farhand_proto.wire import pack_environment
from farhand_proto.work_pb2 import Task
from farhand_server.automations import alarm
from harness import automating, forking
from harness.automating import Automated
from harness.model import Gate
from harness.waiting import until

NIGHTLY = {"cron": "30 2 * * *", "zone": "Europe/Berlin"}


class Clocked:
    def __init__(self, machine):
        self.machine = machine
        self.set("2027-03-26T12:00+01:00")
        self.start()

    def set(self, time):
        moment = int(datetime.fromisoformat(time).timestamp() * 1000)
        (new := self.machine.user_home / "clock.new").write_text(str(moment))
        new.replace(self.machine.user_home / "clock")
        return moment

    def start(self):
        machine, script = self.machine, Path(automating.__file__).with_name("clocked_engine.py")
        popen = machine.popen(forking.ENGINE, machine.environment)
        self.engine = popen(
            [*[sys.executable, "-P"] * (popen is subprocess.Popen), str(script)],
            env=engine_environment(machine.home, machine.environment),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        with self.engine.stdin, self.engine.stdout:
            self.engine.stdin.write(b"\0".join(pack_environment(machine.environment)))
            self.engine.stdin.close()
            said = self.engine.stdout.read()
        assert machine.home.is_listening(), said.decode()

    def kill(self):
        self.engine.kill()
        self.engine.wait()

    def go(self, time=None):
        if time:
            self.set(time)
        (rung := self.machine.user_home / "rung").unlink(missing_ok=True)
        psutil.Process(self.engine.pid).send_signal(signal.SIGUSR1)
        until(lambda: rung.exists() or self.engine.poll() is not None)


@pytest.fixture
def clock(machine, model):
    machine.repository()
    clocked = Clocked(machine)
    try:
        machine.connect(model)
        model.otherwise = "Nothing to do."
        yield clocked
    finally:
        clocked.kill()


def enabled(clock, **trigger):
    automation = Automated(clock.machine.link(), clock.machine.cwd, **trigger)
    automation.do("Enable")
    return automation


def test_each_time_runs_once_whatever_the_clock_does(clock, model):
    nightly, runs = enabled(clock, **NIGHTLY), []

    def at(time, *new):
        """At this time, exactly these runs start."""
        clock.go(time)
        runs.extend(new)
        assert [run.text for run in reversed(nightly.detail.history)] == runs
        assert len(nightly.settled()) == len(runs)

    assert nightly.detail.times[1:3] == ["2027-03-28T03:00:00+02:00", "2027-03-29T02:30:00+02:00"]
    at("2027-03-27T02:29:59+01:00")
    at("2027-03-27T02:30+01:00", "2027-03-27T02:30:00+01:00")
    # The night that has no 02:30.
    at("2027-03-28T01:59+01:00")
    at("2027-03-28T03:00+02:00", "2027-03-28T03:00:00+02:00")
    at("2027-03-28T03:30+02:00")
    # A week's downtime.
    clock.kill()
    clock.set("2027-04-04T12:00+02:00")
    clock.start()
    at(None, "2027-04-04T02:30:00+02:00, and those missed since 2027-03-29T02:30:00+02:00")
    # The clock is set back, with and without a restart and a new start in between.
    at("2027-04-03T02:00+02:00")
    at("2027-04-03T02:30+02:00")
    clock.kill()
    clock.start()
    at("2027-04-04T02:00+02:00")
    nightly.do("Pause")
    nightly.do("Enable")
    at("2027-04-04T02:30+02:00")
    at("2027-04-05T02:30+02:00", "2027-04-05T02:30:00+02:00")
    # Paused times are not missed times. Then the night that has 02:30 twice.
    nightly.do("Pause")
    at("2027-10-30T12:00+02:00")
    nightly.do("Enable")
    at("2027-10-31T02:30+02:00", "2027-10-31T02:30:00+02:00")
    at("2027-10-31T02:10+01:00")
    at("2027-10-31T02:30+01:00")
    # A clock that was years ahead is not waited for.
    at(
        "2037-01-01T12:00Z",
        "2037-01-01T02:30:00+01:00, and those missed since 2027-11-01T02:30:00+01:00",
    )
    at("2027-11-01T12:00Z")
    at("2027-11-02T02:30+01:00", "2027-11-02T02:30:00+01:00")
    # Times that come during a run wait for it, and collapse.
    model.script([gate := Gate(), "Slowly."])
    clock.go("2027-11-03T02:30+01:00")
    gate.wait()
    clock.go("2027-11-04T02:30+01:00")
    clock.go("2027-11-05T02:30+01:00")
    assert nightly.row.started == len(runs) + 1
    gate.open()
    until(lambda: nightly.row.finished == len(runs) + 2)
    runs.append("2027-11-03T02:30:00+01:00")
    at(None, "2027-11-05T02:30:00+01:00, and those missed since 2027-11-04T02:30:00+01:00")
    assert len(model.requests) == len(runs)


def test_a_kill_at_each_step_between_due_and_started_leaves_one_run(clock, model):
    nightly = enabled(clock, **NIGHTLY)
    for step in itertools.count(1):
        (clock.machine.user_home / "kill").write_text(str(step))
        clock.go(f"2027-05-{step:02}T02:30+02:00")
        assert clock.engine.wait(20) == -signal.SIGKILL
        clock.start()
        clock.go()
        tasks = nightly.settled()
        assert len(tasks) == len(nightly.detail.history) == step
        if tasks[-1].status == Task.STATUS_INTERRUPTED:  # A seat had begun.
            break
        assert tasks[-1].state in (Task.STATE_IN_REVIEW, Task.STATE_DONE)
        assert len(model.requests) == step
    assert step > 2


def test_a_time_that_cannot_start_stays_due_and_is_told_of_once(clock, model):
    once = enabled(clock, once_at=clock.set("2027-03-26T12:00Z") + 60_000)
    (project := clock.machine.cwd).rename(away := project.with_name("away"))
    clock.go("2027-03-26T12:01Z")
    clock.go("2027-03-26T12:07Z")
    assert "is not a directory" in once.row.problem
    assert [run.state for run in once.detail.history] == [4]
    away.rename(project)
    assert f"automation show {once.id}" in clock.machine.run("doctor", code=None).stdout
    [told] = clock.machine.json("notifications")
    assert "is not a directory" in told["text"]
    clock.go("2027-03-26T12:13Z")
    clock.go("2027-03-27T12:13Z")
    assert (len(once.settled()), once.row.state, once.row.problem) == (
        1,
        Automation.STATE_FINISHED,
        "",
    )


async def test_one_timer_serves_all_and_notices_a_machine_that_slept(monkeypatch):
    monkeypatch.setattr(alarm, "_LOOK_SECONDS", 0.001)
    now, woken = [0], asyncio.Queue()
    timer = alarm.Alarm(lambda: now[0], woken.put_nowait)
    for number in range(1000):
        timer.set(str(number), 10**9 + number)
    timer.clear("0")
    now[0] = 10**9 + 1
    assert await woken.get() == "1"
    assert woken.empty()
    timer.close()
