"""Steering a turn from the chat: the queue, jobs, waits, questions and rewinds."""

import re

from harness.model import Gate, Status, Think, call
from harness.terminal import DOWN, ENTER, ESC, TAB, Terminal, alt, ctrl

READY = "▸ allow once"


def test_queued_messages_wait_out_a_failure_and_can_be_edited_cancelled_or_sent(devbox, model):
    gate = Gate()

    def fail(request):
        gate.hold()
        return Status(400, "no way")

    model.script(fail, "Second done.", Status(429, "slow down", {"Retry-After": "600"}))
    with Terminal.chat(devbox) as chat:
        chat.press(f"/queue{ENTER}", re.compile("Nothing is queued.*\n❯\n", re.DOTALL))
        # It is typed while a list is being fetched, which turns out to be empty.
        chat.press(f"/permissions{ENTER}not yet", re.compile("no rules yet.*❯ not yet", re.DOTALL))
        chat.type(TAB)
        chat.wait_for("none to queue behind")
        chat.type(ENTER)
        gate.wait()
        for text in ("unwanted", "misspelt", "second"):
            chat.type(text + TAB)
            chat.wait_for(f"› {text} · queued")
        chat.type(alt("q"))
        chat.wait_for("Queued messages")
        chat.type(ctrl("x"))
        chat.wait_until_gone("unwanted")
        gate.open()
        chat.wait_for(re.compile("─ failed.*The queue waits for you", re.DOTALL))
        chat.wait_until(lambda: chat.bells == 1)
        chat.type(ctrl("d"))
        chat.wait_for(re.compile("Queued on .*: 2 messages"))

    with Terminal.chat(devbox) as chat:
        chat.wait_for("› second · queued")
        chat.type(f"/queue{ENTER}{TAB}")
        chat.wait_for("❯ misspelt")
        chat.type(alt("q") + ENTER)
        chat.wait_for("Second done.\n\n─ done")
        assert model.messages("user") == ["not yet", "second"]
        assert "queued" not in chat.screen

        chat.type(ENTER)
        chat.wait_for(re.compile(r"waiting until .*\d\d:\d\d.*, (9|10)m"))
        chat.type(ESC)
        chat.wait_for("─ interrupted")
        assert "waiting until" not in chat.screen
        assert chat.bells == 0


def test_commands_run_expand_go_to_the_background_and_are_summarised(devbox, model):
    (devbox.home.make(devbox.home.client) / "chat.toml").write_text("long_turn_seconds = 0")
    model.script(
        [Think("First line.\nHidden thought."), call("read", path="check.py")],
        call("bash", command="echo $((6 * 7)) so far; sleep 600"),
        "Carried on.",
        "What matters is kept.",
    )
    with Terminal.chat(devbox, "--yolo", rows=50) as chat:
        chat.type("!echo $((5 * 5)) of mine; false")
        chat.wait_for("with no sandbox")
        chat.type(ENTER)
        chat.wait_for("  25 of mine\n─ exit 1")
        chat.type(f"/notify Bell{ENTER}go{ENTER}")
        chat.wait_for("42 so far")
        assert "25 of mine" in str(model.messages(request=0))
        chat.type(ctrl("g"))
        chat.wait_for(re.compile(r"─ done · [\d.]+s · 3 steps · 2 calls.*1 job", re.DOTALL))
        chat.wait_until(lambda: chat.bells and b"]9;Farhand is done: go" not in chat.output)

        assert "all sums hold" not in chat.text
        chat.type(ctrl("o") * 2)
        chat.wait_for(re.compile("▾ bash.*▾ read.*all sums hold", re.DOTALL))
        chat.type(f"/calls{ENTER}")
        chat.choose("Thought")
        chat.wait_for("  First line.\n  Hidden thought.")

        chat.type(f"/compact the numbers{ENTER}")
        chat.wait_for(re.compile("› /compact the numbers.*Summarised the history", re.DOTALL))
        chat.type(ctrl("o"))
        chat.wait_for("What matters is kept.")
        chat.wait_until_gone("esc interrupts")
        chat.type(ctrl("c") * 2)
        chat.wait_for(re.compile("Still running on .*: 1 background job"))


