"""A machine whose engine can be killed at any moment, and what must hold afterwards."""

import contextlib
import os
import sqlite3
import struct
import subprocess
import threading
from pathlib import Path

import psutil

from chaos.player import Player, check_marks
from farhand_client.link.link import Link
from farhand_client.link.local import LocalRoad, engine_environment
from farhand_client.link.road import Endpoint
from farhand_proto.wire import pack_environment
from farhand_proto.work_pb2 import Task
from harness import forking
from harness.litter import remove_left_by
from harness.machine import Machine, is_alive
from harness.model import ScriptedModel
from harness.talk import Talk
from harness.waiting import PATIENCE, until
from harness.work import Work

_IMPORTED = (*forking.ENGINE, "alembic.command", "alembic.config")


class Rig(Machine):
    def __init__(self, folder, **environment):
        super().__init__(folder, TMPDIR=str(folder / "tmp"), **environment)
        (folder / "tmp").mkdir()
        self.up = threading.Event()
        self.engine = None
        self.player = Player()
        # The processes that killed engines had.
        self._bereft = []
        (self.user_home / "skew").write_bytes(bytes(8))

    def skew(self, seconds):
        with open(self.user_home / "skew", "r+b") as file:
            file.write(struct.pack("q", seconds))

    def spawn(self):
        """An engine that may not listen yet."""
        self.engine = forking.Forked(
            _IMPORTED,
            [str(Path(__file__).with_name("skewed_engine.py"))],
            env=engine_environment(self.home, self.environment),
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self._forked_engines[:] = [psutil.Process(self.engine.pid)]
        with contextlib.suppress(BrokenPipeError), self.engine.stdin as handed:
            handed.write(b"\0".join(pack_environment(self.environment)))

    def last_words(self):
        """Waits until it listens, and returns "". Or until it ends, and returns its last line."""
        with self.engine.stdout as said:
            return said.read().decode().strip().rpartition("\n")[2]

    def start_engine(self):
        if not self.up.is_set():
            self.spawn()
            said = self.last_words()
            assert self.home.is_listening(), said
            self.up.set()

    def refusal_to_start(self):
        self.spawn()
        said = self.last_words()
        assert said, "the engine started"
        assert self.engine.wait(PATIENCE) == 1
        return said

    def kill(self):
        """It is stopped first, only so that its processes can be listed."""
        self.up.clear()
        engine = psutil.Process(self.engine.pid)
        engine.suspend()
        until(lambda: engine.status() == psutil.STATUS_STOPPED, "the engine's halt")
        self._bereft += engine.children(recursive=True)
        engine.kill()
        self.engine.wait(PATIENCE)
        remove_left_by(engine)

    def link(self):
        self.start_engine()
        self._links.append(link := Link(_Waiting(self), patience=None))
        return link

    def check_no_orphans(self):
        bereft, self._bereft = self._bereft, []
        try:
            until(lambda: not any(map(is_alive, bereft)), "the end of a dead engine's processes")
        except AssertionError:
            left = [each for each in bereft if is_alive(each)]
            named = [each.cmdline() for each in left]
            for process in (p for each in left for p in (*each.children(recursive=True), each)):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            raise AssertionError(f"orphaned: {named}") from None

    def check_store(self):
        with self.opened() as store:
            assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]

    def opened(self):
        return contextlib.closing(sqlite3.connect(self.home.store, isolation_level=None))


class _Waiting:
    key, machine = LocalRoad.key, "the rig"

    def __init__(self, rig):
        self._rig = rig

    def dial(self, *, first):
        assert self._rig.up.wait(3 * PATIENCE), "no engine came back"
        return Endpoint(os.fspath(self._rig.home.socket), close=lambda: None)


class Project(Work):
    """A rig at work: a repository, and a model that plays."""

    def talk(self):
        return Talk(self.link, self.folder)

    def play(self, name, **fields):
        return self.start(f"PLAY task {name}", yolo=True, checks=["test -f calc.py"], **fields)

    def to_review(self, key, *resumable):
        while (task := self.settled(key).task).status in resumable:
            self.call("Start", key=key)
        assert task.status == Task.STATUS_REVIEW, task.activity

    def deliver(self, key):
        while (task := self.approve(key)).state != Task.STATE_DONE:
            assert "Approve it again" in task.activity, task.activity

    def check_delivered(self, key, name, status=""):
        commits = self.git("log", "--format=%H", f"--grep=^Task: {key}$")
        assert commits == self.show(key).task.commit
        self.check_work(key, name, status)

    def check_work(self, key, name, status):
        """It is in the checkout once and whole, and nothing is left in git's way."""
        (seat := self.talk()).id = self.show(key).seats[0].conversation
        check_marks(seat.events(), (self.folder / f"{name}.txt").read_text())
        until(lambda: not self.show(key).task.worktree, f"the removal of {key}'s worktree")
        assert not [*(self.machine.home.work / "trees").glob(f"{key}-*")]
        self.machine.check_no_orphans()
        assert self.git("status", "--porcelain") == status
        left = ("*.lock", "locked", ".farhand*")
        assert not [path for name in left for path in (self.folder / ".git").rglob(name)]


@contextlib.contextmanager
def project(folder, *, repository="app", sandbox=False, **environment):
    with ScriptedModel() as model, Rig(folder, **environment) as rig:
        model.otherwise = rig.player
        model.offer(price=(1, 1))
        files = {"calc.py": "ONE = 1\n", ".gitignore": "*.log\n"}
        top = rig.repository(repository, **files)
        rig.connect(model, sandbox=sandbox)
        made = Project(rig, rig.link(), top)
        made.model = model
        yield made
