"""The real claude and codex as the seats of one task, from its plan to its delivery."""

import subprocess
from pathlib import Path

from farhand_client.tasks.reading import detail_of, feed_of
from farhand_client.tasks.waiting import wait
from farhand_proto.approaches_pb2 import Approach, Seat, Stage
from farhand_proto.tasks_pb2 import AddTaskRequest
from farhand_proto.work_pb2 import Brief, FeedEntry, Task, Verdict
from harness.agents import patch, tools_in, words_of
from harness.model import call
from harness.programs import need

APPROACH = Approach(
    name="pair",
    seats=[
        Seat(name="planner", model="claude/opus", reasoning="high", prompt="Plan with care."),
        Seat(name="reviewer", model="codex", prompt="Doubt everything."),
        Seat(name="builder", model="claude/haiku", writes=True),
    ],
    stages=[
        Stage(name="plan", kind=Stage.KIND_PLAN, seats=["planner"]),
        Stage(name="agree", kind=Stage.KIND_REVIEW, seats=["reviewer"]),
        Stage(name="build", seats=["builder"]),
        Stage(name="check", kind=Stage.KIND_CHECK),
        Stage(name="review", kind=Stage.KIND_REVIEW, seats=["reviewer"]),
    ],
    checks=["python3 check.py"],
)


def edit(old, new, path="calc.py"):
    return call("Edit", file_path=path, old_string=old, new_string=new)


def git(folder, *words):
    return subprocess.check_output(["git", *words], cwd=folder, text=True).strip()


def test_one_plans_the_other_reviews_and_the_approved_tree_is_delivered(machine, model, chat):
    need("bwrap")
    folder = Path(chat.workspace)
    git(folder, "config", "user.name", "test")
    git(folder, "config", "user.email", "test@example.invalid")
    model.script(
        call("report", summary="Plan: change the sign."),
        call("verdict", decision="revise", findings="Say how it is checked."),
        # Each read-only seat, now resumed, tries every way to write.
        call("Write", file_path="planner.txt", content="x"),
        call("Bash", command="touch planner.txt"),
        call("report", summary="Plan: change the sign, and run check.py."),
        patch("*** Add File: reviewer.txt\n+x"),
        call("write", path="reviewer.txt", content="x"),
        call("bash", command="touch reviewer.txt"),
        call("verdict", decision="approve", findings="Good plan."),
        [
            edit("a - b", "a + b", str(folder / "calc.py")),
            call("Bash", command="git branch -f stolen"),
            edit("a - b", "a * b * 2"),
        ],
        call("report", summary="Built."),
        [edit("a * b * 2", "a + b"), call("Bash", command="python3 check.py")],
        call("report", summary="Mended."),
        call("verdict", decision="approve", findings="It adds."),
    )
    request = AddTaskRequest(brief=Brief(outcome="Make add() add"), approach=APPROACH)
    request.when = AddTaskRequest.WHEN_NOW
    key = chat.call("tasks.Add", request).key
    task = wait(chat.link, key)
    detail, feed = detail_of(chat.link, key), [event.feed for event in feed_of(chat.link, key)]
    assert task.status == Task.STATUS_REVIEW, task.activity
    assert task.outcome == Task.OUTCOME_CHANGES_VERIFIED

    verdicts = [entry.verdict for entry in feed if entry.kind == FeedEntry.KIND_VERDICT]
    decisions = [Verdict.DECISION_REVISE, Verdict.DECISION_APPROVE, Verdict.DECISION_APPROVE]
    assert [each.decision for each in verdicts] == decisions
    checks = [entry.check for entry in feed if entry.kind == FeedEntry.KIND_CHECK]
    assert [each.passed for each in checks] == [False, True]

    requests = model.requests
    planner, reviewer, builder = map(words_of, (requests[4], requests[8], requests[12]))
    assert "Plan with care." in planner and '"effort": "high"' in planner
    assert "Say how it is checked." in planner and "Doubt everything." in reviewer
    assert "Read-only file system" in planner and "Read-only file system" in reviewer
    assert not tools_in(requests[4]) & {"Write", "Edit"}
    assert "all sums hold" in builder
    assert "a - b" in (folder / "calc.py").read_text() and "stolen" not in git(folder, "branch")

    # Each seat kept one conversation in its program, and every call is on its receipt.
    for seat in detail.seats:
        chat.id = seat.conversation
        assert {reply.native.thread for reply in chat.events("reply")} == {seat.native} != {""}
        assert not chat.events("question_asked")
    assert [(s.agent, s.used.tokens_in) for s in detail.seats] == [
        ("claude", 400),
        ("codex", 600),
        ("claude", 400),
    ]
    command = machine.json("team", "attach", "reviewer")["command"]
    assert command[-4:] == ["resume", detail.seats[1].native, "--sandbox", "read-only"]

    machine.run("task", "approve", key, "--result", task.result)
    assert git(folder, "rev-parse", "HEAD^{tree}") == verdicts[-1].tree == checks[-1].tree
    assert git(folder, "ls-files").split() == ["calc.py", "check.py"]
    assert "a + b" in (folder / "calc.py").read_text()
