"""Moments that a random kill seldom finds."""

import contextlib
import errno
import os
import sqlite3
import subprocess
import sys
import time

import pytest

from chaos.kills import RELEASED
from farhand_client.errors import Refused
from farhand_client.link.link import Link
from farhand_client.link.machines import Machines
from farhand_client.link.relay import RelayRoad
from farhand_proto import events_pb2 as pb
from farhand_proto.conversations_pb2 import UnqueueRequest
from farhand_server.permissions.sandbox import selftest
from farhand_server.store.database import open_database
from harness.machine import is_alive
from harness.model import call
from harness.talk import Talk
from harness.waiting import PATIENCE, until


def test_a_rewind_that_is_cut_off_after_its_files_can_be_undone(devbox, talk, model):
    devbox.expects_errors = True
    one, two = devbox.cwd / "one", devbox.cwd / "two"
    model.script(call("bash", command="echo new | tee one two"), "Done.")
    talk.turn("Write", yolo=True)
    [point] = talk.describe().points

    @contextlib.contextmanager
    def cut_off(**fields):
        with contextlib.closing(sqlite3.connect(devbox.home.store, isolation_level=None)) as store:
            store.execute(
                "CREATE TRIGGER cut BEFORE INSERT ON events WHEN new.kind = 'rewound' "
                "BEGIN SELECT RAISE(ABORT, 'cut off'); END"
            )
            with pytest.raises(Refused, match="cut off"):
                talk.rewind(point, **fields)
            devbox.kill_engine()
            store.execute("DROP TRIGGER cut")
        assert not (one.exists() or two.exists())
        yield
        devbox.start_engine()

    def undo():
        talk.rewind([event for event in talk.events() if event.HasField("rewound")][-1])
        assert one.read_text() == two.read_text() == "new\n"

    with cut_off(command_id="whole"):
        pass
    talk.rewind(point, command_id="whole")
    assert [each.conversation for each in talk.events("rewound")] == [True]
    undo()
    with cut_off():
        two.write_text("new\n")
    assert "cut off after it had taken back 1 file" in talk.events("rewound")[-1].text
    undo()


@pytest.mark.parametrize("road", ["relay"], indirect=True)
def test_a_revocation_after_a_restart_stops_what_the_device_released_or_woke(road, model):
    devbox, asking = road.devbox, call("bash", command="touch made")
    released, woken = (Talk(devbox.link(), devbox.cwd) for _ in range(2))
    paired = Machines(road.laptop.home).paired(road.machine_name)
    with contextlib.closing(Link(RelayRoad(paired), patience=PATIENCE)) as link:
        device = Talk(link, devbox.cwd)
        model.script(asking, asking)
        released.send("First")
        released.next("question_asked")
        released.send("Second", queue=True)
        released.interrupt()
        device.id, [queued] = released.id, released.describe().queued
        device.call("conversations.Unqueue", UnqueueRequest(number=queued.number, send=True))
        released.next("question_asked")

        waits = call("bash", command="until [ -e go ]; do sleep 0.02; done", background=True)
        model.script(waits, call("watch", id=1), "Started.", "Hello.", asking)
        device.id = woken.id
        device.turn("Start a job", yolo=True)
    woken.turn("Hello")
    (devbox.cwd / "go").touch()
    woken.next("question_asked")

    devbox.kill_engine()
    devbox.start_engine()
    devbox.run("devices", "revoke", "laptop")
    for talk in (released, woken):
        ended = talk.events("turn_ended")[-1]
        assert ended.stop == pb.STOP_INTERRUPTED and "revoked" in ended.error


def test_a_command_is_ended_if_the_engine_dies_as_it_starts_it():
    dying = """
import asyncio, os, pathlib, subprocess
from farhand_server.tools import process

class Last(subprocess.Popen):
    def __init__(self, arguments, **options):
        super().__init__(arguments, **options)
        if arguments[0] == "sleep":
            os.write(1, b"%d" % self.pid)
            os._exit(0)

subprocess.Popen = Last
asyncio.run(process.run(["sleep", "60"], pathlib.Path("/"), os.environ, print))
"""
    command = int(subprocess.check_output([sys.executable, "-c", dying]))
    until(lambda: not is_alive(command), "the command's end")


def test_a_write_that_is_cut_off_leaves_no_draft(devbox, talk, model):
    model.script(call("write", path="made", content="new"), "Done.")
    talk.turn("Write", yolo=True)
    [started] = [event.number for event in talk.events() if event.HasField("tool_started")]
    devbox.kill_engine()
    with contextlib.closing(sqlite3.connect(devbox.home.store, isolation_level=None)) as store:
        store.execute("DELETE FROM events WHERE journal = ? AND number > ?", [talk.id, started])
        store.execute("UPDATE conversations SET state = ?", [pb.STATE_RUNNING])
    draft = (devbox.cwd / "made").rename(devbox.cwd / ".farhand-0123456789ab.tmp")
    devbox.start_engine()
    assert not draft.exists()


async def test_a_sandbox_whose_trial_met_a_full_disk_is_tried_again(monkeypatch):
    def no_room(_):
        raise OSError(errno.ENOSPC, "No space left on device", "/tmp/trial")

    usual = await selftest.Probe().found()
    if isinstance(usual, selftest.NoSandbox):
        pytest.skip("needs a sandbox")
    with monkeypatch.context() as patch:
        patch.setattr(selftest, "passing_folder", no_room)
        assert "Make room" in (await (probe := selftest.Probe()).found()).fix
    assert type(await probe.found()) is type(usual)


def test_no_migration_begins_without_its_copy_which_goes_after_two_weeks(tmp_path):
    path, copy = tmp_path / "store.db", tmp_path / "before-upgrade.db"
    with contextlib.closing(sqlite3.connect(path)) as store:
        store.executescript(f"PRAGMA synchronous=OFF; {RELEASED.read_text()}")
        (in_the_way := tmp_path / "before-upgrade.db.draft").mkdir()
        with pytest.raises(OSError):
            open_database(path)
        assert store.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]
    in_the_way.rmdir()
    for _ in range(2):
        open_database(path).dispose()
    assert copy.stat().st_mode & 0o777 == 0o600
    os.utime(copy, (0, time.time() - 15 * 24 * 3600))
    open_database(path).dispose()
    assert not copy.exists()
