"""Writing a message in the chat, and the commands around it."""

import base64
import re
import stat

from harness.machine import FARHAND
from harness.model import Tokens
from harness.terminal import BACKSPACE, DOWN, ENTER, ESC, TAB, Terminal, alt, ctrl
from harness.waiting import until

LOG = "".join(f"log line {n} [paste 1: 40 lines]\n" for n in range(40))


def test_a_draft_outlasts_its_chat_with_its_pastes_and_mentions(devbox, model):
    (devbox.cwd / "my notes").mkdir()
    (devbox.cwd / "my notes" / "plan.md").write_text("plan")
    drafts = devbox.home.client / "drafts"
    model.script("Read.")
    with Terminal([FARHAND], env=devbox.environment, cwd=devbox.cwd) as chat:
        chat.wait_for("❯")
        chat.type(f"thrown away{ctrl('c')}你好 ")
        chat.paste(LOG)
        chat.paste("unwanted\n" * 20)
        chat.wait_for("❯ 你好 [paste 1: 40 lines][paste 2: 20 lines]")
        chat.type(f"{BACKSPACE} see @clc{TAB}")
        chat.wait_for("lines] see @calc.py")
        chat.type("@pln")
        chat.wait_for("▸ my notes/plan.md")
        chat.type(ENTER)
        until(lambda: any("plan.md" in f.read_text() for f in drafts.glob("*.draft")))
        with Terminal.chat(devbox) as other:
            other.type("a second window")
            other.wait_for("❯ a second window")
            other.hang_up()
            other.wait_for_exit()
    assert {stat.S_IMODE(file.stat().st_mode) for file in drafts.iterdir()} == {0o600}

    with Terminal.chat(devbox) as chat:
        chat.wait_for("❯ a second window")
        chat.type(ctrl("c") * 2)
        assert chat.wait_for_exit() == 0

    with Terminal.chat(devbox) as chat:
        chat.wait_for("❯ a second window")
        chat.type(f"{ctrl('u')}/drafts{ENTER}")
        chat.wait_for(re.compile("a second window.*你好.*thrown away", re.DOTALL))
        chat.choose("log line")
        chat.wait_for("❯ 你好 [paste 1: 40 lines] see")
        chat.type(ENTER)
        chat.wait_for("Read.")
        assert model.messages("user") == [f'你好 {LOG} see @calc.py @"my notes/plan.md" ']
        assert "… 29 more lines" in chat.text
        until(lambda: not list(drafts.glob("*.draft")), "the sent draft to go")


def test_a_draft_is_improved_edited_and_found_again_with_either_keys(devbox, model):
    editor = devbox.user_home / "my editor"
    editor.write_text('#!/bin/sh\ngrep -q give.up "$2" && exit 3\nprintf "%s\\r\\n" "$1" >> "$2"\n')
    editor.chmod(0o755)
    model.script("!A clearer one.", "Noted.")
    with Terminal.chat(devbox, env={"EDITOR": f"'{editor}' edited"}) as chat:
        chat.type("?")
        chat.wait_for("Queue for after the turn")
        chat.type("/improve muddled words\x1b[27;5;59~" + ENTER)
        chat.choose("Take it")
        chat.wait_for("❯  !A clearer one.")
        chat.type(ctrl("_"))
        chat.wait_for("❯ muddled words")
        assert devbox.json("conversations") == []

        chat.type(" " + alt("e"))
        chat.wait_for("❯ muddled words edited")
        chat.type(ENTER)
        chat.wait_for("Noted.\n\n─ done")
        assert model.messages("user") == ["muddled words edited"]
        chat.type("give up" + ctrl("x") + ctrl("e"))
        chat.wait_for(re.compile("exit\\s+code\\s+3.*❯ give up", re.DOTALL))

        chat.type(f"{ctrl('u')}/keys vi{ENTER}{ctrl('r')}")
        chat.choose("words edited")
        chat.wait_for("❯ muddled words edited")
        chat.type(ESC)
        chat.wait_for("NORMAL")
        chat.type("0dw")
        chat.wait_for("❯ words edited")
    assert (devbox.home.client / "chat.toml").read_text() == 'keys = "vi"\n'


def test_the_model_the_caps_and_the_reports_cover_the_whole_chat(devbox, model):
    model.offer("one", window=1000, price=(1000, 0))
    model.offer("two", window=2000, price=(1000, 0))
    devbox.run("models", "--refresh")
    code = "Run:\n```sh\nmake\n```\nor\n```py\nmake()\n```"
    model.script([code, Tokens(400, 100, 300)], ["Second.", Tokens(400, 0)], "Third.")
    options = ["--reasoning", "low", "--max-cost", "0.7", "--max-hours", "2", "--no-compact"]
    with Terminal.chat(devbox, *options, "--debug", columns=120, rows=40) as chat:
        chat.type(f"one{ENTER}")
        chat.wait_for(
            re.compile(r"app \(\w+\) · scripted/one low · 50% context · \$0.40 · 75% cached")
        )
        chat.wait_for("─ done")
        events = devbox.json("conversations", "show", devbox.json("conversations")[0]["id"])
        turn = next(event["turn_started"] for event in events["events"] if "turn_started" in event)
        assert (turn["no_compact"], turn["debug"], turn["max_cost"]) == (True, True, 0.7)
        assert int(turn["deadline"]) - int(turn["since"]) == 2 * 3600 * 1000

        chat.type(f"/copy code{ENTER}")
        chat.choose("make()")
        chat.wait_until(lambda: b"\x1b]52;c;" + base64.b64encode(b"make()") + b"\a" in chat.output)
        chat.type(f"/export calc.py{ENTER}")
        chat.wait_for("calc-2.py")
        assert code in (devbox.cwd / "calc-2.py").read_text()

        chat.type(f"/model scripted/none{ENTER}")
        chat.wait_for(re.compile("none.*❯\n.*scripted/one low", re.DOTALL))
        chat.type(f"/mo{ENTER}")
        chat.choose("scripted/two")
        chat.wait_for("How hard")
        chat.type(DOWN * 2 + ENTER)
        chat.wait_for("scripted/two high · 25% context")
        chat.type(f"/new{ENTER}two{ENTER}")
        chat.wait_for("Second.\n\n─ done")
        assert [model.requests[-1][key] for key in ("model", "reasoning_effort")] == ["two", "high"]

        chat.type(f"three{ENTER}")
        chat.wait_for("─ reached a cap on cost")
        chat.type(f"/budget daily $9{ENTER}")
        chat.wait_for(re.compile(r"This chat +\$0.80 of \$0.70\n +Today +\$0.80 of \$9.00"))
        chat.type(f"/budget off{ENTER}/cost{ENTER}/status{ENTER}")
        chat.wait_for(re.compile(r"Sent +400 tokens"))
        chat.wait_for(re.compile(r"Context +400 of 2,000 tokens"))
        chat.type(f"four{ENTER}")
        chat.wait_for("Third.")
