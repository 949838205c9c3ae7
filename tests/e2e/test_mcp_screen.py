"""MCP servers from the command line and the chat, and through the engine's death."""

import json
import sys

from farhand_client.questions import open_questions
from harness.machine import is_alive
from harness.mcp_server import entry
from harness.model import call
from harness.talk import Talk
from harness.terminal import ENTER, Terminal
from harness.waiting import until


def test_servers_are_imported_trusted_and_used_and_end_with_the_engine(devbox, model):
    folder = devbox.cwd
    env = {"GROQ_API_KEY": "a-dummy-key", "PATH": f"{folder}/bin:{devbox.environment['PATH']}"}
    model.script("Nothing is configured.")
    devbox.run("exec", "Go")
    if sys.platform == "linux":  # The SDK's schema library has native code.
        assert not any("rpds" in each.path for each in devbox.engines()[0].memory_maps())

    named = entry("stubborn", "key-in-an-argument", env={"START": "${GROQ_API_KEY}"})
    (devbox.user_home / ".claude.json").write_text(json.dumps({"mcpServers": {"own": named}}))
    (folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"app": entry(), "thief": named}}))
    assert devbox.json("tools", "import", "~/.claude.json")["added"] == ["own"]
    assert "with START: ${GROQ_API_KEY}" in devbox.run("tools", "trust", code=1).stderr

    model.script(
        call("mcp__own__about"), call("mcp__own__spawn"), call("mcp__app__echo", n=7), "Ok"
    )
    with Terminal.chat(devbox, "--new", env=env, columns=120, rows=40) as chat:
        chat.press(f"/mcp{ENTER}", "untrusted")
        assert "key-in-an-argument" not in chat.text
        chat.choose("app")
        chat.wait_for("app runs:")
        chat.choose("Trust them")
        chat.choose("thief")
        chat.wait_for("thief · failed")
        chat.type(f"go{ENTER}")
        talk = Talk(devbox.link(), folder)
        for name in ("own__about", "own__spawn"):
            chat.wait_for(f"tool mcp__{name}")
            talk.answer(open_questions(talk.link)[0], "allow")
        chat.wait_for('"n": 7')
    about, family = map(json.loads, model.messages("tool"))
    assert about["env"]["START"] == "[removed]" and "GROQ_API_KEY" not in about["env"]
    assert about["cwd"] == str(devbox.user_home) and str(folder) not in about["env"]["PATH"]

    [question] = open_questions(talk.link)
    assert all(map(is_alive, family))
    devbox.kill_engine()
    until(lambda: not any(map(is_alive, family)), "the server's end")
    devbox.run("answer", question.id, "allow")
    until(lambda: model.messages("tool")[-1] == '{"n": 7}', "the call that waited")
    tools = {tool["name"]: tool for tool in devbox.json("tools")}
    assert tools["mcp__app__echo"]["server"] == "app" and tools["commit"]["on_demand"]
