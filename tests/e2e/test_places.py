"""Conversations, the inbox, spend and settings, in a real terminal."""

import contextlib
import re
import sqlite3

from harness.machine import FARHAND
from harness.model import Tokens, call
from harness.talk import Talk
from harness.terminal import DOWN, ENTER, ESC, LEFT, TAB, Terminal, alt, ctrl

END = "\x1b[F"


def add_old_conversations(machine, number):
    rows = [(f"old{n:09}", f"Old talk {n}", n, n == 1) for n in range(1, number + 1)]
    with contextlib.closing(sqlite3.connect(machine.home.state / "store.db")) as store, store:
        store.executemany(
            "INSERT INTO conversations (id, title, project, workspace, model, reasoning, state, "
            "created, updated, pinned, archived) "
            "VALUES (?, ?, '/old', '/old', '', '', 1, 1, ?, ?, 0)",
            rows,
        )


def test_conversations_are_live_searched_and_kept_in_order(devbox, model):
    model.script("The quota is the cause.", "Hi.", "Fine.")
    Talk(devbox.link(), devbox.cwd).turn("Why is it slow?")
    Talk(devbox.link(), devbox.cwd).turn("Hello\x1b]0;hijacked\x07")
    add_old_conversations(devbox, 10_000)
    with Terminal([FARHAND, "resume"], env=devbox.environment, cwd=devbox.cwd) as screen:
        screen.wait_for(re.compile(r"Pinned\n ▸ Old talk 1 .*Recent\n   Hello ", re.DOTALL))
        assert screen.on_alternate_screen
        screen.wait_until(lambda: screen.type(END) or "▸ Old talk 2 " in screen.screen)

        screen.press("\x1b[H", "▸ Old talk 1 ")
        Talk(devbox.link(), devbox.cwd).turn("From elsewhere")
        screen.wait_for("Recent\n   From elsewhere")
        screen.press(DOWN + ctrl("r"), "Its new title")
        screen.press(ctrl("u") + ENTER, "A title has 1 to 200 characters")
        screen.press(f"改名{ENTER}", "▸ 改名")
        screen.wait_until_gone("Its new title")
        screen.press(ctrl("x"), 'Archived "改名"')
        screen.press(TAB, re.compile("▸ 改名 +archived"))
        screen.press(ctrl("x"), "Nothing is archived")
        screen.wait_for('Restored "改名"')
        screen.press(TAB + "hello", "▸ Hello")
        screen.press(ctrl("p"), "unpin")
        screen.wait_until_gone("Saving")

        # Neither Enter nor a paste is a yes.
        screen.press(ctrl("d"), 'Delete "Hello"?')
        screen.paste("y")
        screen.press(f"{ENTER}yyn", "ctrl+d delete")
        assert len(devbox.json("conversations", "--pinned")) == 2
        screen.press(ctrl("d"), 'Delete "Hello"?')
        screen.press("y", "Nothing has those words")

        # Enter is pressed before the hits are there.
        screen.press(f"{ctrl('u')}QUOT{ENTER}", "Found by the search")
        assert not screen.on_alternate_screen
        assert "The quota is the cause." in screen.text.partition("Found by the search")[2]
        assert b"hijacked" not in screen.output


def test_questions_are_read_and_answered_and_spend_and_settings_follow(devbox, model):
    def asked(text, *replies):
        model.script(*replies)
        talk = Talk(devbox.link(), devbox.cwd)
        talk.send(text)
        return talk, talk.next("question_asked")

    model.offer(price=(2, 10))
    model.offer("own")
    with Terminal.chat(devbox) as screen:
        screen.press(alt("3"), "Nothing waits for you")
        lines = "".join(f"line {n}\n" for n in range(50))
        talk, _ = asked("Write it", call("write", path="../out", content=f"{lines}\x1b[2Kend\n"))
        screen.wait_for("▸ Write outside the workspace?")
        screen.press(ENTER * 3, "more lines")
        screen.press(END, "+\\x1b[2Kend")
        screen.press("4", "❯ what to do instead")
        screen.press("keep it inside", "❯ keep it inside")
        model.script(["Very well.", Tokens(1_000_000, 0)])
        screen.press(ENTER, 'answered "deny"')
        talk.next("turn_ended")
        assert "keep it inside" in model.messages("tool")[-1]
        assert not (devbox.user_home / "out").exists()

        talk, _ = asked("Choose", call("ask", question="Which store?", choices=["A", "B"]), "So.")
        screen.wait_for("▸ Which store?")
        screen.press(ENTER, "3 answer in your own words")
        screen.press("2", "▸ 2 B")
        screen.press(ENTER, 'answered "B"')
        talk.next("turn_ended")

        project = devbox.cwd / ".farhand" / "config.toml"
        project.parent.mkdir()
        project.write_text('[shell]\nprelude = "export FROM=repository"\n')
        talk, question = asked("Run it", call("bash", command="true"), "Then not.")
        screen.wait_for("trust · app · Run it")
        screen.press(ENTER, "export FROM=repository\n")
        talk.answer(question, "deny")
        screen.wait_for('answered "deny"')
        talk.interrupt()

        screen.press(alt("4"), re.compile(r"today +█{40,} \$2\.00"))
        model.otherwise = "Free."
        talk.turn("Again", model="scripted/own", yolo=True)
        screen.wait_for(re.compile(r"\$2\.00 \+ unknown.*scripted/own +unknown", re.DOTALL))

        screen.press(alt("6"), "▸ model")
        screen.press(f"daily_usd{ENTER}", "❯ 500")
        screen.press(f"x{ENTER}", "should be a valid number")
        screen.press(f"{ctrl('u')}25{ENTER}", "limits.daily_usd is 25")
        screen.wait_for(re.compile("limits.daily_usd +25 +machine"))
        screen.press(TAB, re.compile("for this project.*Nothing has those words", re.DOTALL))
        screen.press(f"{ctrl('u')}prelude", re.compile('▸ shell.prelude +"export FROM.* +project'))
        screen.press(ctrl("r"), "Reset shell.prelude?")
        screen.press("y", re.compile('shell.prelude +"" +default'))
        assert "prelude" not in project.read_text()

        screen.wait_until_gone("Reset shell")
        screen.resize(200, 12)
        screen.press(alt("2"), "type to search")
        screen.press(LEFT, "▸ New conversation")
        screen.press(ESC, "· /help")
        assert not screen.on_alternate_screen