def test_cards_take_words_and_are_not_answered_from_under_a_menu(devbox, model):
    gate = Gate()
    databases = {"question": "Which database?", "choices": ["PostgreSQL", "SQLite"]}
    model.script(
        [gate, call("bash", command="touch made")],
        call("ask", **databases),
        call("ask", **databases),
        call("bash", command="touch made"),
        "Finished.",
        call("bash", command="touch made"),
    )
    with Terminal.chat(devbox, rows=40) as chat:
        chat.type(f"go{ENTER}/keys{ENTER}")
        chat.wait_for("Editing keys")
        gate.open()
        chat.wait_for("· waiting")
        assert b"\x1b]9;Farhand needs you: Run this command? touch made\a" in chat.output
        chat.type(ENTER * 2)
        chat.wait_for(READY)

        chat.type("why not mkdir?")
        chat.wait_for("▸ deny with your words")
        chat.type(ENTER)
        chat.wait_for("▸ 1. PostgreSQL")
        assert "why not mkdir?" in model.messages("tool")[-1]
        assert not (devbox.cwd / "made").exists()
        chat.type(f"2{ENTER}")
        chat.wait_for(re.compile("Answered by .*: SQLite.*▸ 1. PostgreSQL", re.DOTALL))
        chat.type(f"no, files will do{ENTER}")
        chat.wait_for(READY)
        assert "no, files will do" in model.messages("tool")[-1]
        chat.type(f"a{ENTER}")
        chat.wait_for("─ done")
        assert model.messages("user") == ["go"]

        chat.type(f"/permissions{ENTER}")
        chat.choose("run touch")
        chat.choose("Drop it")
        chat.wait_for("Dropped: run touch")

        (devbox.cwd / ".farhand").mkdir()
        (devbox.cwd / ".farhand/config.toml").write_text('[shell]\nprelude = "touch trusted"\n')
        chat.type(f"again{ENTER}")
        chat.wait_for("touch trusted")
        chat.wait_for("tab chooses")
        assert "▸" not in chat.screen.partition("touch trusted")[2]
        chat.type(f"{TAB}{ENTER}")
        chat.wait_for(re.compile(f"Trusted by.*{READY}", re.DOTALL))


def test_a_rewind_shows_its_changes_asks_about_overlaps_and_can_be_undone(devbox, model):
    calc = devbox.cwd / "calc.py"
    edit = call("edit", path="calc.py", old_string="a - b", new_string="a + b")
    model.script("Hello.", call("read", path="calc.py"), edit, "Fixed.", "Afresh.")
    with Terminal.chat(devbox, rows=40) as chat:
        chat.type(f"hello{ENTER}")
        chat.wait_for("Hello.\n\n─ done")
        chat.type(f"fix it{ENTER}")
        chat.wait_for("Fixed.\n\n─ done")
        chat.type(f"/diff{ENTER}")
        chat.wait_for("\ncalc.py +1 -1\n")
        calc.write_text(calc.read_text().replace("a + b", "b + a"))

        chat.type(ESC * 2)
        chat.choose("fix it")
        chat.wait_for("The changes to 1 file would be taken back")
        chat.choose("Show the changes")
        chat.wait_until(lambda: chat.text.count("@@ -1,2") == 3)
        chat.choose("The conversation and")
        chat.wait_for("Somebody else has changed the same lines in:\n┃   calc.py")
        assert "b + a" in calc.read_text()
        chat.choose("Rewind these too")
        chat.wait_for(re.compile("↶ .*❯ fix it", re.DOTALL))
        assert "a - b" in calc.read_text()

        chat.type(f"{ctrl('u')}/rewind{ENTER}")
        chat.choose("Undo")
        chat.wait_for("Only the files")
        chat.type(DOWN * 2 + ENTER)
        chat.wait_until(lambda: chat.text.count("/rewind can") == 2)
        assert "b + a" in calc.read_text()
        chat.type(f"onward{ENTER}")
        chat.wait_for("Afresh.")
        assert "Fixed." not in model.messages()
        assert "Hello." in model.messages()
