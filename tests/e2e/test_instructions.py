"""A project's commands, versions and discussions, on the command line and on the screen."""

import re

from harness.files import lay
from harness.terminal import ENTER, TAB, Terminal, ctrl


def test_prompt_files_versions_and_a_discussion_that_is_anchored(devbox, model):
    lay(devbox.cwd, {
        "AGENTS.md": "House rule.",
        ".claude/commands/git/commit.md": "Commit",
        ".claude/commands/review.md": "---\ndescription: Find \x9bbugs\n---\nBroken",
        ".claude/commands/audit.md": "---\nargument-hint: FILE\n---\nAudit $1 \x1b]0;title\x07",
    })  # fmt: skip
    model.script("Audited.", "A queue.", "Anchored.", "Again.", "Fresh.")
    done = devbox.run("exec", "/audit calc.py")
    assert ".claude/commands/review.md, line 2" in done.stderr
    assert model.messages("user")[0].startswith("Audit calc.py")

    with Terminal.chat(devbox, "--discuss", columns=100) as chat:
        chat.wait_for("This is a discussion")
        chat.press(f"Queue or stack?{ENTER}", "A queue.")
        assert "tools" not in model.requests[-1]
        lay(devbox.cwd, {"AGENTS.md": "New rule."})
        chat.press(f"/workspace .{ENTER}", "The workspace is now")
        chat.wait_for("~/app (")
        chat.press(f"Go{ENTER}", "Anchored.")
        assert model.messages("user")[0] == "Queue or stack?" and model.requests[-1]["tools"]
        chat.press("/aud", "▸ /audit FILE")
        chat.press(f"{TAB}check.py{ENTER}", "Again.")
        assert "/audit check.py" in chat.text and "Audit check.py" not in chat.text
        chat.press(f"/adit{ENTER}", "Did you mean /audit?")
        chat.wait_for("❯ /adit")
        lay(devbox.cwd, {".farhand/commands/fresh.md": "Just written"})
        chat.press(f"{ctrl('u')}/fresh now{ENTER}", "Fresh.")
        assert model.messages("user")[-1] == "Just written\n\nArguments: now"
        chat.press(f"/status{ENTER}", "project version 2")
        chat.press(f"/project{ENTER}", re.compile(r"AGENTS.md +1 line"))
        chat.press(f"/help{ENTER}", "From prompt files and skills")
        chat.press("/comm", "▸ /git:commit")

        chat.press(f"{ctrl('u')}/discuss{ENTER}", "new conversation")
        chat.press(f"/standing Speak French{ENTER}", "1 order")
        chat.press(f"/workspace .{ENTER}", "In this conversation: Speak French")

    turns = devbox.json("why")["turns"]
    assert [(bool(t["project"]), t["project_version"]) for t in turns[:2]] == [(0, 1), (1, 2)]
    assert "changed AGENTS.md" in devbox.run("project", "history").stdout
    assert "House rule." in devbox.run("project", "show", "1").stdout
