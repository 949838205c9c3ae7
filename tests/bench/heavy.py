"""A heavy home: years of conversations and tasks, a very large repository and a very large log.

    with Machine(folder) as machine:
        heavy.furnish(machine, options.cache)
        machine.connect(model)

It is built once, in the cache: a real engine makes one of each thing, and SQL repeats them.
"""

import contextlib
import datetime
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time

from bench.cache import cached
from bench.contenders import FILES
from bench.memory import Words, index_at_once
from farhand_proto.events_pb2 import Event
from farhand_proto.task_records_pb2 import TaskRecord
from farhand_proto.work_pb2 import Task
from harness.machine import Machine
from harness.model import ScriptedModel, call
from harness.talk import Talk
from harness.work import Work

CONVERSATIONS, EVENTS, TASKS, MANY_FILES, LOG_BYTES = 10_000, 1_000_000, 10_000, 100_000, 10**9
# The oldest conversation, which has a tenth of all events. The others' ids count on from it.
LONG = "c00000000000"
# In the repository, where git ignores it.
LOG, LOG_LINES = "logs/server.log", 10_000_000
# Only one file has it, and the log's last line.
NEEDLE = "the-needle"
_PROJECTS = 20
_YEAR = 365 * 86_400_000


def prepare(cache):
    return cached(cache / "heavy", _build, __file__)


def furnish(machine, cache):
    """Before its engine's first start. The repository becomes ~/app, and the current directory."""
    built = prepare(cache)
    top = built / "app"
    # What an earlier run left. The refs that were there from the start are packed.
    for left in ("worktrees", "refs/farhand"):
        shutil.rmtree(top / ".git" / left, ignore_errors=True)
    _git(top, "reset", "-q", "--hard", "heavy")
    _git(top, "clean", "-fd")
    (store := machine.home.make(machine.home.state) / "store.db").touch(mode=0o600)
    shutil.copyfile(built / "store.db", store)
    (machine.user_home / "app").symlink_to(top)
    machine.cwd = top
    os.sync()


def _build(folder):
    with tempfile.TemporaryDirectory() as scratch:
        with Machine(scratch) as machine, ScriptedModel() as model:
            top = machine.repository(folder / "app", **FILES, **{".gitignore": "/logs/\n"})
            machine.connect(model)
            conversation = _make_one_of_each(machine, model, top)
            machine.run("disconnect", "scripted")
            machine.run("engine", "stop")
        with contextlib.closing(sqlite3.connect(machine.home.state / "store.db")) as store:
            store.executescript("PRAGMA synchronous=OFF; PRAGMA cache_size=-200000")
            _repeat_conversation(store, conversation, str(top))
            _repeat_tasks(store)
            store.commit()
            store.execute("VACUUM INTO ?", [str(folder / "store.db")])
    _grow(top)
    _write_log(top / LOG)


def _make_one_of_each(machine, model, top):
    """A turn, a task that is done, and one in the backlog."""
    link = machine.link()
    reply = "A reply of **some** length. " * 20
    model.script(call("read", path="f0.py"), call("bash", command="cat f1.py"), reply)
    (talk := Talk(link, top)).turn("Look at the first files", yolo=True)
    model.script(call("write", path="made.py", content="made = True\n"), "Made.")
    work = Work(machine, link, top)
    assert work.approve(work.run("Make a file.").task.key).state == Task.STATE_DONE
    work.add("Do the next thing.")
    return talk.id


