"""Kills the engine in the middle of one piece of work after another, and audits each."""

import collections
import contextlib
import itertools
import random
import shutil
import sqlite3
import threading
import time
from concurrent.futures import Future, wait
from pathlib import Path

from chaos.player import FILES, check_marks
from chaos.rig import Rig, project
from farhand_client.cli.pair import pair, sentences
from farhand_client.errors import Failure, Refused
from farhand_client.link.follow import watch
from farhand_client.link.link import Link
from farhand_client.link.relay import RelayRoad
from farhand_proto import events_pb2 as pb
from farhand_proto.conversations_pb2 import UnqueueRequest
from farhand_proto.devices_pb2 import (
    DevicesRequest,
    RevokeRequest,
    ServeRequest,
    StopServingRequest,
)
from farhand_proto.engine_pb2 import PingRequest
from farhand_proto.home import Home
from farhand_proto.work_pb2 import Task
from farhand_server.store.schema import REVISION
from harness.relay import relay_process
from harness.waiting import PATIENCE, until

KINDS = ("chat", "task", "delivery", "rewind", "pairing", "migration")
RELEASED = Path(__file__).parents[1] / "server/store/released/0001.sql"
# The share of kills after which the next engine is killed too, as it recovers.
_TWICE = 0.1
# The share of tasks that put their work in the working tree, as "farhand do" does.
_SELDOM = 0.25
_MANY_PAIRINGS = [
    f"--max-pairings-per-{each}=9999" for each in ("address", "name", "name-and-address")
]


def run(folder, seed, kills):
    """Returns how many kills fell in each kind of work."""
    with contextlib.ExitStack() as stack:
        campaign = Campaign(
            stack.enter_context(project(folder / "box", sandbox=True)),
            stack.enter_context(Rig(folder / "old")),
            stack.enter_context(relay_process(*_MANY_PAIRINGS))[1],
            random.Random(seed),
        )
        for number, kind in enumerate(itertools.cycle(KINDS)):
            if campaign.struck.total() >= kills and kind == "chat":
                break
            try:
                campaign.round(kind, f"{kind}-{number}")
            except BaseException as error:
                error.add_note(f"In round {number} ({kind}) of seed {seed}, in {folder}.")
                raise
        campaign.audit()
        return campaign.struck


