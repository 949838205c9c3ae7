"""MCP servers as a turn meets them: good, bad and untrusted."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from farhand_client.errors import Failure
from farhand_proto.events_pb2 import STOP_DONE
from farhand_proto.providers_pb2 import ConnectRequest
from farhand_proto.settings_pb2 import DropRuleRequest, RulesRequest
from farhand_proto.tools_pb2 import ToolsRequest, TrustRequest
from harness import mcp_server
from harness.machine import is_alive
from harness.mcp_server import entry
from harness.model import call
from harness.programs import need
from harness.waiting import until

# server-everything would listen on every address, and does not say which port 0 became.
ON_LOOPBACK = """
const { Server } = require("net"), listen = Server.prototype.listen;
Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log("port", this.address().port));
};
"""
# It refuses the older handshake, which its SDK would take.
NEWEST = """
import json, os, sys
if not os.path.exists(sys.argv[1]):
    os.mkdir(sys.argv[1])
    for request in map(json.loads, sys.stdin):
        error = {"code": -32022, "message": request["method"] + " is not supported"}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}), flush=True)
    sys.exit()

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("newest")

@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: 7, name="grown")
    await context.notify_tools_changed()
    return context.protocol_version

server.run()
"""


@pytest.fixture
def own(shared):
    path = shared[0].home.root / "mcp.json"
    yield lambda **servers: path.write_text(json.dumps({"mcpServers": servers}))
    path.unlink(missing_ok=True)


def offered(model, request=-1):
    tools = (tool.get("function", tool) for tool in model.requests[request]["tools"])
    return {tool["name"]: tool for tool in tools}


def results(chat, model, *calls, **fields):
    """One turn that makes these calls, a step each."""
    model.script(*calls, "Done.")
    assert chat.turn("Go", **{"yolo": True, **fields}).stop == STOP_DONE
    return chat.events("tool_result")[-len(calls) :] if calls else []


def notices(chat):
    return "\n".join(notice.text for notice in chat.events("notice"))


@pytest.mark.parametrize("transport, api", [("stdio", "messages"), ("http", "responses")])
def test_the_official_everything_server(chat, model, own, tmp_path, request, transport, api):
    words = [need("node"), need("mcp-server-everything")]
    if transport == "stdio":
        own(all={"command": words[0], "args": words[1:]})
    else:
        (preload := tmp_path / "loopback.cjs").write_text(ON_LOOPBACK)
        command = [words[0], "--require", preload, words[1], "streamableHttp"]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={})
        request.addfinalizer(lambda: (server.kill(), server.communicate()))
        port = next(line for line in server.stdout if line.startswith("port")).split()[1]
        own(all={"type": "http", "url": f"http://127.0.0.1:{port}/mcp"})
    connect = ConnectRequest(name="scripted", base_url=model.url, model="one", api=api)
    chat.call("providers.Connect", connect)
    echo, total, wrong, picture, weather, links, document, slow, roots = results(
        chat,
        model,
        call("mcp__all__echo", message="héllo"),
        call("mcp__all__get-sum", a=2, b=3),
        call("mcp__all__get-sum", a="two"),
        call("mcp__all__get-tiny-image"),
        call("mcp__all__get-structured-content", location="Chicago"),
        call("mcp__all__get-resource-links", count=2),
        call("mcp__all__read_resource", uri="demo://resource/dynamic/text/2"),
        call("mcp__all__trigger-long-running-operation", duration=0.02, steps=2),
        call("mcp__all__get-roots-list"),
    )
    assert "mcp__all__echo" in offered(model, 0) and not notices(chat)
    assert echo.text == "Echo: héllo" and "is 5" in total.text and wrong.failed
    assert Path(picture.images[0].path).read_bytes().startswith(b"\x89PNG")
    assert "data:image/png;base64," in str(model.messages("user"))
    assert "temperature" in json.loads(weather.text)
    assert "[Link to the resource demo://resource/dynamic/text/2]" in links.text
    assert "Resource 2" in document.text and "completed" in slow.text
    assert Path(chat.workspace).as_uri() in roots.text


def test_a_server_of_the_newest_protocol_tells_of_new_tools(chat, model, own, tmp_path):
    own(new={"command": sys.executable, "args": ["-c", NEWEST, str(tmp_path / "asked")]})
    assert results(chat, model, call("mcp__new__grow"))[0].text == "2026-07-28"
    until(lambda: results(chat, model) or "mcp__new__grown" in offered(model), "the new tool")


def test_tools_pass_the_permission_rules(chat, model, own, settings, shared, folder):
    own(one=entry(), two=entry())
    # No project's server may take the name by which a rule knows the user's own.
    (folder / ".mcp.json").write_text(json.dumps({"Two": entry(disabled=True)}))
    settings('[permissions]\ndeny = ["tool mcp__two"]')
    model.script(
        call("mcp__one__echo", _filter="x", filter="a\x1bb", n=None),
        call("mcp__one__echo"),
        call("mcp__two__echo"),
        call("read", path=str(shared[0].home.root / "mcp.json")),
        "Done.",
    )
    chat.send("Go")
    question = chat.next("question_asked")
    assert '"$filter": "a\\u001bb"' in question.text and question.rules == ["tool mcp__one__echo"]
    chat.answer(question, "always")
    assert chat.next("turn_ended").stop == STOP_DONE
    first, second, denied, closed = chat.events("tool_result")
    assert json.loads(first.text) == {"_filter": "x", "$filter": "a\x1bb"} and second.text == "{}"
    assert denied.summary == closed.summary == "refused"


def test_lists_and_results(chat, model, own):
    own(small=entry(), large=entry(200))
    text = {"type": "text", "text": "x" * 200_000}
    sound = {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"}
    long, failed, pictures, structured, *_ = results(
        chat,
        model,
        call("mcp__small__give", content=[text]),
        call("mcp__small__give", content=[sound], isError=True),
        call(
            "mcp__small__give", content=[mcp_server.image() | {"data": "AAAA"}, mcp_server.image()]
        ),
        call("mcp__small__give", content=[], structuredContent={"a": 1}),
        call("mcp__small__grow"),
        *(call("load_capability", name=f"mcp__large{part}") for part in ("", ".2", ".3")),
    )
    first, last = offered(model, 0), offered(model)
    assert "mcp__small__files_read" in first and "mcp__large__echo" not in first
    assert "mcp__large: echo, about" in first["load_capability"]["description"]
    assert "mcp__small__grown" in last and "mcp__large__extra_69" in last and len(last) <= 128
    assert len(long.text) < 51_000 and "150,000 more characters" in long.text
    assert failed.failed and "audio/wav of 3 bytes" in failed.text
    assert len(pictures.images) == 1 and "is not a PNG" in pictures.text
    assert structured.text == '{"a": 1}'


def test_a_server_that_fails_costs_one_error_and_is_started_again(chat, model, own, shared):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        own(
            it=entry(env={"NOTE": "private-note"}),
            slow=entry("hang", timeout=0.3),
            dead=entry("die"),
            loud=entry("flood"),
            absent={"command": "no-such-program"},
            unset={"command": "${NOT_SET}"},
            far={"url": f"http://127.0.0.1:{unheard.getsockname()[1]}/mcp"},
        )
        before, died, flooded, after = results(
            chat, model, *(call(f"mcp__it__{name}") for name in ("about", "die", "flood", "about"))
        )
    assert died.failed and "exited with status 1" in died.text
    assert "last words, with [removed]" in died.text
    assert flooded.failed and "sent over 32 MB" in flooded.text
    assert json.loads(before.text)["pid"] != json.loads(after.text)["pid"]
    said = notices(chat)
    for words in (
        "slow did not answer within 0.3 s",
        "dead exited with status 1. It last said",
        "loud sent over 10,000 messages",
        "absent could not start: no-such-program: No such file",
        "needs the variable NOT_SET",
        "far could not be reached",
    ):
        assert said.count(words) == 1, said
    assert "private-note" not in shared[0].home.log.read_text()


def test_an_interrupt_cancels_the_call(chat, model, own):
    own(it=entry())
    model.script(call("mcp__it__hang"))
    chat.send("Go", yolo=True)
    chat.hear("hanging")
    chat.interrupt()
    chat.next("turn_ended")
    assert results(chat, model, call("mcp__it__cancelled"))[0].text == "1"


def test_over_http(chat, model, own):
    with mcp_server.over_http("right-token") as server:
        good = {"url": server.url, "headers": {"Authorization": "Bearer ${NONE:-right-token}"}}
        own(it=good, other={"url": server.url, "headers": {"Authorization": "Bearer wrong-token"}})
        [echoed] = results(chat, model, call("mcp__it__echo", said="right-token"))
        server.session = "second"
        again, flooded, last = results(
            chat, model, *(call(f"mcp__it__{name}") for name in ("echo", "flood", "echo"))
        )
    assert echoed.text == '{"said": "[removed]"}' and again.text == last.text == "{}"
    assert "sent over 32 MB" in flooded.text
    assert "other answered with HTTP 401" in notices(chat) and "-token" not in notices(chat)


def test_a_project_is_trusted_by_its_content(chat, model, folder):
    shutil.copy(mcp_server.__file__, script := folder / "server.py")
    server = {"command": sys.executable, "args": ["server.py"], "env": {"A": "hidden-value"}}
    written = json.dumps({"mcpServers": {"app": server}}, indent=2)
    (folder / ".mcp.json").write_text(written)
    for fields in ({"yolo": True}, {"yolo": False, "headless": True}):
        results(chat, model, **fields)
        assert "mcp__app__echo" not in offered(model) and "farhand tools trust" in notices(chat)

    model.script("Ready.")
    chat.send("Go")
    question = chat.next("question_asked")
    assert question.kind == "trust" and f"app runs: {sys.executable} server.py" in question.text
    assert "hidden-value" not in question.text and "no sandbox" in question.text
    chat.answer(question, "allow")
    chat.next("turn_ended")
    assert "mcp__app__echo" in offered(model)

    (folder / ".mcp.json").write_bytes(written.replace("\n", "\r\n").encode("utf-8-sig"))
    edit = call("edit", path="server.py", old_string="A banner", new_string="Other code")
    model.script([edit, call("mcp__app__echo")], "Done.")
    chat.send("Go on")
    again = chat.next("question_asked")
    assert again.kind == "trust" and "There is no tool" in chat.events("tool_result")[-1].text
    chat.answer(again, "deny")
    assert chat.next("turn_ended").stop == STOP_DONE and "mcp__app__echo" not in offered(model)

    shown = chat.call("tools.List", ToolsRequest())
    assert shown.trust_question == again.text
    script.write_text("print('changed once more')")
    with pytest.raises(Failure, match="has changed since"):
        chat.call("tools.Trust", TrustRequest(rule=shown.trust_rule))

    shutil.copy(mcp_server.__file__, script)
    pid = json.loads(results(chat, model, call("mcp__app__about"))[0].text)["pid"]
    chat.call("permissions.Drop", DropRuleRequest(rule=question.rules[0]))
    assert not is_alive(pid)


def test_what_the_model_can_change_runs_in_the_sandbox(chat, model, folder, settings, shared, own):
    settings(sandbox=True)
    if not chat.call("permissions.List", RulesRequest()).sandbox:
        pytest.skip("needs a sandbox")
    (folder / ".mcp.json").write_text(json.dumps({"mcpServers": {"app": entry(env={"A": "b c"})}}))
    chat.call("tools.Trust", TrustRequest(rule=chat.call("tools.List", ToolsRequest()).trust_rule))
    model.script(call("mcp__app__about", path=str(shared[0].home.socket)), "Done.")
    chat.send("Go")
    chat.answer(chat.next("question_asked"), "allow")
    about = json.loads(chat.next("tool_result").text)
    assert (about["sees"], about["cwd"], about["env"]["A"]) == (False, str(folder), "b c")
    chat.next("turn_ended")

    inside = {"command": "python", "args": ["${workspaceFolder}/calc.py"]}
    own(
        script=inside,
        chosen=inside | {"sandbox": False},
        folder=entry(cwd="${workspaceFolder}"),
        option={"command": "uv", "args": [f"--directory={folder}", "run", "it"]},
        data=entry(0, folder),
    )
    servers = chat.call("tools.List", ToolsRequest()).servers
    assert [each.name for each in servers if each.sandboxed] == [
        "script",
        "folder",
        "option",
        "app",
    ]
