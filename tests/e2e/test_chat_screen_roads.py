"""The chat over each road, with cut links, files and other devices."""

import re
import shlex

import pytest

from harness.machine import Machine
from harness.model import Gate, call
from harness.roads import REMOTE, pair
from harness.terminal import ENTER, Terminal, ctrl

READY = "▸ allow once"

through_the_relay = pytest.mark.parametrize("road", ["relay"], indirect=True)


def test_the_agent_fixes_a_test(road, model):
    model.script(
        call("read", path="calc.py"),
        call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
        call("bash", command="python check.py"),
        "It is fixed.",
    )
    with Terminal.chat(road.laptop, *road.words) as chat:
        chat.type(f"fix it{ENTER}")
        chat.wait_for(READY)
        assert "✓ read calc.py · 2 lines\n✓ edit calc.py · +1 -1" in chat.text
        assert chat.cell_at("-    return a - b").fg == "red"
        chat.type(ENTER)
        chat.wait_for("✓ bash python check.py · exit 0\n\nIt is fixed.\n\n─ done")
        assert re.search(r"app \(\w+\) · (scripted/)?one", chat.screen)
        assert bool(re.search(r" \d+ ms · ", chat.screen)) == (road.name != "local")


@pytest.mark.parametrize("road", REMOTE, indirect=True)
def test_a_cut_link_loses_and_repeats_nothing(road, model):
    gate = Gate()
    model.script(["before the cut, ", gate, "after the cut"], "Noted.", "Noted again.")
    with Terminal.chat(road.laptop, *road.words) as chat:
        chat.type(f"go{ENTER}")
        chat.wait_for("before the cut,")
        road.proxy.cut()
        chat.wait_for("reconnecting")
        gate.open()
        chat.type(f"while offline{ENTER}")
        chat.wait_for("› while offline · pending")
        road.proxy.mend()
        chat.wait_for("Noted.\n\n─ done")
        assert chat.text.count("cut") == 2
        assert chat.text.count("while offline") == 1
        assert "reconnecting" not in chat.text

        road.proxy.cut()
        chat.wait_for("reconnecting")
        chat.type(f"left behind{ENTER}{ctrl('d')}")
        assert chat.wait_for_exit() == 0
        assert "Unsent: 1 message" in chat.text
    road.proxy.mend()
    with Terminal.chat(road.laptop, *road.words) as chat:
        chat.wait_for("Noted again.")
    assert model.messages("user") == ["go", "while offline", "left behind"]


@through_the_relay
def test_files_go_only_when_they_are_knowingly_sent_and_come_back(road, model):
    here = road.laptop.cwd
    for name in ("my notes.txt", "secret.txt", "dropped.txt"):
        (here / name).write_text(f"this is {name}")
    model.script("Seen.")
    with Terminal.chat(road.laptop, *road.words, columns=200) as chat:
        chat.type(f"/attach missing.txt{ENTER}")
        chat.wait_for("missing.txt is not a file")
        chat.type(f"{ctrl('u')}/attach 'my notes.txt'{ENTER}")
        chat.wait_for("+ my notes.txt")
        chat.paste(shlex.quote(str(here / "secret.txt")) + " ")
        chat.wait_for("+ secret.txt")
        chat.type(ctrl("x"))
        chat.wait_until_gone("+ secret.txt")
        chat.paste((here / "dropped.txt").as_uri())
        chat.type(ENTER)
        chat.wait_for("Seen.")
        stored = {p.read_text() for p in road.devbox.home.work.rglob("*") if p.is_file()}
        assert stored == {"this is my notes.txt", "this is dropped.txt"}

        chat.type(f"/get ../.profile{ENTER}")
        chat.wait_for("outside")
        chat.type(f"/get calc.py{ENTER}")
        chat.wait_for("Saved")
        assert (here / "calc.py").read_text() == (road.repository / "calc.py").read_text()


@through_the_relay
def test_devices_see_each_other_within_their_roles_until_revoked(road, model, tmp_path):
    model.script(call("bash", command="touch made"), "Made.")
    with (
        Terminal.chat(road.laptop, *road.words, columns=200) as laptop,
        Machine(tmp_path / "phone") as other,
    ):
        laptop.type(f"make it{ENTER}")
        laptop.wait_for(READY)
        pair(road.devbox, other, road.relay_url, "--role", "watch", device="phone")
        laptop.wait_for(re.compile("phone.*paired"))
        with Terminal.chat(other, *road.words, columns=200) as phone:
            phone.wait_for("› laptop: make it")
            laptop.wait_for("with phone")
            phone.wait_for(READY)
            phone.type(ENTER)
            phone.wait_for(re.compile(f"watch.*{READY}", re.DOTALL))
            phone.paste("hello")
            phone.type(ENTER)
            phone.wait_for(re.compile("Not sent: .*watch.*❯ hello", re.DOTALL))

            road.proxy.freeze()
            laptop.type(ENTER)
            laptop.wait_for("Answering")
            road.devbox.run("answer", road.devbox.json("inbox")[0]["id"], "deny")
            road.proxy.mend()
            for screen in (laptop, phone):
                screen.wait_for(re.compile("Denied by .*─ done", re.DOTALL))

            road.devbox.run("devices", "revoke", "laptop")
            assert laptop.wait_for_exit() == 1
            assert re.search(r"─ done[^\n]*\n+[^\n]*revoked[^❯]*$", laptop.text)
            assert "already" not in laptop.text
