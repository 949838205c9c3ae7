"""A person who has a subscription and no key, at the screen and from another machine."""

import json

from harness import agents
from harness.machine import FARHAND, Machine
from harness.sshd import running_sshd
from harness.terminal import ENTER, Terminal


def test_a_subscription_is_enough_over_ssh(machine, model, tmp_path):
    agents.install(machine, model, ["claude"])
    folder = machine.repository("it's an app!")
    trusted = {str(folder): {"hasTrustDialogAccepted": True}}
    settled = {"hasCompletedOnboarding": True, "projects": trusted}
    (machine.user_home / ".claude.json").write_text(json.dumps(settled))
    model.reply_headers = agents.usage_headers(64)
    model.script("Hello from the subscription.", "Went on.")
    with (
        running_sshd(tmp_path / "sshd", machine.environment) as sshd,
        Machine(tmp_path / "laptop", FARHAND_SSH=sshd.command(sshd.port)) as laptop,
    ):
        there = "--host", f"devbox:{folder.name}"
        with Terminal.chat(laptop, *there, columns=120) as screen:
            screen.wait_for("claude/sonnet")
            screen.press(f"Hi{ENTER}", "claude 64% of 5h")
            screen.wait_for("─ done")
            screen.press(f"More{ENTER}", "so it is paused until")
            screen.press(f"/usage{ENTER}", "64% of 5h used, resets")
            screen.wait_for("codex is not on the PATH")
            screen.press(f"/continue{ENTER}", "Went on.")
            screen.wait_until(lambda: screen.text.count("─ done") == 2)

        assert "64% of its 5h window" in laptop.run("doctor", *there, code=None).stdout
        assert [m["id"] for m in laptop.json("models", *there) if m["default"]] == ["claude/sonnet"]
        assert len(model.requests) == 2
        assert "needs a terminal" in laptop.run("team", "attach", "main", *there, code=1).stderr
        attach = [FARHAND, "team", "attach", "main", *there]
        with Terminal(attach, env=laptop.environment, cwd=laptop.cwd) as screen:
            screen.wait_for("Hello from the subscription.")
