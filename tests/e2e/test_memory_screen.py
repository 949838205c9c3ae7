"""Notes, standing orders and the checklist, as a person meets them from a paired device."""

import re

import pytest

from farhand_proto.memory_pb2 import AddNoteRequest, AddOrderRequest, OrdersRequest
from harness.model import Gate, call
from harness.talk import Talk
from harness.terminal import DOWN, ENTER, ESC, Terminal, ctrl

CTRL_ENTER = "\x1b[27;5;13~"


@pytest.mark.parametrize("road", ["relay"], indirect=True)
def test_a_day_of_teaching_and_a_revocation(road, model):
    owner = Talk(road.devbox.link(), road.repository)
    owner.call("orders.Add", AddOrderRequest(text="Never push"))
    assert road.json("memory", "add", "-", stdin="\ufeffUses\r\nRedis\r\n")["text"] == "Uses Redis"

    # So many events follow the checklist that the page which a client attaches to lacks it.
    plan = call("track", items=["[x] Read", "[>] Mend", "Test"])
    model.script([plan, *[call("ls")] * 55], [gate := Gate(), call("remember", text="Mend first")])
    owner.send("Plan")
    gate.wait()
    with Terminal.chat(road.laptop, *road.words) as screen:
        screen.wait_for("Checklist · 1 of 3 done · next: Mend")
        screen.wait_for("▌ In this project: Never push")
        proposal = call("stand", text="Test first", scope="conversation")
        model.script(call("track", items=["[x] Read", "[x] Mend", "[>] Test"]), proposal, "Done.")
        gate.open()
        screen.wait_for("✎ Remembered for this project, as note 2: Mend first · /forget 2")
        screen.wait_for("▸ allow once")
        screen.press(ENTER, "▌ Standing order in this conversation · from laptop")
        screen.wait_for("Checklist · 2 of 3 done\n  ✓ Read\n  ✓ Mend\n  ▸ Test\n\n─ done")

        screen.press(f"everywhere: Be brief{CTRL_ENTER}", "❯ /standing everywhere: Be brief")
        screen.press(ENTER, "3 orders")
        screen.press(CTRL_ENTER, "▸ Never push")
        screen.press(ENTER, "Remove this order")
        screen.press(DOWN + ENTER, "no longer stands: Never push")
        screen.press(f"/remember password=hunter22{ENTER}", "seems to hold a key")
        screen.wait_for("❯ /remember password=hunter22")
        screen.press(f"{ctrl('u')}/forget mend{ENTER}", "Forget note 2")
        screen.press(ENTER, "Forgot note 2")

        screen.press(f"/memory{ENTER}", re.compile("▸ Uses Redis +project +you"))
        owner.call("memory.Add", AddNoteRequest(text="From elsewhere"))
        screen.wait_for("From elsewhere")
        screen.type("redi")
        screen.wait_until_gone("From elsewhere")
        screen.press(f"{ENTER} 7{ENTER}", "▸ Uses Redis 7")
        screen.wait_for("Saved note 1")
        screen.press(ESC, "2 orders")
        screen.press(f"/forget 7{ENTER}", "Forget note 1")

    exported = road.devbox.run("conversations", "show", owner.id).stdout
    assert "[checklist: 2 of 3 done]\n    [x] Read" in exported and "Uses Redis" in exported
    model.script(call("remember", text="Likes \x1b]0;x\x07tea", scope="person"), "Saved.")
    assert "about you, as note 5: Likes ]0;xtea" in road.devbox.run("exec", "Go").stderr
    assert road.json("standing", "add", "Mine")["device"] == "laptop"
    owner.call("orders.Add", AddOrderRequest(text="Mine"))
    assert road.devbox.json("devices", "revoke", "laptop")["orders"] == ["Test first", "Be brief"]
    assert [order.text for order in owner.call("orders.List", OrdersRequest()).orders] == ["Mine"]
