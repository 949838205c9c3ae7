"""The real claude and codex under the review gate, and as its two reviewers."""

import re

from farhand_proto.events_pb2 import STOP_DONE
from harness.agents import run, tools_in
from harness.model import call
from harness.programs import need
from harness.repos import write
from harness.work import Work


def test_claude_commits_what_both_approved_after_the_repositorys_formatter(machine, model, chat):
    need("bwrap")
    work = Work(machine, chat.link, folder := machine.cwd)
    (machine.home.root / "config.toml").write_text("review.gate = true")
    formatter = "#!/bin/sh\nsed -i 's/a+b/a + b/' calc.py && git add calc.py"
    write(folder, {".git/hooks/pre-commit": formatter, "ship": "git commit -qnam Sly"})
    (folder / ".git/hooks/pre-commit").chmod(0o755)
    commit, reviewers = call("commit", message="Mend"), []
    script = [call("Edit", file_path="calc.py", old_string="a - b", new_string="a+b")]
    script += [run("claude", "sh ship"), commit, None, commit, "Done."]

    def reply(request):
        if "verdict" in tools_in(request):
            reviewers.append("codex" if "input" in request else "claude")
            return call("verdict", decision="approve")
        if step := script.pop(0):
            return step
        [tree] = re.findall(r"approve the tree (\w+)", str(request["messages"][-1]))
        return call("review", about="Mend add()", tree=tree)

    model.script(*[reply] * 8)
    assert chat.turn("Mend it, and commit", model="claude").stop == STOP_DONE
    results = chat.events("tool_result")
    assert [each.failed for each in results] == [False, True, True, False, False], results
    assert sorted(reviewers) == ["claude", "codex"]
    assert work.git("log", "--format=%s").split() == ["Mend", "Begin"]
    assert "a + b" in work.git("show", "HEAD:calc.py")
    work.commit(notes="The user's own commit needs no review.")
