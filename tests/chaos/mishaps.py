"""What can happen around an engine. Each must be told clearly, lose nothing more, and pass.

Each takes a project whose home and whose repository are on small disks of their own.
"""

import contextlib
import re
import shutil

from chaos.disks import full, read_only
from chaos.player import check_marks
from farhand_client.cli.pair import pair, sentences
from farhand_client.errors import Failure
from farhand_proto import events_pb2 as pb
from farhand_proto.devices_pb2 import ServeRequest, StopServingRequest
from farhand_proto.home import Home
from farhand_proto.work_pb2 import Task
from harness.model import Gate, Status, call
from harness.relay import relay_process
from harness.terminal import ENTER, Terminal
from harness.waiting import until

_UNCLEAR = re.compile(r"Errno|\w+Error\b|Traceback|log has more|sqlalche")
_HALTED = (Task.STATUS_INTERRUPTED, Task.STATUS_FAILED)
_YEAR = 365 * 24 * 3600


def clear(text, cause):
    assert re.search(cause, text, re.DOTALL) and not _UNCLEAR.search(text), text


@contextlib.contextmanager
def refused(cause):
    try:
        yield
    except Failure as failure:
        clear(str(failure), cause)
    else:
        raise AssertionError(f"it was not refused for {cause}")


def held_chat(work, name, **fields):
    """A turn whose model is about to reply."""
    gate = work.machine.player.gates[name] = Gate()
    (work.folder / "marks.log").write_text("")
    (talk := work.talk()).send(f"PLAY brief {name}", yolo=True, **fields)
    gate.wait()
    return talk, gate


def held_task(work, name):
    gate = work.machine.player.gates[name] = Gate()
    key = work.play(name)
    gate.wait()
    return key, gate


def goes_on(work, talk):
    (again := work.talk()).id = talk.id
    assert again.turn("PLAY brief again", yolo=True).stop == pb.STOP_DONE
    check_marks(again.events(), (work.folder / "marks.log").read_text())


def finishes(work, key, name):
    if work.settled(key).task.status != Task.STATUS_HELD:
        work.to_review(key, *_HALTED)
    work.deliver(key)
    work.check_delivered(key, name)


def a_full_disk_under_the_home(work):
    rig, cause = work.machine, "disk is full|No space left|on a disk with room"
    (talk, chat_gate), (key, task_gate) = held_chat(work, "chat"), held_task(work, "full")
    before = talk.events()
    with _no_room(rig):
        chat_gate.open()
        task_gate.open()
        with refused(cause):
            talk.next("turn_ended")
        with refused(cause):
            work.talk().send("PLAY brief new")
        with refused(cause):
            work.add()
        clear(rig.run("backup", rig.user_home, code=1).stderr, cause)
        clear(rig.run("doctor", code=1).stdout, "0 MB free")
        assert talk.events()[: len(before)] == before
        assert (work.folder / "marks.log").read_text() == ""
    until(lambda: rig.json("conversations")[0]["state"] != "running", "the turn to be settled")
    until(lambda: work.show(key).task.status in _HALTED, "the task to be settled")
    clear(talk.events("turn_ended")[-1].error, cause)
    clear(work.show(key).task.activity, cause)
    goes_on(work, talk)
    work.to_review(key, *_HALTED)
    rig.kill()
    with _no_room(rig):
        clear(rig.refusal_to_start(), cause)
    rig.start_engine()
    finishes(work, key, "full")