class Campaign:
    def __init__(self, work, old, relay, chance):
        self.work, self.rig, self.old, self.relay = work, work.machine, old, relay
        self.chance = chance
        self.struck = collections.Counter()
        # How long each kind takes, as last seen. It grows until a kill comes too late.
        self._seconds = collections.defaultdict(lambda: 0.05)
        self._in_review = None
        self._seen, self._done = [], []

    def round(self, kind, name):
        enabled = str(self.chance.random() < 0.5).lower()
        (self.rig.home.root / "config.toml").write_text(f"[sandbox]\nenabled = {enabled}\n")
        getattr(self, kind)(name)
        self.rig.check_no_orphans()
        self.rig.check_store()

    def strike(self, kind, act, rig=None):
        """Kill the engine at a random moment of `act`, start another, and let `act` end."""
        rig, done, began = rig or self.rig, _apart(act), time.monotonic()
        if wait([done], self.chance.random() * self._seconds[kind]).done:
            self._seconds[kind] = time.monotonic() - began
            return done.result()
        rig.kill()
        self.struck[kind] += 1
        self._seconds[kind] *= 1.5 if self.struck[kind] < 6 else 1.1
        if self.chance.random() < _TWICE:
            rig.spawn()
            time.sleep(self.chance.random() * self._seconds["start"])
            rig.kill()
            rig.last_words()
            self.struck["start"] += 1
        began = time.monotonic()
        rig.start_engine()
        self._seconds["start"] = time.monotonic() - began
        return done.result(4 * PATIENCE)

    def chat(self, name):
        talk, texts, seen = self.work.talk(), [f"PLAY chat {name}", f"PLAY brief {name}"], []
        (marks := self.work.folder / "marks.log").write_text("")

        def act():
            start = talk.send(texts[0]).position
            talk.send(texts[1], queue=True)
            for update in watch(talk.link, talk.id, start):
                assert not update.fresh, "the watcher had to start afresh"
                for event in update.events:
                    seen.append(event)
                    if event.HasField("question_asked"):
                        talk.answer(event.question_asked, "allow")
                    if event.HasField("turn_ended") and not _goes_on(talk, seen):
                        return

        self.strike("chat", act)
        self._seen.append((talk, seen))
        events = talk.events()
        assert events[: len(seen)] == seen
        assert [e.number for e in events] == [*range(1, len(events) + 1)]
        sent = (e.user_message for e in events if e.HasField("user_message"))
        assert [message.text for message in sent if not message.from_engine] == texts
        check_marks(events, marks.read_text())

    def task(self, name):
        work, applies = self.work, self.chance.random() < _SELDOM

        def act():
            key = work.play(name, apply=applies)
            while (task := work.settled(key).task).status == Task.STATUS_INTERRUPTED:
                work.call("Start", key=key)
            return task

        task = self.strike("task", act)
        assert work.column(Task.STATE_IN_PROGRESS) == []
        if applies:
            assert task.state == Task.STATE_DONE, task.activity
            work.check_work(task.key, name, f"?? {name}.txt")
            (work.folder / f"{name}.txt").unlink()
            self._done.append(task.key)
        else:
            assert work.column(Task.STATE_IN_REVIEW) == [task.key], task.activity
            self._in_review = task.key, name

    def delivery(self, _):
        """To a branch that may have moved, beside the user's own edits, staged and not."""
        if not self._in_review:
            return
        work, (key, name), self._in_review = self.work, self._in_review, None
        if self.chance.random() < 0.5:
            work.commit(calc_py=f"MOVED = {name!r}\n")
        (own := work.folder / "calc.py").write_text("STAGED = 1\n")
        work.git("add", own)
        own.write_text("UNSTAGED = 1\n")

        def act():
            work.deliver(key)
            until(lambda: not work.show(key).task.worktree, "the worktree's removal")

        self.strike("delivery", act)
        work.check_delivered(key, name, "MM calc.py")
        assert (work.git("show", ":calc.py"), own.read_text()) == ("STAGED = 1", "UNSTAGED = 1\n")
        work.git("restore", "--staged", "--worktree", own)
        self._done.append(key)

    def rewind(self, name):
        talk, many = self.work.talk(), self.work.folder / "many"
        many.mkdir()
        for number in range(1, FILES + 1):
            (many / str(number)).write_text("before\n")
        assert talk.turn(f"PLAY files {name}", yolo=True).stop == pb.STOP_DONE
        [point] = talk.describe().points
        self.strike("rewind", lambda: talk.rewind(point))
        assert [path.read_text() for path in many.iterdir()] == ["before\n"] * FILES
        rewinds = [event for event in talk.events() if event.HasField("rewound")]
        assert sum(event.rewound.conversation for event in rewinds) == 1
        talk.rewind(rewinds[0])
        assert [path.read_text() for path in many.iterdir()] == [f"{name}\n"] * FILES
        shutil.rmtree(many)

    def pairing(self, name):
        talk, laptop = self.work.talk(), Home(self.rig.user_home / "laptop")

        def devices():
            return [each.name for each in talk.call("devices.List", DevicesRequest()).devices]

        def pair_with(served, device):
            with sentences():
                return pair(
                    laptop, served.name, relay=self.relay, code=served.code, device_name=device
                )

        def act():
            for tries in range(4):
                served = talk.call("devices.Serve", ServeRequest(relay=self.relay))
                with contextlib.suppress(Failure):
                    return served, pair_with(served, f"{name}-{tries}")
            raise AssertionError("it could not be paired")

        served, paired = self.strike("pairing", act)
        names = devices()
        assert paired.device in names and len(names) == len(set(names))
        assert all(each.startswith(f"{name}-") for each in names), names
        with contextlib.closing(Link(RelayRoad(paired), patience=PATIENCE)) as link:
            until(lambda: _is_let_in(link), "the paired device's call")
        with contextlib.suppress(Failure):
            pair_with(served, "second")
        assert devices() == names, "a code worked twice"
        talk.call("devices.Revoke", RevokeRequest(all=True))
        talk.call("devices.StopServing", StopServingRequest())

    def migration(self, name):
        old = self.old
        shutil.rmtree(old.home.state, ignore_errors=True)
        old.home.make(old.home.state)
        with old.opened() as store:
            store.executescript(f"PRAGMA synchronous=OFF; {RELEASED.read_text()}")
            before = _kept(store)
        old.spawn()
        # From the moment that it opens the store.
        while not (log := old.home.state / "store.db-wal").exists():
            assert old.engine.poll() is None, f"{log} never came"
            time.sleep(0.001)
        self.strike("migration", old.last_words, old)
        old.kill()
        old.check_no_orphans()
        old.check_store()
        copy = contextlib.closing(sqlite3.connect(old.home.state / "before-upgrade.db"))
        for opened, revision in ((old.opened(), REVISION), (copy, "0001")):
            with opened as store:
                assert store.execute("SELECT * FROM alembic_version").fetchall() == [(revision,)]
                assert _kept(store) == before

    def audit(self):
        """All that was ever acknowledged is still there."""
        for talk, seen in self._seen:
            assert talk.events()[: len(seen)] == seen
        assert sorted(self.work.column(Task.STATE_DONE)) == sorted(self._done)
        assert not self.work.talk().call("devices.List", DevicesRequest()).devices
        self.work.git("fsck", "--no-dangling")
        assert len(self.work.git("worktree", "list").splitlines()) == 1
        self.rig.kill()
        self.rig.check_no_orphans()


def _apart(act):
    """In a thread that a failed campaign need not wait for."""
    done = Future()

    def carry_out():
        try:
            done.set_result(act())
        except BaseException as error:
            done.set_exception(error)

    threading.Thread(target=carry_out, daemon=True).start()
    return done


def _goes_on(talk, seen):
    """After a turn's end. What a kill has left on the queue waits for a person to release it."""
    ended = seen[-1].turn_ended
    assert ended.stop == pb.STOP_DONE or "engine stopped" in ended.error, ended.error
    if sum(event.HasField("turn_ended") for event in seen) == 2:
        return False
    for queued in talk.describe().queued:
        with contextlib.suppress(Refused):
            talk.call("conversations.Unqueue", UnqueueRequest(number=queued.number, send=True))
    return True


def _is_let_in(link):
    with contextlib.suppress(Failure):
        return link.call(lambda api: api.engine.Ping(PingRequest())) is not None


def _kept(store):
    queries = ("journal, number, body FROM events", "* FROM notes", "* FROM devices")
    return [sorted(store.execute(f"SELECT {query}")) for query in queries]
