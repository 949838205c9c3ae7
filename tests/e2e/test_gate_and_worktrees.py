"""A chat in a worktree, and the review gate, through the installed command."""

import re
from pathlib import Path

from farhand_client.cli.outcome import EXIT_CODES
from farhand_proto.work_pb2 import Task
from harness.cast import tools_of
from harness.model import call, messages_of
from harness.repos import write
from harness.terminal import Terminal
from harness.work import Work, mending


def project(machine, model, settings):
    folder = machine.repository()
    write(folder, {".farhand/config.toml": settings, ".git/info/exclude": ".farhand\n.env"})
    machine.connect(model, sandbox=True)
    return Work(machine, machine.link(), folder)


def test_a_chat_works_apart_and_its_changes_come_back(machine, model):
    work = project(machine, model, '[project]\ninclude = [".env"]')
    with open(machine.home.root / "config.toml", "a") as file:
        file.write('\n[project]\nsetup = ["cp .env made", "cp made too"]\n')
    folder = work.folder
    write(folder, {".env": "included"})
    model.script(
        call("write", path=str(folder / "escaped"), content="x"),
        call("bash", command=f"cat too {folder}/calc.py; touch {folder}/escaped"),
        *mending(),
    )
    ran = machine.run("exec", "--worktree", "Mend it.", cwd=folder)
    path, name = re.search(r"Working in (\S+)\. .* apply (\w+)", ran.stderr).groups()
    refusal, command, _ = model.messages("tool")
    assert path in refusal
    assert "includeddef add" in command
    assert work.git("status", "--porcelain") == ""
    with Terminal.chat(machine, "--conversation", name) as chat:
        chat.wait_for("worktree of app")
        chat.press("/apply\r", "The changes to 1 file")
    assert work.git("status", "--porcelain") == " M calc.py"
    assert machine.json("apply", name)["changed"] == 0
    write(Path(path), {"last": "unapplied"})
    machine.run("conversations", "delete", name, "--yes")
    assert not Path(path).exists()
    assert work.git("show", f"refs/farhand/chat-{name}/work:last") == "unapplied"
    assert "farhand" not in work.git("branch")

    model.script(call("write", path="own", content="x"), call("commit", message="Own"), "Done.")
    machine.run("exec", "--worktree", "--yolo", "Commit one file.", cwd=folder)
    assert work.git("show", "--name-only", "--format=", ":/^Own") == "own"

    write(folder, {".farhand/config.toml": '[project]\nsetup = ["touch untrusted"]'})
    asked = machine.run("exec", "--worktree", "Hello.", cwd=folder, code=EXIT_CODES["question"])
    assert "touch untrusted" in asked.stderr


def test_an_agent_commits_only_what_both_reviewers_approved(machine, model):
    work = project(machine, model, "[review]\ngate = true")
    commit = call("bash", command="git commit -qam Mend")
    script = [mending()[0], commit, call("bash", command="git stash")]
    script += [call("review", about="Mend add()"), commit, "Done."]
    decisions, heard = [], []

    def reply(request):
        if "verdict" in tools_of(request):
            decision = decisions.pop() if decisions else "approve"
            return call("verdict", decision=decision, findings=f"I {decision}.")
        heard[:] = (text for role, text in messages_of(request) if role == "tool")
        return script.pop(0)

    model.otherwise = reply
    machine.run("exec", "Mend it.", cwd=work.folder)
    assert "must first approve" in heard[1]
    assert "refuses stashing" in heard[2]
    assert "Both reviewers approve" in heard[3]
    assert (work.git("log", "-1", "--format=%s"), work.git("status", "-s")) == ("Mend", "")

    script += [call("write", path="new", content="x"), "Done."]
    detail = work.run()
    assert [verdict.seat for verdict in detail.result.verdicts] == ["gate-1", "gate-2"]
    assert work.approve(detail.task.key).state == Task.STATE_DONE

    write(work.folder, {"new": "doubtful"})
    decisions.append("revise")
    with Terminal.chat(machine) as chat:
        chat.press("/review\r", "It is not approved.")
        assert "I revise." in chat.text
    for _ in range(2):
        decisions.append("revise")
        assert machine.run("review", cwd=work.folder, code=2).stdout.count("I revise.") == 1
    assert "--more" in machine.run("review", cwd=work.folder, code=1).stderr
    assert "Both reviewers" in machine.run("review", "--more", cwd=work.folder).stderr


def test_a_delivery_is_reviewed_for_the_branch_as_it_is_then(machine, model):
    work, judged = project(machine, model, ""), []

    def reply(request):
        if "verdict" in tools_of(request):
            judged.append(request)
            return call("verdict", decision="approve")
        is_new = messages_of(request)[-1][0] == "user"
        return call("write", path=f"new-{len(model.bodies)}", content="x") if is_new else "Done."

    model.otherwise = reply
    early = work.run().task.key
    write(work.folder, {".farhand/config.toml": "review.gate = true"})
    gated = work.run().task.key
    work.commit(notes="The branch moves.")
    assert work.approve(gated).state == Task.STATE_DONE and len(judged) == 4

    def review_what_is_held():
        held = work.approve(early)
        assert held.status == Task.STATUS_HELD, held
        machine.run(*re.search(r'"farhand (.+?)"', held.activity)[1].split())

    review_what_is_held()
    work.commit(notes="It moves again, so that approval opens nothing.")
    review_what_is_held()
    assert work.approve(early).state == Task.STATE_DONE and len(judged) == 8