def a_full_disk_under_every_kind_of_command(work):
    """What is refused has no effect, in memory or on disk."""
    rig, cause, key = work.machine, "disk is full|No space left|on a disk with room", work.add()
    (talk := work.talk()).turn("PLAY brief first", yolo=True)
    commands = (
        ("memory", "add", "A note."),
        ("standing", "add", "An order."),
        ("config", "set", "reasoning", "low"),
        ("milestone", "add", "v2"),
        ("task", "stop", key),
        ("conversations", "rename", talk.id, "Renamed"),
        ("automation", "add", "--task", key, "--cron", "30 2 * * *", "--tz", "UTC"),
        ("notifications", "connect", "webhook", work.model.url),
        ("conversations", "delete", talk.id, "--yes"),
        ("disconnect", "scripted"),
    )
    views = ("memory", "standing", "config", "milestone list", "task list", "conversations")
    views += ("automation list", "notifications targets", "models")
    work.model.routes["/v1"] = lambda _: {}
    before = [rig.json(*view.split()) for view in views]
    with _no_room(rig):
        for words in commands:
            clear(rig.run(*words, code=1).stderr, cause)
        with Terminal.chat(rig) as chat:
            chat.type(f"Not to be lost{ENTER}")
            chat.wait_for(re.compile(f"({cause}).*❯ Not to be lost", re.DOTALL))
    assert [rig.json(*view.split()) for view in views] == before
    for words in commands[:-1]:
        rig.run(*words)
    rig.run("notifications", "disconnect", "webhook")


def a_full_disk_under_the_repository(work):
    cause = "No space left"
    work.to_review(ready := work.play("ready"))
    key, gate = held_task(work, "late")
    talk, tip = work.talk(), work.git("rev-parse", "HEAD")
    code = (work.folder / "calc.py").read_text()
    with full(work.folder.parent):
        gate.open()
        clear(work.settled(key).task.activity, cause)
        clear(work.approve(ready).activity, cause)
        longer = call("edit", path="calc.py", old_string=" = ", new_string=" = " + "0" * 9999)
        work.model.script(call("read", path="calc.py"), longer, "No.")
        assert talk.turn("Lengthen it", yolo=True).stop == pb.STOP_DONE
        clear(talk.events("tool_result")[-1].text, cause)
        assert (work.folder / "calc.py").read_text() == code
        assert work.git("rev-parse", "HEAD") == tip
    finishes(work, ready, "ready")
    finishes(work, key, "late")


def a_read_only_home(work):
    rig, cause = work.machine, "Read-only|readonly|must be there, writable"
    talk, gate = held_chat(work, "chat")
    # Files that are open stay writable, so this engine can go on with its journals.
    with read_only(rig.home.root):
        gate.open()
        assert talk.next("turn_ended").stop == pb.STOP_DONE
        clear(work.settled(key := work.play("locked")).task.activity, cause)
        clear(rig.run("config", "set", "reasoning", "low", code=1).stderr, cause)
        rig.kill()
        clear(rig.refusal_to_start(), cause)
        clear(rig.run("doctor", code=1).stdout, cause)
    rig.start_engine()
    goes_on(work, talk)
    finishes(work, key, "locked")


def a_deleted_workspace(work):
    gone, cause = work.folder.with_name("gone"), "not a directory|no longer a git repository"
    work.to_review(ready := work.play("kept"))
    (talk, chat_gate), (key, task_gate) = held_chat(work, "chat"), held_task(work, "orphan")
    shutil.copytree(work.folder, gone, symlinks=True)
    shutil.rmtree(work.folder)
    chat_gate.open()
    task_gate.open()
    clear(talk.next("turn_ended").error, cause)
    clear(work.settled(key).task.activity, cause)
    clear(work.approve(ready).activity, cause)
    with refused(cause):
        talk.send("Where is it?")
    with refused(cause):
        work.add()
    assert not work.folder.exists()
    gone.rename(work.folder)
    goes_on(work, talk)
    finishes(work, ready, "kept")
    finishes(work, key, "orphan")


def a_deleted_worktree(work):
    key, gate = held_task(work, "bare")
    shutil.rmtree(work.show(key).task.worktree)
    gate.open()
    clear(work.settled(key).task.activity, "not a directory|is gone")
    work.to_review(key, *_HALTED)
    shutil.rmtree(work.show(key).task.worktree)
    finishes(work, key, "bare")
    assert len(work.git("worktree", "list").splitlines()) == 1


