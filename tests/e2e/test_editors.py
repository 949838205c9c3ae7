"""`farhand acp`, driven by the protocol's official client library."""

import asyncio
import base64
import contextlib
import io
import json

import acp
import pytest
from acp import schema
from PIL import Image

from farhand_proto.home import Home
from farhand_server.tools.mcp.files import of_editor
from farhand_server.tools.mcp.pool import Pool, Situation
from harness import mcp_server
from harness.machine import FARHAND
from harness.model import Gate, Status, Think, call
from harness.waiting import PATIENCE

pytestmark = pytest.mark.anyio


def server(name, **variables):
    pairs = [schema.EnvVariable(name=name, value=value) for name, value in variables.items()]
    return schema.McpServerStdio(name=name, env=pairs, **mcp_server.entry())


class Editor:
    def __init__(self):
        self.updates, self.withdrawn = [], 0
        self.asked, self.stirred = asyncio.Queue(), asyncio.Event()

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)
        self.stirred.set()

    async def request_permission(self, session_id, tool_call, options, **_):
        chosen = asyncio.Future()
        self.asked.put_nowait((tool_call, options, chosen))
        try:
            name = await chosen
        except asyncio.CancelledError:
            self.withdrawn += 1
            self.stirred.set()
            raise
        [option] = [each for each in options if each.name.startswith(name)]
        outcome = schema.AllowedOutcome(option_id=option.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    async def create_elicitation(self, message, mode, **_):
        return schema.AcceptElicitationResponse(content={"words": f"typed for {message}"})

    async def question(self):
        return await asyncio.wait_for(self.asked.get(), PATIENCE)

    async def until(self, is_so):
        async with asyncio.timeout(PATIENCE):
            while not is_so():
                self.stirred.clear()
                await self.stirred.wait()

    def of(self, kind):
        return [each for each in self.updates if each.session_update == kind]

    def text(self, kind="agent_message"):
        return "".join(each.content.text for each in self.of(f"{kind}_chunk"))

    def prompt(self, session, *blocks):
        blocks = [
            schema.TextContentBlock(text=each) if isinstance(each, str) else each for each in blocks
        ]
        asking = self.agent.prompt(session_id=session, prompt=blocks)
        return asyncio.create_task(asyncio.wait_for(asking, PATIENCE))


@contextlib.asynccontextmanager
async def editor_on(machine, *words, **abilities):
    editor = Editor()
    async with acp.spawn_agent_process(
        editor,
        FARHAND,
        "acp",
        *words,
        env=machine.environment,
        cwd="/",
        use_unstable_protocol=True,
        transport_kwargs={"stderr": asyncio.subprocess.PIPE},
    ) as (editor.agent, process):
        hello = await editor.agent.initialize(1, schema.ClientCapabilities(**abilities))
        assert hello.protocol_version == 1 and hello.agent_capabilities.load_session
        yield editor
        process.stdin.close()
        assert await asyncio.wait_for(process.wait(), PATIENCE) == 0
        assert b"Traceback" not in (said := await process.stderr.read()), said.decode()


@pytest.mark.parametrize("road", ["relay"], indirect=True)
async def test_an_editor_drives_a_far_engine_through_a_permission_a_cut_and_a_cancel(road, model):
    here = road.laptop.user_home / "app"
    gate, endless = Gate(), Gate()
    model.script(
        [
            Think("It subtracts."),
            call("track", items=["[>] fix", "check"]),
            call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
            call("bash", command="python3 check.py"),
        ],
        ["One, ", gate, "two, ", "three."],
        call("bash", command="echo again"),
        ["Thinking on", endless, "never"],
        "From the terminal.",
    )
    notices = schema.ClientSessionCapabilities(notices=schema.NoticeCapabilities())
    async with editor_on(road.laptop, "--at", road.machine_name, session=notices) as editor:
        with pytest.raises(acp.RequestError, match="has no folder like /nowhere/app"):
            await editor.agent.new_session(cwd="/nowhere/app")
        opened = await editor.agent.new_session(cwd=str(here), mcp_servers=[server("ide")])
        session = opened.session_id
        mention = schema.ResourceContentBlock(name="calc.py", uri=(here / "calc.py").as_uri())
        turn = editor.prompt(session, "Fix", mention)
        asked, options, chosen = await editor.question()
        assert "python3 check.py" in asked.title
        kinds = ["allow_once", "allow_always", "reject_once", "reject_once"]
        assert [each.kind for each in options] == kinds
        chosen.set_result("Allow")
        await editor.until(lambda: editor.text() == "One, ")
        road.proxy.cut()
        gate.open()
        await editor.until(lambda: "Reconnecting" in editor.of("notice")[-1].title)
        road.proxy.mend()
        assert (await turn).stop_reason == "end_turn"

        assert editor.text() == "One, two, three."
        assert editor.text("agent_thought") == "It subtracts."
        assert model.messages("user", 0)[-1].endswith(f"Fix {road.repository}/calc.py")
        assert str(road.repository) in editor.of("notice")[0].title
        assert "(ide) stay on this machine" in editor.of("notice")[1].title
        assert b"mcp__" not in model.bodies[0]
        [plan] = editor.of("plan")
        assert [(e.content, e.status) for e in plan.entries] == [
            ("fix", "in_progress"),
            ("check", "pending"),
        ]
        _, edit, command = editor.of("tool_call")
        assert (edit.kind, command.kind) == ("edit", "execute")
        assert asked.tool_call_id == command.tool_call_id
        ended = {each.tool_call_id: each for each in editor.of("tool_call_update")}
        [diff], [place] = ended[edit.tool_call_id].content, ended[edit.tool_call_id].locations
        assert (diff.path, place.path, place.line) == (str(here / "calc.py"), diff.path, 2)
        assert diff.old_text == "def add(a, b):\n    return a - b\n"
        assert diff.new_text == (road.repository / "calc.py").read_text()
        assert "all sums hold" in ended[command.tool_call_id].content[0].content.text

        turn = editor.prompt(session, "Again")
        await editor.question()
        [waiting] = await asyncio.to_thread(road.devbox.json, "inbox")
        await asyncio.to_thread(road.devbox.run, "answer", waiting["id"], "deny")
        await editor.until(lambda: editor.withdrawn and editor.text().endswith("Thinking on"))
        await editor.agent.cancel(session)
        assert (await turn).stop_reason == "cancelled"
        assert editor.text() == "One, two, three.Thinking on"
        assert not editor.of("user_message_chunk")
        endless.open()

        await asyncio.to_thread(road.devbox.run, "exec", "Go on", "--conversation", session)
        await editor.until(lambda: editor.text().endswith("From the terminal."))
        assert editor.text("user_message") == "Go on"


async def test_context_models_commands_and_questions_and_then_a_long_load(machine, model):
    app = machine.repository()
    (app / ".farhand/commands").mkdir(parents=True)
    (app / ".farhand/commands/greet.md").write_text("Greet $ARGUMENTS warmly.")
    model.offer("two", window=500_000)
    machine.connect(model)
    Image.new("RGB", (4, 4), "red").save(picture := io.BytesIO(), "PNG")
    model.script(
        "Seen.",
        call("ask", question="Which colour?", choices=["red", "blue"]),
        [call("ls", path=".")] * 60,
        call("bash", command="rm calc.py"),
        "Left alone.",
        Status(402, "no such luck"),
        call("ask", question="Whose?"),
        "Thanks.",
    )
    async with editor_on(machine) as editor:
        opened = await editor.agent.new_session(cwd=str(app))
        session, agent = opened.session_id, editor.agent
        assert [each.value for each in opened.config_options[0].options] == [
            "scripted/one",
            "scripted/two",
        ]
        with pytest.raises(acp.RequestError, match='no provider "absent"'):
            await agent.set_config_option("model", session, "absent/one")
        await agent.set_config_option("model", session, "scripted/two")
        await editor.until(lambda: editor.of("available_commands_update"))
        [offered] = editor.of("available_commands_update")
        assert [each.name for each in offered.available_commands] == ["compact", "greet"]

        unsaved = schema.TextResourceContents(
            uri=(app / "calc.py").as_uri(), text="an unsaved ``` line"
        )
        image = schema.ImageContentBlock(
            data=base64.b64encode(picture.getvalue()).decode(), mime_type="image/png"
        )
        await editor.prompt(
            session, "See ", schema.EmbeddedResourceContentBlock(resource=unsaved), image
        )
        sent = model.bodies[0].decode()
        assert "an unsaved ``` line" in sent and "data:image/png;base64," in sent
        assert model.requests[0]["model"] == "two"
        with pytest.raises(acp.RequestError, match="base64"):
            await editor.prompt(session, schema.ImageContentBlock(data="?", mime_type="image/png"))

        turn = editor.prompt(session, "/greet Ada")
        (await editor.question())[2].set_result("blue")
        (await editor.question())[2].set_result("Deny, and say")
        assert (await turn).stop_reason == "end_turn"
        assert (await editor.prompt(session, "Keep it")).stop_reason == "end_turn"
        assert editor.text().endswith("Left alone.")
        assert "Greet Ada warmly." in model.messages("user")[-1]
        results = model.messages("tool")
        assert results[0].endswith("answers: blue") and results[-1].endswith("says: Keep it")
        with pytest.raises(acp.RequestError, match="no such luck"):
            await editor.prompt(session, "Fail")
        await editor.prompt(session, "Ask")
        calls = [each.tool_call_id for each in editor.of("tool_call")]

    forms = schema.ElicitationCapabilities(form=schema.ElicitationFormCapabilities())
    async with editor_on(machine, elicitation=forms) as editor:
        [listed] = (await editor.agent.list_sessions(cwd=str(app))).sessions
        assert listed.session_id == session
        with pytest.raises(acp.RequestError) as missing:
            await editor.agent.load_session(cwd=str(app), session_id="0" * 12)
        assert missing.value.code == -32002
        loaded = await editor.agent.load_session(cwd=str(app), session_id=session)
        assert loaded.config_options[0].current_value == "scripted/two"
        assert [each.tool_call_id for each in editor.of("tool_call")] == calls
        assert len(set(calls)) == 63 and editor.text().startswith("Seen.Left alone.")
        await editor.until(lambda: editor.text().endswith("Thanks."))
        assert model.messages("tool")[-1].endswith("typed for Whose?")


async def test_a_local_editors_mcp_servers_serve_its_own_turns(devbox, model):
    model.script(call("mcp__ide__about"), "Asked.", "From the terminal.")
    servers = [server("ide", TOKEN="hush-1234", NOTE="é")]
    async with editor_on(devbox) as editor:
        opened = await editor.agent.new_session(cwd=str(devbox.cwd), mcp_servers=servers)
        turn = editor.prompt(opened.session_id, "Ask it")
        (await editor.question())[2].set_result("Allow")
        assert (await turn).stop_reason == "end_turn"
    seen = json.loads(model.messages("tool")[0])["env"]
    assert (seen["TOKEN"], seen["NOTE"]) == ("[removed]", "é")
    assert not any(b"hush-1234" in file.read_bytes() for file in devbox.home.state.glob("store*"))
    await asyncio.to_thread(devbox.run, "exec", "Go on", "--conversation", opened.session_id)
    assert "mcp__ide__echo" not in str(model.requests[-1]["tools"])


async def test_an_editors_server_gets_no_providers_key_and_no_name_of_the_users(tmp_path):
    (tmp_path / "mcp.json").write_text('{"mine": {"command": "own"}}')
    lent = of_editor('{"mine": {"command": "lent"}, "nosy": {"command": "x", "args": ["${KEY}"]}}')
    situation = Situation(tmp_path / "app", {}, {"KEY": "secret"}, None, None, set, lent)
    mine, nosy = Pool(Home(tmp_path)).lineup(situation).slots
    assert mine.entry.words == ("own",) and not nosy.server
    assert "nosy, in the editor's settings, needs the variable KEY" in nosy.mistake
