"""The permission card in a real terminal."""

import re

from harness.model import Gate, call
from harness.terminal import ENTER, RIGHT, TAB, Terminal

READY = "▸ allow once"


def test_typing_and_pasting_never_answer_and_a_draft_outlasts_the_answer(devbox, model):
    gate = Gate()
    model.script([gate, call("bash", command="touch made")], "Finished.")
    with Terminal.chat(devbox) as chat:
        chat.type(f"go{ENTER}")
        gate.wait()
        chat.type("y")
        chat.wait_for("❯ y")
        gate.open()
        chat.wait_for("Run this command?")
        chat.type(ENTER * 3)
        chat.wait_for("› y\n")
        chat.wait_for(READY)
        chat.paste("yes\n")
        chat.type(ENTER)
        chat.wait_for("› yes\n")
        chat.wait_for(READY)
        chat.type(f"unmarked paste{TAB}{ENTER}y{ENTER}")
        chat.wait_for("› unmarked paste\n\n› y\n")
        assert len(devbox.json("inbox")) == 1

        chat.paste("my draft")
        chat.wait_for("❯ my draft")
        assert "enter sends your message" in chat.screen
        chat.type(TAB)
        chat.wait_for(READY)
        chat.type(ENTER)
        chat.wait_for("─ done")
        assert "Allowed once by" in chat.text
        assert "❯ my draft" in chat.screen
        assert (devbox.cwd / "made").exists()


def test_a_card_hides_nothing_and_offers_only_its_choices(devbox, model):
    command = "\n".join(f"$step{n:02}" for n in range(60)) + f"\n: {'x' * 150}\x1b[2K; last"
    model.script(
        call("bash", command=command),
        call("write", path=".git/x", content=""),
        call("write", path="../outside", content="new\n"),
        "Well.",
    )
    with Terminal.chat(devbox) as chat:
        chat.type(f"go{ENTER}")
        chat.wait_for(READY)
        rows = "\n".join(row[4:] for row in chat.text.split("\n") if row.startswith("┃"))
        assert command.replace("\x1b", "\\x1b").replace("\n", "") in rows.replace("\n", "")
        assert "scroll up" in chat.screen
        chat.type(f"n{ENTER}")
        chat.wait_for(re.compile(f"Denied by.*git's own files.*{READY}", re.DOTALL))
        assert "allow once (y)     deny (n)" in chat.screen
        chat.type(f"no{ENTER}")
        chat.wait_for(re.compile(f"Denied by.*outside.*{READY}", re.DOTALL))
        assert chat.cell_at("+new").fg == "green"
        assert f"write {devbox.user_home}" in re.sub(r"\n┃ ↪ ", "", chat.screen)
        chat.type(RIGHT + ENTER)
        chat.wait_for("Always allowed by")
        chat.wait_for("─ done")


def test_a_card_follows_a_resize_and_stays_open_when_the_client_is_ended(devbox, model):
    model.script(["Before.", call("bash", command=f"touch {'x' * 90} end")])
    with Terminal.chat(devbox, columns=200) as chat:
        chat.type(f"go{ENTER}")
        chat.wait_for(READY)
        chat.resize(60, 20)
        chat.wait_for(re.compile("↪ x+ end"))
        assert [chat.text.count(once) for once in ("Before.", "Run this command?", "❯")] == [1] * 3
        chat.resize(36, 8)
        chat.wait_until(lambda: re.search(f"┃ Run this.*{READY}.*deny", chat.screen, re.DOTALL))
        chat.resize(36, 5)
        chat.wait_for("A question needs more room.")
        chat.press(f"{ENTER}still here", "❯ still here")
        chat.process.terminate()
        assert chat.wait_for_exit() == 0
        assert "❯" not in chat.text
        assert chat.output.rfind(b"\x1b[?25h") > chat.output.rfind(b"\x1b[?25l")
    assert len(devbox.json("inbox")) == 1
