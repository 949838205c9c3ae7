"""Going from the chat to places, other conversations and other machines, and coming back."""

import re

import pytest

from harness.machine import FARHAND
from harness.model import Gate, call
from harness.terminal import BACKSPACE, DOWN, ENTER, ESC, Terminal, alt, ctrl

CTRL_COMMA, CTRL_PERIOD = "\x1b[27;5;44~", "\x1b[46;5u"


def test_places_and_other_conversations_open_from_the_chat_which_loses_nothing(devbox, model):
    gate = Gate()
    hay = "Some hay.\n" * 60
    model.script(f"{hay}The needle is here.\n{hay}", [call("ls")] * 50, "Far later.")
    old = devbox.json("exec", "An old question")["conversation"]
    devbox.run("exec", "A long job", "--conversation", old)
    model.script(["Before, ", gate, "and after."])
    other = devbox.user_home / "other"
    other.mkdir()

    with Terminal([FARHAND], env=devbox.environment, cwd=devbox.user_home, rows=30) as chat:
        chat.wait_for("Projects")
        chat.type("go")
        chat.wait_for("❯ go")
        chat.type(ENTER)
        chat.wait_for("Before,")
        chat.type("my draft" + CTRL_COMMA)
        chat.wait_for("limits.daily_usd")
        gate.open()
        chat.resize(100, 30)
        chat.type(ESC)
        chat.wait_for(re.compile("Before, and after.\n\n─ done.*❯ my draft", re.DOTALL))
        assert (chat.text.count("Before"), chat.text.count("❯")) == (1, 1)

        # Keys that arrive with the one that opens a place are that place's, and so on the way back.
        chat.press(f"{alt('3')}{ctrl('c')}{alt('4')}", "Tokens by day")
        chat.press(ESC, "❯ my draft")
        chat.press(f"{alt('3')}{ctrl('c')} too", "❯ my draft too")
        chat.press(BACKSPACE * 4, "❯ my draft\n")
        chat.press(f"{CTRL_PERIOD}needle{ENTER}", "/newer reads on")
        assert "Some hay.\nThe needle is here.\nSome hay." in chat.screen
        assert chat.cell_at("needle").reverse
        assert re.search("› An old question\n\n── Found by", chat.text)
        assert "A long job" not in chat.text
        chat.wait_for(re.compile(r"❯ my draft\n.*app.*context"))
        chat.press(f"{ctrl('u')}/newer{ENTER}", "› A long job")
        assert (chat.text.count("Some hay."), chat.text.count("Far later.")) == (120, 0)
        chat.press(f"!true{ENTER}", re.compile("The end of the conv.*Far later.*!true", re.DOTALL))

        chat.type(f"{ctrl('u')}/workspace nowhere{ENTER}lost words{ENTER}")
        chat.wait_for(re.compile(r"is\s+not\s+a\s+directory.*lost words", re.DOTALL))
        devbox.run("conversations", "delete", old, "--yes")
        chat.wait_for(re.compile("(deleted|no conversation).*new conversation", re.DOTALL))
        chat.type(f"{ctrl('u')}/workspace ../other{ENTER}")
        chat.wait_for("· ~/other ·")
        chat.type("  ")
        chat.wait_for("Machines")
        chat.process.terminate()
        assert chat.wait_for_exit() == 0
        assert not chat.on_alternate_screen
        assert len(model.bodies) == 4


@pytest.mark.parametrize("road", ["ssh"], indirect=True)
def test_home_leads_to_another_machine_and_back_if_that_cannot_be_reached(road, model):
    model.script("Far reply.")
    road.run("exec", "Far work")
    road.laptop.repository("near")
    road.laptop.connect(model)
    with Terminal.chat(road.laptop, "--yolo") as chat:
        chat.type(f"near draft{alt('1')}")
        chat.wait_for("Far work")
        road.proxy.cut()
        chat.wait_for("offline")
        chat.type(DOWN * 2 + ENTER)
        chat.wait_until(lambda: chat.text.count("Farhand · new conversation") == 2)
        chat.wait_for(re.compile("❯ near draft\n.*YOLO"))

        road.proxy.mend()
        chat.type(alt("1"))
        chat.wait_for("Far work")
        chat.type(DOWN * 3 + ENTER)
        chat.wait_for(re.compile(r"Far reply.*❯\n +devbox \d+ ms", re.DOTALL))
        assert "YOLO" not in chat.screen

    log = road.devbox.user_home.parent / "sshd/sshd.log"
    logins = log.read_text().count("Accepted publickey")
    with Terminal([FARHAND, "resume", *road.words], env=road.laptop.environment) as chat:
        chat.wait_for("▸ Far work")
        chat.press(ENTER, re.compile(r"Far reply.*❯\n +devbox \d+ ms", re.DOTALL))
        assert log.read_text().count("Accepted publickey") == logins + 1
        road.proxy.cut()
        chat.wait_for("devbox reconnecting")
