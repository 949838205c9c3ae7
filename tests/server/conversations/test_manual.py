"""The manual, on the command line, in the chat and in the agent's hands."""

from farhand_proto.manual.pages import installed
from farhand_proto.upkeep_pb2 import ManualRequest
from harness.model import call
from harness.terminal import ENTER, Terminal


def test_the_command_needs_no_engine(machine):
    assert {"page": "programs", "title": "Saved programs"} in machine.json("manual")
    assert machine.run("manual", "SSH").stdout == dict(installed())["ssh"]
    best, _, _ = machine.json("manual", "how", "do I", "uninstall it?")
    assert (best["page"], best["anchor"]) == ("install", "uninstalling")
    assert "has nothing on" in machine.run("manual", "zzyzx", code=1).stderr
    assert not machine.home.is_listening()


def test_the_agent_is_given_sections_by_the_slash_command_and_the_tool(shared, chat, model):
    model.script(call("load_capability", name="manual"), call("manual", query="programs#schemas"))
    model.script("Use a deny rule.")
    with Terminal.chat(shared[0], columns=100) as screen:
        screen.press(f"/manual rewind{ENTER}", "Where snapshots are kept")
        assert "##" not in screen.text and not model.bodies
        screen.press(f"/manual how do I forbid git push?{ENTER}", "Use a deny rule.")
        assert "/manual how do I forbid" in screen.text and "permissions.deny" not in screen.text
    assert 'deny = ["run git push"' in model.messages("user")[0]
    assert "Nothing is ever fetched" in model.messages("tool")[1]
    offered = [{tool["function"]["name"] for tool in each["tools"]} for each in model.requests]
    assert "manual" in offered[1] - offered[0]
    assert dict(chat.call("upkeep.Manual", ManualRequest()).pages) == dict(installed())