def a_damaged_store(work):
    rig, cause = work.machine, "damaged.*farhand backup --restore"
    talk, gate = held_chat(work, "chat")
    key, _ = held_task(work, "saved")
    backup, before = rig.json("backup", rig.user_home)["path"], talk.events()
    rig.kill()
    gate.open()
    with rig.opened() as store:
        [[size]] = store.execute("PRAGMA page_size")
        [[page]] = store.execute("SELECT rootpage FROM sqlite_master WHERE name = 'events'")
    _overwrite(rig.home.store, (page - 1) * size)
    rig.start_engine()
    with refused(cause):
        talk.events()
    with refused(cause):
        work.talk().send("PLAY brief new")
    clear(rig.run("doctor", code=1).stdout, cause)
    clear(rig.run("backup", rig.user_home, code=1).stderr, cause)
    rig.kill()
    with rig.opened() as store:
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    _overwrite(rig.home.store, 0)
    damaged = rig.home.store.read_bytes()
    clear(rig.refusal_to_start(), cause)
    aside = Home(rig.user_home / rig.json("backup", "--restore", backup)["replaced"])
    assert aside.store.read_bytes() == damaged
    rig.start_engine()
    assert talk.events()[: len(before)] == before
    goes_on(work, talk)
    finishes(work, key, "saved")


def a_store_from_a_newer_version(work):
    rig, (talk, _) = work.machine, held_chat(work, "chat")
    rig.kill()
    with rig.opened() as store:
        [[revision]] = store.execute("SELECT * FROM alembic_version")
        store.execute("UPDATE alembic_version SET version_num = '9999'")
    newer = rig.home.store.read_bytes()
    clear(rig.refusal_to_start(), "newer Farhand. Update")
    assert rig.home.store.read_bytes() == newer
    with rig.opened() as store:
        store.execute("UPDATE alembic_version SET version_num = ?", [revision])
    rig.start_engine()
    goes_on(work, talk)


def a_clock_that_jumps_either_way(work):
    rig = work.machine
    for name, seconds in (("ahead", _YEAR), ("behind", -_YEAR)):
        (talk, chat_gate), (key, task_gate) = held_chat(work, "chat"), held_task(work, name)
        rig.skew(seconds)
        chat_gate.open()
        task_gate.open()
        assert talk.next("turn_ended").stop == pb.STOP_DONE
        work.to_review(key)
        assert 0 < work.show(key).task.used.minutes < 10
        talk.rewind(talk.describe().points[0], files=False)
        goes_on(work, talk)
        finishes(work, key, name)

    talk, gate = held_chat(work, "chat", timeout=3600)
    rig.skew(0)
    gate.open()
    clear(talk.next("turn_ended").error, "time limit")

    # A wait for a provider, and a cap on cost, across a clock that is set back.
    work.model.script(
        Status(429, headers={"Retry-After": "1"}), call("bash", command="touch a.log")
    )
    (talk := work.talk()).send("Go", max_cost=0.00015)
    talk.next("notice")
    rig.skew(-_YEAR)
    work.model.script(call("ls"))
    talk.answer(talk.next("question_asked"), "allow")
    assert talk.next("turn_ended").stop == pb.STOP_BUDGET

    with relay_process() as (_, url):
        served = talk.call("devices.Serve", ServeRequest(relay=url))
        rig.skew(-2 * _YEAR)
        with refused("code"), sentences():
            pair(Home(rig.user_home / "laptop"), served.name, relay=url, code=served.code)
        talk.call("devices.StopServing", StopServingRequest())

    rig.run("config", "set", "tasks.grace_seconds", "0.3")
    work.model.script(call("propose_task", brief="PLAY task soon"), "Proposed.")
    (talk := work.talk()).turn("PLAY brief proposal")
    rig.skew(-3 * _YEAR)
    until(lambda: not work.column(Task.STATE_UP_NEXT), "the end of the countdown")
    assert len(work.call("List", conversation=talk.id).tasks) == 1


def _no_room(rig):
    with rig.opened() as store:  # Otherwise the log has room to spare.
        store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return full(rig.home.root)


def _overwrite(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xa5" * 200)


MISHAPS = (
    a_full_disk_under_the_home,
    a_full_disk_under_every_kind_of_command,
    a_full_disk_under_the_repository,
    a_read_only_home,
    a_deleted_workspace,
    a_deleted_worktree,
    a_damaged_store,
    a_store_from_a_newer_version,
    a_clock_that_jumps_either_way,
)
