"""From a brief to a commit: isolation, checks, approval, and the user's own work."""

from pathlib import Path

import pytest

from farhand_client.errors import Failure
from farhand_proto.work_pb2 import FeedEntry, LineComment, Task
from harness.model import call
from harness.talk import Talk
from harness.work import MENDED, mending

CHECK = "python3 check.py"


def test_only_the_approved_diff_is_committed(work, model):
    folder = work.folder
    (folder / "check.py").write_text((folder / "check.py").read_text() + "# my own edit\n")
    (folder / "notes.txt").write_text("untracked\n")
    escape = call("write", path=str(folder / "calc.py"), content="escaped")
    model.script(escape, "It is mended.", *mending())
    detail = work.run(checks=[CHECK])
    key, result, worktree = detail.task.key, detail.result, Path(detail.task.worktree)

    assert str(worktree) in model.messages("tool", 1)[0]
    assert "AssertionError" in model.messages("user", 2)[-1]
    assert (key, detail.task.state, detail.task.used.assignments) == (
        "APP-1",
        Task.STATE_IN_REVIEW,
        2,
    )
    assert (result.report, [file.path for file in result.files]) == ("Mended.", ["calc.py"])
    assert [(c.passed, c.tree, c.output) for c in result.checks] == [
        (True, result.tree, "all sums hold\n")
    ]
    assert result.outcome == Task.OUTCOME_CHANGES_VERIFIED
    assert "my own edit" in (worktree / "check.py").read_text()
    assert not (worktree / "notes.txt").exists()
    assert "a - b" in (folder / "calc.py").read_text()

    work.call("Comment", key="app-1", text="approve", test_note=True)
    with pytest.raises(Failure, match="request-changes"):
        work.call("Steer", key=key, text="More.")
    model.script(call("write", path="doc.md", content="Sums.\n"), "Documented.")
    remark = LineComment(path="calc.py", line=2, text="Say why.")
    work.call("RequestChanges", key=key, comments=[remark])
    second = work.settled(key).result
    assert "- calc.py:2: Say why." in model.messages("user")[-1]
    with pytest.raises(Failure, match="newest result of APP-1 is 2"):
        work.approve(key, 1)
    with pytest.raises(Failure, match="has the hash"):
        work.approve(key, 2, hash=result.hash)

    (worktree / "late.txt").write_text("written after the result\n")
    assert work.approve(key, 2, hash=second.hash[:8]).state == Task.STATE_DONE
    assert work.git("show", "--name-only", "--format=%s").split() == [
        "Mend",
        "add().",
        "calc.py",
        "doc.md",
    ]
    assert work.git("status", "--short") == " M check.py\n?? notes.txt"
    work.until(key, lambda task: not task.worktree)
    assert not worktree.exists()
    assert work.git("show", f"{detail.ref}:late.txt") == "written after the result"
    said = work.feed(
        key, FeedEntry.KIND_TEST_NOTE, FeedEntry.KIND_CHANGES_REQUESTED, FeedEntry.KIND_APPROVED
    )
    assert [entry.result for entry in said] == [1, 1, 2]
    assert [file.path for file in work.call("Diff", key=key, result=1).files] == ["calc.py"]


def test_a_moved_branch_is_checked_again(work, model):
    model.script(*mending())
    key = work.run(checks=[f"{CHECK} && test ! -e trap.txt"]).task.key
    work.commit(trap_txt="the check fails beside this\n")
    model.script(call("bash", command="rm trap.txt"), "Removed the trap.")
    task = work.approve(key)
    assert (task.state, task.result) == (Task.STATE_IN_REVIEW, 2)
    assert "a - b" in (work.folder / "calc.py").read_text()

    work.commit(other_txt="harmless\n")
    before = len(work.feed(key, FeedEntry.KIND_CHECK))
    assert work.approve(key, 2).state == Task.STATE_DONE
    assert len(work.feed(key, FeedEntry.KIND_CHECK)) == before + 1
    assert work.git("ls-files").split() == ["calc.py", "check.py", "other.txt"]
    assert (work.folder / "calc.py").read_text() == MENDED


def test_a_conflict_goes_back_and_is_reviewed_afresh(work, model):
    model.script(*mending())
    key = work.run().task.key
    work.commit(calc_py="def add(a, b):\n    return a * b\n")
    settle = call("bash", command="printf 'def add(a, b):\\n    return a + b\\n' > calc.py")
    model.script("I left the markers.", settle, "Settled.")
    task = work.approve(key)

    assert (task.status, task.result) == (Task.STATUS_REVIEW, 2)
    assert task.outcome == Task.OUTCOME_CHANGES_UNVERIFIED
    assert "a * b" in (work.folder / "calc.py").read_text()
    assert "-    return a * b" in work.call("Diff", key=key).files[0].patch
    talk = Talk(work.link, work.folder)
    talk.answer(work.question(key), "approve")
    assert work.settled(key).task.commit == work.git("rev-parse", "HEAD")
    assert (work.folder / "calc.py").read_text() == MENDED


def test_delivery_waits_for_the_users_own_edits(work, model):
    model.script(*mending())
    key = work.run().task.key
    (work.folder / "calc.py").write_text(mine := "def add(a, b):\n    return b - a\n")
    task = work.approve(key)
    assert (task.state, task.status) == (Task.STATE_IN_REVIEW, Task.STATUS_HELD)
    assert "calc.py" in task.activity
    assert (work.folder / "calc.py").read_text() == mine

    work.git("checkout", "calc.py")
    assert work.approve(key).state == Task.STATE_DONE
    assert (work.folder / "calc.py").read_text() == MENDED


def test_the_include_list_and_set_up_make_it_ready(work, model):
    (work.folder / ".farhand").mkdir()
    settings = '[project]\ninclude = [".env"]\nsetup = ["cp .env installed"]\n'
    (work.folder / ".farhand/config.toml").write_text(settings)
    (work.folder / ".env").write_text("KEY=1\n")
    checks = [
        "grep -q KEY installed && touch litter",
        "sed -i 's/^def/def /;s/def  */def /' calc.py",
    ]
    key = work.run(checks=checks).task.key

    question = work.question(key)
    assert "cp .env installed" in question.text
    model.script(call("write", path="new.py", content="x = 1\n"), "Done.")
    Talk(work.link, work.folder).answer(question, "always")
    assert [file.path for file in work.settled(key).result.files] == ["new.py"]

    model.script("Nothing to do.")
    formatted = work.run(checks=["sed -i 's/a - b/a + b/' calc.py"], apply=True)
    assert formatted.task.state == Task.STATE_DONE
    assert formatted.result.checks[0].tree == formatted.result.tree
    assert work.git("status", "--short", "calc.py") == " M calc.py"
