"""The tools that commit a conversation's own changes, and that read and change settings."""

import pytest

from farhand_proto.settings_pb2 import RulesRequest
from harness.model import call
from harness.talk import Talk

LINES = "".join(f"line {number}\n" for number in range(1, 21))


@pytest.fixture
def git(shared, folder):
    def run(*words):
        return shared[0].git(*words, cwd=folder)

    run("config", "user.name", "test")
    run("config", "user.email", "test@example.invalid")
    (folder / "long.txt").write_text(LINES)
    run("add", ".")
    run("commit", "-qm", "Add lines")
    return run


def last_result(chat, model, *calls, yolo=True):
    model.script(list(calls), "Done.")
    chat.turn("Go", yolo=yolo)
    return chat.events("tool_result")[-1]


def change(old, new, path="long.txt"):
    return call("edit", path=path, old_string=f"{old}\n", new_string=f"{new}\n")


def by_hand(path, old, new):
    path.write_text(path.read_text().replace(f"{old}\n", f"{new}\n"))


def edits(diff):
    return [line for line in diff.splitlines() if line.startswith("+") and line[1] != "+"]


def test_only_its_own_changes_are_committed(chat, model, folder, git, shared):
    long = folder / "long.txt"
    by_hand(long, "line 1", "staged")
    (folder / "staged.txt").write_text("staged file\n")
    git("add", ".")
    by_hand(long, "line 5", "unstaged")
    (folder / ".git/info/exclude").write_text("*.log\n")
    last_result(Talk(shared[1], folder), model, change("line 15", "another's"))
    script = "rm check.py; chmod +x calc.py; ln -s calc.py link; mkdir d; echo new > 'd/é *'"
    done = last_result(
        chat,
        model,
        change("line 10", "draft"),
        change("draft", "mine"),
        call("bash", command=script),
        call("write", path="out.log", content="ignored\n"),
        call("commit", message="Do it's work\n\nAnd why."),
    )
    assert not done.failed and "Left out out.log: git ignores it" in done.text, done.text
    assert git("log", "-1", "--format=%B") == "Do it's work\n\nAnd why.\n\n"
    assert edits(git("show")) == ["+new", "+calc.py", "+mine"]
    summary = git("show", "--summary")
    assert "100755 calc.py" in summary and "120000 link" in summary and "delete" in summary
    assert edits(git("diff", "--cached")) == ["+staged", "+staged file"]
    assert edits(git("diff")) == ["+unstaged", "+another's"]
    assert git("status", "--short") == "MM long.txt\nA  staged.txt\n"

    # A later commit has only what is new, even where that undoes the first.
    last_result(chat, model, change("mine", "line 10"), call("commit", message="Undo"))
    assert edits(git("show")) == ["+line 10"]
    assert "no changes" in last_result(chat, model, call("commit", message="Nothing")).text
    mixed = last_result(chat, model, change("unstaged", "both"), call("commit", message="Mixed"))
    assert mixed.failed and "Left out long.txt: others' uncommitted edits overlap" in mixed.text
    assert git("log", "-1", "--format=%s") == "Undo\n"


def test_stashed_edits_stay_the_users_and_line_endings_are_gits(chat, model, folder, git):
    git("config", "core.autocrlf", "input")
    (folder / "long.txt").write_bytes(LINES.replace("\n", "\r\n").encode())
    git("add", ".")
    by_hand(folder / "calc.py", "    return a - b", "    return 'theirs'")
    (folder / "draft.txt").write_text("theirs\n")
    done = last_result(
        chat,
        model,
        call("bash", command="git stash -q"),
        change("line 3", "mine"),
        call("bash", command="git stash pop -q"),
        call("bash", command="echo new | tee -a draft.txt > new.txt; git add -N new.txt"),
        call("commit", message="Mine"),
    )
    assert "Left out draft.txt: it was there before" in done.text
    assert edits(git("show")) == ["+mine", "+new"] and "\r" not in git("show")
    assert git("status", "--short") == " M calc.py\n?? draft.txt\n"


def test_a_commit_keeps_to_filters_hooks_and_rules(chat, model, folder, git, settings):
    (folder / ".gitattributes").write_text("*.txt eol=crlf\n")
    (folder / "long.txt").unlink()
    git("checkout", "long.txt")
    (hook := folder / ".git/hooks/pre-commit").write_text("#!/bin/sh\necho not today; exit 1\n")
    hook.chmod(0o755)
    commit = call("commit", message="Try")
    refused = last_result(chat, model, change("line 3", "mine"), commit)
    assert refused.failed and "not today" in refused.text and not git("diff", "--cached")

    settings('[permissions]\ndeny = ["run git commit"]')
    assert last_result(chat, model, commit).summary == "refused"

    settings()
    hook.write_text("#!/bin/sh\necho made > made; git add made\n")
    model.script(commit, "Done.")
    chat.send("Go")
    question = chat.next("question_asked")
    assert question.text.endswith("git commit -m Try") and question.rules == ["run git commit"]
    chat.answer(question, "allow")
    assert "A hook changed what was committed" in chat.next("tool_result").text
    assert git("show", "HEAD:long.txt") == LINES.replace("line 3", "mine")
    assert git("status", "--short") == "?? .gitattributes\n"
    chat.next("turn_ended")


def test_hooks_run_in_the_sandbox_from_the_first_commit(chat, model, folder, git, settings, shared):
    settings(sandbox=True)
    if not chat.call("permissions.List", RulesRequest()).sandbox:
        pytest.skip("needs a sandbox")
    git("checkout", "-q", "--orphan", "fresh")
    hook = folder / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\ntest -e {shared[0].home.socket} || echo no socket\n")
    hook.chmod(0o755)
    write = call("write", path="new.txt", content="new\n")
    done = last_result(chat, model, write, call("commit", message="Begin"), yolo=False)
    assert "no socket" in done.text and git("ls-tree", "--name-only", "HEAD") == "new.txt\n"
    assert git("status", "--short") == "A  calc.py\nA  check.py\nA  long.txt\n"


def test_commit_is_offered_only_in_a_repository(chat, model, shared, tmp_path):
    model.script("Yes.", "No.")
    chat.turn("Go")
    Talk(shared[1], tmp_path).turn("Go")
    assert [b"git: commit" in body for body in model.bodies] == [True, False]


def test_settings_change_only_with_consent_and_from_the_allow_list(chat, model, settings, shared):
    settings('[shell]\nprelude = "export T=unseen"')
    closed = ("sandbox.enabled", "permissions.deny", "shell.prelude", "limits.daily_usd", "model")
    last_result(chat, model, *(call("change_setting", key=k, value="") for k in closed), yolo=False)
    assert all("Only the user" in each.text for each in chat.events("tool_result"))
    lower = call("change_setting", key="Compaction.Threshold", value=0.5)
    assert last_result(chat, model, lower).summary == "refused"

    model.script(
        call("change_setting", key="reasoning", value="lots"), lower, call("settings"), "Ok"
    )
    chat.send("Go")
    question = chat.next("question_asked")
    assert "compaction.threshold = 0.5" in question.text and question.choices == ["allow", "deny"]
    chat.answer(question, "allow")
    chat.next("turn_ended")
    wrong, _, listed = chat.events("tool_result")[-3:]
    assert wrong.failed and "compaction.threshold = 0.5" in listed.text
    assert "unseen" not in listed.text
    assert "threshold = 0.5" in (shared[0].home.root / "config.toml").read_text()
