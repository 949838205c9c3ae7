"""Steering, pausing, stopping, allowances, and what a restart does."""

from pathlib import Path

import pytest

from farhand_client.errors import Failure
from farhand_proto.work_pb2 import Effort, FeedEntry, Task
from harness.model import Gate, Status, Tokens, call
from harness.talk import Talk
from harness.work import Work, mending

DRAFT = call("write", path="draft.txt", content="half done\n")
GUIDANCE = FeedEntry.KIND_GUIDANCE, FeedEntry.KIND_GUIDANCE_DELIVERED


def test_guidance_is_recorded_and_then_delivered(work, model):
    model.offer("two")
    thinking, paused = Gate(), Gate()
    model.script([thinking, DRAFT], [paused, "never said"], [recast := Gate(), "nor this"], "Done.")
    key = work.start()
    thinking.wait()
    work.call("Steer", key=key, text="Use tabs.")
    work.call("Edit", key=key, outcome="Mend add() and sub().")
    assert [entry.kind for entry in work.feed(key, *GUIDANCE)] == [FeedEntry.KIND_GUIDANCE]
    thinking.open()
    paused.wait()
    assert "Use tabs." in str(model.messages("user"))
    assert "sub()" in str(model.messages("user"))

    assert work.call("Pause", key=key).status == Task.STATUS_PAUSED
    assert work.git("show", f"{work.show(key).ref}:draft.txt") == "half done"
    with pytest.raises(Failure, match="only its runner"):
        seat = Talk(work.link, work.folder)
        seat.id = work.show(key).seats[0].conversation
        seat.send("Hello.")
    work.call("Start", key=key)
    with pytest.raises(Failure, match="running already"):
        work.call("Start", key=key)
    recast.wait()
    work.call("Edit", key=key, model="scripted/two")
    detail = work.settled(key)

    assert model.requests[-1]["model"] == "two"
    assert (detail.result.report, detail.result.revision) == ("Done.", 2)
    assert detail.task.used.assignments == 1
    assert len(work.feed(key, FeedEntry.KIND_GUIDANCE_DELIVERED)) == 2


def test_an_allowance_runs_out_and_is_given_more(work, model):
    model.offer("priced", price=(1000, 1000))
    model.script(DRAFT, "No luck.", "No luck again.")
    detail = work.run(checks=["python3 check.py"], allowance=Effort(assignments=2))
    key = detail.task.key
    assert (detail.task.status, detail.task.outcome) == (
        Task.STATUS_EXHAUSTED,
        Task.OUTCOME_PARTIAL,
    )
    assert "2 assignments" in detail.task.activity
    model.script(*mending())
    work.call("Start", key=key, more=Effort(assignments=1))
    assert [file.path for file in work.settled(key).result.files] == ["calc.py", "draft.txt"]

    model.script([DRAFT, Tokens(sent=1000, received=0)])
    task = work.run(model="scripted/priced", allowance=Effort(usd=0.5)).task
    assert (task.status, task.used.usd) == (Task.STATUS_EXHAUSTED, pytest.approx(1))

    model.otherwise = [Gate(), "never said"]
    assert "minutes" in work.run(allowance=Effort(minutes=0.001)).task.activity


def test_stopped_work_outlives_its_worktree(work, model):
    model.script(DRAFT, Status(400, "no such luck"))
    detail = work.run()
    key = detail.task.key
    assert (detail.task.status, "no such luck" in detail.task.activity) == (
        Task.STATUS_FAILED,
        True,
    )
    assert work.call("Stop", key=key).state == Task.STATE_CANCELLED
    assert dict(work.call("Clean").saved) == {key: detail.ref}
    assert not Path(detail.task.worktree).exists()
    assert [file.path for file in work.call("Diff", key=key).files] == ["draft.txt"]

    model.script(*mending())
    work.call("Start", key=key)
    assert [file.path for file in work.settled(key).result.files] == ["calc.py", "draft.txt"]


def test_a_crash_interrupts_what_ran_and_keeps_what_waited(work, model):
    model.script(call("ask", question="Tabs or spaces?"))
    asking = work.run().task
    model.script(DRAFT, [cut := Gate(), "never said"])
    running = work.start()
    waiting = work.add(when="WHEN_UP_NEXT")
    work.call("SetQueue", "boards", run=True)
    cut.wait()
    work.machine.kill_engine()
    work.machine.start_engine()

    assert not work.call("Show", "boards").running
    assert work.show(running).task.status == Task.STATUS_INTERRUPTED
    assert (work.question(asking.key).id, work.column()) == (asking.question, [waiting])
    model.script("Tabs it is.")
    Talk(work.link, work.folder).answer(work.question(asking.key), "Tabs")
    assert work.settled(asking.key).result.report == "Tabs it is."
    model.script("Finished.")
    work.call("Start", key=running)
    assert [file.path for file in work.settled(running).result.files] == ["draft.txt"]


@pytest.mark.parametrize("road", ["relay"], indirect=True)
def test_a_revoked_device_leaves_nothing_going(road, model):
    work = Work(road.devbox, road.devbox.link(), road.devbox.cwd)
    model.script("Done.")
    asking = road.json("task", "add", "Check it.", "--check", "touch x")["key"]
    work.call("Start", key=asking)
    before = work.settled(asking).task.question
    road.devbox.kill_engine()
    road.devbox.start_engine()
    # It goes on in the name of whoever started it, and not of the device that wrote it down.
    seat = Talk(work.link, work.folder)
    work.until(asking, lambda task: task.question not in ("", before))
    seat.id = work.show(asking).checker
    assert [bool(turn.fingerprint) for turn in seat.events("turn_started")] == [False, False]
    work.call("Stop", key=asking)

    model.script([held := Gate(), "never said"])
    running = road.json("task", "add", "Mend add().", "--start")["key"]
    queued = road.json("task", "add", "Then this.", "--next")["key"]
    road.run("queue", "run")
    held.wait()
    assert {*road.devbox.json("devices", "revoke", "--all")["tasks"]} == {running, queued}

    assert work.show(running).task.status == Task.STATUS_PAUSED
    assert work.column(Task.STATE_BACKLOG) == [queued]
    assert not work.call("Show", "boards").running