def _repeat_conversation(store, model, project):
    """Half are in the one project. Each has the turn's events, and words of its own for search."""
    store.row_factory = sqlite3.Row
    row = dict(store.execute("SELECT * FROM conversations WHERE id = ?", [model]).fetchone())
    turn = store.execute("SELECT * FROM events WHERE journal = ? ORDER BY number", [model])
    turn = [(each["run"], each["kind"], Event.FromString(each["body"])) for each in turn]
    store.execute("CREATE TEMP TABLE turns (number INTEGER PRIMARY KEY, run, kind, body)")
    longest = EVENTS // 10 // len(turn) * len(turn)
    usual = -(-(EVENTS - longest) // (CONVERSATIONS - 1) // len(turn)) * len(turn)
    said = []
    for number in range(1, longest + 1):
        run, kind, event = turn[(number - 1) % len(turn)]
        event.number = number
        said += [number] * bool(event.user_message.text or event.reply.text)
        body = event.SerializeToString()
        store.execute("INSERT INTO turns VALUES (?, ?, ?, ?)", [number, run, kind, body])
    words, began, passages = Words(), row["updated"] - _YEAR, []
    for n in range(CONVERSATIONS):
        name, at, length = f"c{n:011}", began + n * _YEAR // CONVERSATIONS, usual if n else longest
        place = f"/elsewhere/p{n % _PROJECTS}" if n % 2 else project
        own = {"id": name, "title": words.some(5), "project": place, "workspace": place}
        _insert(store, "conversations", row | own | {"created": at, "updated": at})
        store.execute(
            "INSERT INTO events (journal, number, run, kind, body) "
            "SELECT ?, * FROM turns WHERE number <= ?",
            [name, length],
        )
        store.execute(
            "INSERT INTO ledger (time, day, conversation, project, model, tokens_in, tokens_out, "
            "tokens_cached, cost_usd, capped_tokens) SELECT ?, ?, ?, ?, 'scripted/one', 9000, 200, "
            "8000, 0.001, 0 FROM turns WHERE number <= ? AND kind = 'reply'",
            [at, datetime.date.fromtimestamp(at / 1000).isoformat(), name, place, length],
        )
        numbers = (number for number in said[:length] if number <= length)
        passages += (
            {"conversation": name, "number": number, "time": at, "text": words.some(12)}
            for number in numbers
        )
    index_at_once(store, passages)


def _repeat_tasks(store):
    """Half are done. Of the others, one in ten is up next."""
    done, waiting = map(dict, store.execute("SELECT * FROM tasks ORDER BY key"))
    words = Words()
    for n in range(3, TASKS + 1):
        row = done if n % 2 else waiting
        record = TaskRecord.FromString(row["record"])
        task = record.detail.task
        task.key, task.title, task.rank = f"APP-{n}", words.some(6), -n if n % 2 else n
        task.state = task.state if n % 20 else Task.STATE_UP_NEXT
        own = {"key": task.key, "rank": task.rank, "state": task.state}
        own |= {"row": task.SerializeToString(), "record": record.SerializeToString()}
        _insert(store, "tasks", row | own)
    store.execute("UPDATE boards SET last = ?", [TASKS])


def _insert(store, table, row):
    store.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)


def _grow(top):
    """Ten files to a folder, and fifty such folders to a package; packed, as a clone has them."""
    stream = [f"commit refs/tags/heavy\ncommitter a <a@b> {time.time():.0f} +0000\n"]
    stream.append(f"data 4\nGrow\nfrom {_git(top, 'rev-parse', 'HEAD')}\n")
    for n in range(MANY_FILES):
        text = f"value = {n}\n" * 50 + f"# {NEEDLE}\n" * (n == MANY_FILES // 2)
        path = f"p{n // 500}/m{n // 10 % 50}/f{n % 10}.py"
        stream.append(f"M 644 inline {path}\ndata {len(text)}\n{text}\n")
    _git(top, "fast-import", "--quiet", input="".join(stream))
    _git(top, "reset", "-q", "--hard", "heavy")
    _git(top, "pack-refs", "--all")
    _git(top, "config", "gc.auto", "0")


def _write_log(path):
    path.parent.mkdir()
    width = LOG_BYTES // LOG_LINES - 1
    lines = (f"12:00:00 INFO request {n} was served ".ljust(width, ".") for n in range(10_000))
    block = "".join(f"{line}\n" for line in lines).encode()
    with path.open("wb") as log:
        log.writelines([block] * (LOG_BYTES // len(block)))
        log.write(f"12:00:01 ERROR {NEEDLE}\n".encode())


def _git(top, *words, **options):
    options |= {"env": {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}, "text": True}
    return subprocess.check_output(["git", *words], cwd=top, **options).strip()
