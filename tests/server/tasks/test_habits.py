"""What people do to their repositories, and to their tasks, while these are under way."""

import contextlib
import os
from pathlib import Path

import pytest

from farhand_client.errors import Failure
from farhand_proto.tasks_pb2 import Words
from farhand_proto.work_pb2 import Effort, FeedEntry, Task
from harness.model import Gate, call
from harness.waiting import until
from harness.work import MENDED, mending


def writing(path):
    return [call("write", path=path, content="new\n"), "Written."]


def test_a_task_begins_where_its_prerequisites_went(work, model):
    def after(*keys):
        model.script("Seen.")
        return work.run(after=keys)

    trunk = work.git("branch", "--show-current")
    model.script(*mending(), *writing("new.txt"))
    first, second = work.run().task.key, work.run().task.key
    work.approve(first, branch="one")
    work.approve(second, branch="two")

    task = after(first).task
    assert (task.branch, Path(task.worktree, "calc.py").read_text()) == ("one", MENDED)
    assert "begins on one" in work.feed(task.key, FeedEntry.KIND_CHANGE)[-1].text
    torn = after(first, second).task
    assert (torn.status, f"{second} went to two" in torn.activity) == (Task.STATUS_FAILED, True)

    work.git("merge", "-q", "two")
    work.git("merge", "-q", "--squash", "one")
    work.commit()
    work.call("Start", key=torn.key)
    task = work.settled(torn.key).task
    assert (task.status, task.branch) == (Task.STATUS_REVIEW, trunk)


def test_a_branch_that_is_gone_is_not_made_again_unasked(work, model):
    trunk = work.git("branch", "--show-current")
    model.script(*mending("Mended \x1b]0;title\x07\u202e."))
    key = work.run().task.key
    work.git("branch", "-m", "renamed")
    task = work.approve(key)
    assert (task.status, f"{trunk} is gone" in task.activity) == (Task.STATUS_HELD, True)
    assert work.git("branch") == "* renamed"
    assert work.approve(key).commit == work.git("rev-parse", trunk)
    assert "Mended ]0;title." in work.git("log", "-1", trunk)


def test_a_landing_that_fails_can_be_stopped(work, model):
    model.script(*mending())
    key = work.run().task.key
    # Where the new files wait to be renamed.
    (work.folder / ".git/.farhand-stage").write_text("in the way")
    assert work.approve(key).status == Task.STATUS_HELD
    assert work.call("Stop", key=key).state == Task.STATE_CANCELLED


def test_a_result_says_that_it_lacks_a_submodules_changes(work, model):
    library = work.machine.repository("library")
    work.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib")
    work.commit()
    model.script(call("edit", path="lib/calc.py", old_string="a - b", new_string="a + b"), "Done.")
    detail = work.run(checks=["python3 lib/check.py"], apply=True)
    assert (detail.task.state, detail.result.submodules) == (Task.STATE_IN_REVIEW, ["lib"])
    assert detail.result.outcome == Task.OUTCOME_CHANGES_UNVERIFIED
    assert "submodule lib" in work.machine.run("task", "wait", detail.task.key).stdout

    model.script(call("edit", path="lib/calc.py", old_string="a - b", new_string="a + b"), "Done.")
    chat = work.machine.json("exec", "--worktree", "Mend it.", cwd=work.folder)["conversation"]
    assert "inside the submodule lib" in work.machine.run("apply", chat).stdout

    # Once a person has stopped it, nothing is applied unseen.
    undo = call("edit", path="lib/calc.py", old_string="a + b", new_string="a - b")
    model.script(undo, *writing("new.txt"))
    work.call("Stop", key=detail.task.key)
    work.call("Edit", key=detail.task.key, checks=Words(), outcome="Leave lib alone.")
    work.call("Start", key=detail.task.key)
    detail = work.settled(detail.task.key)
    assert (detail.task.status, detail.result.changed) == (Task.STATUS_REVIEW, 1)
    assert not (detail.result.submodules or detail.result.checks)
    assert not (work.folder / "new.txt").exists()


def test_a_result_has_only_the_checks_that_the_task_has(work, model):
    model.script("Done.", "Done.")
    key = work.run(checks=["true", "false"], allowance=Effort(assignments=1)).task.key
    work.call("Edit", key=key, checks=Words(words=["true"]))
    work.call("Start", key=key)
    assert [check.command for check in work.settled(key).result.checks] == ["true"]


@contextlib.contextmanager
def held_in_git(work, folder, words, **fields):
    """A task whose first git command with these words waits until the block is over."""
    os.mkfifo(go_on := folder / "go-on")
    (folder / "git").write_text(
        f'#!/bin/sh\ncase "$*" in *{words}*) mkdir {folder}/held && read _ < {go_on};; esac\n'
        'PATH="${PATH#*:}" exec git "$@"\n'
    )
    (folder / "git").chmod(0o755)
    variables = [f"PATH={folder}:{work.machine.environment['PATH']}".encode()]
    key = work.start(environment={"variables": variables}, **fields)
    until((folder / "held").exists, words)
    yield key
    go_on.write_text("\n")


def test_guidance_that_comes_as_the_result_is_made_is_read(work, model, tmp_path):
    model.script("Done.", "Done with tabs.")
    with held_in_git(work, tmp_path, "/result-1") as key:
        work.call("Steer", key=key, text="Use tabs.")
    result = work.settled(key).result
    assert (result.number, result.report) == (1, "Done with tabs.")


def test_a_result_is_applied_whole_and_only_where_it_began(work, model, tmp_path):
    model.script(*mending())
    with (
        held_in_git(work, tmp_path, "checkout-index", apply=True) as key,
        pytest.raises(Failure, match="too late"),
    ):
        work.call("Stop", key=key)
    assert work.settled(key).task.state == Task.STATE_DONE

    write, report = writing("new.txt")
    model.script([thinking := Gate(), write], report, "Again.")
    key = work.start(apply=True)
    thinking.wait()
    work.git("switch", "-qc", "elsewhere")
    thinking.open()
    assert "on elsewhere now" in work.settled(key).task.activity
    work.git("switch", "-q", "-")
    work.call("RequestChanges", key=key, text="Once more.")
    assert work.settled(key).task.status == Task.STATUS_REVIEW
    assert not (work.folder / "new.txt").exists()


def test_a_result_outlives_its_worktree(work, model):
    model.script(*mending(), "Looked again.")
    detail = work.run()
    assert work.git("rev-parse", f"{detail.ref}^{{tree}}") == detail.result.tree
    Path(detail.task.worktree).rename(work.machine.user_home / "trash")
    work.call("RequestChanges", key=detail.task.key, text="Look again.")
    assert work.settled(detail.task.key).result.tree == detail.result.tree


def test_a_worker_outside_the_sandbox_cannot_approve(work, model):
    model.script(*mending(), call("bash", command="farhand task approve APP-1 --result 1"), "No.")
    key = work.run().task.key
    work.run(yolo=True)
    assert "a task cannot direct its own engine" in model.messages("tool")[-1]
    assert work.column(Task.STATE_IN_REVIEW) == ["APP-2", key]


def test_deny_rules_hold_for_the_copy_of_one_of_several_repositories(work, model):
    machine = work.machine
    files = dict.fromkeys(["one.txt", "two.txt", "three.txt", "open.txt"], "kept\n")
    for name in ("many/a", "many/b"):
        machine.repository(name, **files)
    rules = '["read b/one.txt", "read ~/many/b/two.txt", "read */three.txt", "read a/open.txt"]'
    (machine.home.root / "config.toml").write_text(f"[permissions]\ndeny = {rules}\n")
    machine.cwd = machine.user_home / "many"
    model.script([call("read", path=name) for name in files], "Read.")
    work.settled(key := machine.json("task", "add", "Read.", "--start", "--repo", "b")["key"])
    assert ["kept" in text for text in model.messages("tool")] == [False, False, False, True]

    # A repository that is gone keeps no other's worktree from being removed.
    model.script("Done.")
    work.settled(gone := machine.json("task", "add", "Go.", "--start", "--repo", "a")["key"])
    for each in (key, gone):
        work.call("Stop", key=each)
    (machine.cwd / "a").rename(machine.user_home / "moved")
    assert "Removed 1 worktree." in machine.run("task", "clean", code=1).stderr
