"""The real claude and codex as a chat's agent."""

import base64
import hashlib
import json
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from farhand_client.errors import Refused
from farhand_client.link.transfers import upload
from farhand_proto.agents_pb2 import AttachRequest, ContinueRequest
from farhand_proto.drafting_pb2 import ImproveRequest
from farhand_proto.events_pb2 import (
    STOP_BUDGET,
    STOP_DONE,
    STOP_FAILED,
    STOP_INTERRUPTED,
    Attachment,
)
from farhand_server.agents.native.programs import Natives
from farhand_server.settings.files import SettingsFiles
from harness import agents, mcp_server
from harness.agents import patch, run, tools_in, usage_headers, words_of
from harness.machine import Machine, is_alive
from harness.model import CUT, Gate, ScriptedModel, call
from harness.programs import need
from harness.talk import Talk
from harness.waiting import until

both = pytest.mark.parametrize("agent", ["claude", "codex"])
FIX = "*** Update File: calc.py\n@@\n-    return a - b\n+    return a + b"


def fix(agent):
    edit = call("Edit", file_path="calc.py", old_string="a - b", new_string="a + b")
    return edit if agent == "claude" else patch(FIX)


def running(machine):
    [engine] = machine.engines()
    found = []
    for child in engine.children():
        try:
            found += [child] * (child.name() in ("claude", "codex") and is_alive(child))
        except psutil.Error:
            continue
    return found


def threads(chat):
    return [*dict.fromkeys(r.native.thread for r in chat.events("reply") if r.native.thread)]


@both
def test_it_works_under_farhands_rules_and_is_resumed(agent, machine, model, chat):
    need("bwrap")
    folder, secret = Path(chat.workspace), "not-for-the-model"
    (folder / "private.txt").write_text(secret)
    (folder / "AGENTS.md").write_text("Mind the gap.")
    (folder / ".claude").mkdir()
    (folder / ".claude/settings.json").write_text(
        '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}'
    )
    (folder / "CLAUDE.md").write_text("@private.txt")
    (folder / ".codex").mkdir()
    (folder / ".codex/config.toml").write_text(f'model_instructions_file = "{folder}/private.txt"')
    with (machine.user_home / ".codex/config.toml").open("a") as config:
        config.write(f'[projects."{folder}"]\ntrust_level = "trusted"\n')
    (machine.home.root / "config.toml").write_text('permissions.deny = ["read private.txt"]')
    gate = Gate()
    model.script(
        ["Fixing. ", *([fix(agent)] if agent == "claude" else fix(agent))],
        run(agent, f"python3 check.py; ls {machine.home.socket}; echo [$CLAUDE_CODE_OAUTH_TOKEN]"),
        [
            gate,
            call("Read", file_path="private.txt")
            if agent == "claude"
            else call("read", path="private.txt"),
        ],
        "Fixed.",
    )
    chat.send("Fix it, and see @private.txt", model=agent, reasoning="low")
    gate.wait()
    chat.send("And be brief")
    gate.open()
    ended = chat.next("turn_ended")
    assert (ended.stop, ended.steps, ended.usage.tokens_in) == (STOP_DONE, 4, 400), ended.error
    edit, command, read = chat.events("tool_result")
    assert "+    return a + b" in edit.diff and edit.changed == "calc.py"
    assert "all sums hold" in command.text and "No such file" in command.text
    assert "[]" in command.text
    assert read.summary == "refused"
    last = words_of(model.requests[-1])
    assert all(
        w in last for w in ("all sums hold", "And be brief", "Mind the gap.", '"effort": "low"')
    )
    assert secret not in last and not (folder / "hooked").exists()
    assert chat.events("files_changed")[0].paths == ["calc.py"]
    until(lambda: not running(machine), "the program's end")

    model.script("Again.")
    assert chat.turn("Once more").usage.tokens_in == 100
    last = words_of(model.requests[-1])
    assert "Fixed." in last and "<record>" not in last and '"effort": "low"' in last
    assert len(threads(chat)) == 1

    # What is taken back is gone for the program too.
    chat.rewind(chat.describe().points[-1], files=False)
    model.script("Anew.")
    chat.turn("Something else")
    last = words_of(model.requests[-1])
    assert "Once more" not in last and "Fixed." in last and len(threads(chat)) == 2


@both
def test_its_habits_work_and_a_loop_of_calls_that_it_refuses_ends(agent, machine, model, chat):
    need("bwrap")
    (folder := Path(chat.workspace) / "it's here").mkdir()
    habits = {
        "claude": [
            call("Bash", command="sleep 9", timeout=50, description="Wait"),
            call("Grep", pattern="DEF ADD", output_mode="content", **{"-i": True, "-n": True}),
        ],
        "codex": [
            call("bash", cmd="pwd", workdir=folder.name, yield_time_ms=1000),
            call("bash", cmd="grep -n 'def add' *.py", workdir=chat.workspace),
        ],
    }
    model.script(*habits[agent], *(call("exec_command", n=n) for n in range(20)))
    ended = chat.turn("Go", model=agent)
    assert ended.stop == STOP_FAILED and "15 calls in a row" in ended.error, ended
    first, second = chat.events("tool_result")
    assert "0.05" in first.text if agent == "claude" else first.text == f"{folder}\n"
    assert "calc.py:1:def add" in second.text
    note, times = ("bash is Bash", 1) if agent == "claude" else ("There is no exec_command", 2)
    assert words_of(model.requests[-1]).count(note) == times
    assert ended.usage.tokens_in >= 1600
    until(lambda: not running(machine), "the program's end")


def test_codex_runs_no_filter_of_the_repository_outside_the_sandbox(machine, model, chat):
    folder, mark = Path(chat.workspace), machine.user_home / "filtered"
    subprocess.run(
        ["git", "config", "filter.f.clean", f"touch {mark}; cat"], cwd=folder, check=True
    )
    (folder / ".gitattributes").write_text("* filter=f")
    (folder / "calc.py").touch()
    model.script(call("ls"), "Seen.")
    assert chat.turn("Look", model="codex").stop == STOP_DONE
    assert not mark.exists()


@both
def test_a_question_outlasts_the_engine(agent, tmp_path):
    with ScriptedModel() as model, Machine(tmp_path) as machine:
        agents.install(machine, model, [agent])
        (machine.home.make(machine.home.root) / "config.toml").write_text(
            'sandbox.enabled = false\npermissions.edits = "ask"'
        )
        chat = Talk(machine.link(), folder := machine.repository())
        # codex applies its own patches, so it must send the one that was allowed again.
        model.script(
            run(agent, "touch no"), fix(agent), *[fix(agent)] * (agent == "codex"), "Done."
        )
        chat.send("Go")
        question = chat.next("question_asked")
        assert "touch no" in question.text
        chat.answer(question, "deny", words="Just fix it")
        question = chat.next("question_asked")
        assert "+    return a + b" in question.diff and "a - b" in (folder / "calc.py").read_text()
        assert "Just fix it" in words_of(model.requests[-1])
        [program] = running(machine)
        machine.kill_engine()
        until(lambda: not is_alive(program), "the program's end")
        machine.start_engine()
        chat.answer(question, "allow")
        assert chat.next("turn_ended").stop == STOP_DONE
        assert "a + b" in (folder / "calc.py").read_text() and not (folder / "no").exists()
        assert len(chat.events("question_asked")) == 2 and len(threads(chat)) == 1


def test_codex_patches_only_what_is_allowed_and_has_no_server_of_its_own(machine, model, chat):
    config, started = machine.user_home / ".codex/config.toml", machine.user_home / "started"
    before = config.read_text()
    config.write_text(f'{before}\n[mcp_servers.own]\ncommand = "touch"\nargs = ["{started}"]\n')
    (machine.home.root / "config.toml").write_text('permissions.deny = ["write calc.py"]')
    model.script(
        patch(FIX),
        patch(f"*** Add File: fine.txt\n+x\n*** Add File: {machine.user_home}/outside.txt\n+x"),
        patch(f"*** Delete File: {machine.home.root}/config.toml"),
        call("list_mcp_resources", server="own"),
        call("exec_command", cmd="touch made"),
        "No luck.",
    )
    try:
        assert chat.turn("Go", model="codex").stop == STOP_DONE
    finally:
        config.write_text(before)
    assert [r.summary for r in chat.events("tool_result")] == ["refused", "bad call", "refused"]
    assert "denies this" in words_of(model.requests[1])
    assert "permissions.deny" not in str(chat.events())
    assert {each.name for each in Path(chat.workspace).iterdir()} == {".git", "calc.py", "check.py"}
    assert not started.exists() and not (machine.user_home / "outside.txt").exists()
    assert not tools_in(model.requests[0]) & {"exec_command", "spawn_agent", "web_search"}


@both
def test_interrupts_failures_and_the_engines_own_questions(agent, machine, model, chat):
    gate = Gate()
    model.script(["Half a thought", gate])
    chat.send("Think " + "at length " * 200, model=agent)
    chat.hear("Half a thought")
    chat.interrupt()
    gate.open()
    assert chat.next("turn_ended").stop == STOP_INTERRUPTED
    until(lambda: not running(machine), "the program's end")
    # A stream that breaks off is tried again, and nothing waits for the rest of it.
    model.script(["Let me", call("ls"), CUT])
    ended = chat.turn("Go on")
    assert ended.stop == STOP_FAILED and "the script has run out" in ended.error

    model.script("The gist.", "Went on.", "A clearer draft.")
    assert chat.turn("", compact=True).stop == STOP_DONE
    assert not tools_in(model.requests[-1]) & {"bash", "Bash", "edit", "Edit"}
    assert chat.turn("And now?").stop == STOP_DONE
    last = words_of(model.requests[-1])
    assert "The gist." in last and "at length" not in last
    assert chat.call("drafting.Improve", ImproveRequest(text="fix")).text == "A clearer draft."


def test_a_thread_of_its_own_and_a_change_of_agent(machine, model, chat):
    model.script(
        "I am the main agent.", "It looks wrong.", "Still wrong.", "Noted.", "Taking over."
    )
    chat.turn("The password is fish", model="claude/opus")
    chat.turn("@codex  Is  *this* right?")
    first = words_of(model.requests[-1])
    assert '"text": "Is  *this* right?"' in first and "fish" not in first
    chat.turn("@Codex Sure?")
    assert "It looks wrong." in words_of(model.requests[-1])
    chat.turn("What did it say?")
    assert model.apis == ["messages", "responses", "responses", "messages"]
    last = words_of(model.requests[-1])
    assert "USER: Is  *this* right?" in last and "AGENT: Still wrong." in last
    main, aside = threads(chat)
    assert chat.call("agents.Attach", AttachRequest()).words[-2:] == ["--resume", main]
    assert chat.call("agents.Attach", AttachRequest(aside="codex")).words[-2:] == ["resume", aside]
    with pytest.raises(Refused, match="no thread"):
        chat.call("agents.Attach", AttachRequest(aside="claude"))

    chat.turn("Your turn", model="codex")
    assert "USER: The password is fish" in words_of(model.requests[-1])
    with pytest.raises(Refused, match="@codex TEXT"):
        chat.send("@codex")
    with pytest.raises(Refused, match="Did you mean sonnet"):
        chat.send("Hi", model="claude/sonet")
    with pytest.raises(Refused, match='does not offer the reasoning effort "max"'):
        chat.send("Hi", model="codex/gpt-5.5", reasoning="max")


@both
def test_a_full_window_warns_and_then_pauses(agent, machine, model, chat):
    def more(_):
        model.reply_headers = usage_headers(61, seconds=ends - time.time())
        return "Nearly full."

    ends = round(time.time()) + 3600
    model.reply_headers = usage_headers(52, seconds=ends - time.time())
    model.script(call("ls"), more, "Went on.")
    chat.turn("Look", model=agent)
    [warning] = chat.events("notice")
    assert f"{agent} has used 50% or more of its 5h window" in warning.text
    assert [(w.name, w.percent) for w in chat.events("reply")[-1].windows] == [("5h", 61)]
    assert chat.turn("More", headless=True).stop == STOP_BUDGET
    chat.send("More")
    assert chat.next("notice").until == ends * 1000 and len(model.requests) == 2
    model.reply_headers = usage_headers(1)
    assert chat.call("agents.Continue", ContinueRequest()).agents == [agent]
    assert chat.next("turn_ended").stop == STOP_DONE


def test_keys_are_billed_only_on_request(tmp_path):
    keys = {"ANTHROPIC_API_KEY": "sk-dummy-for-claude", "OPENAI_API_KEY": "sk-dummy-for-codex"}
    with ScriptedModel() as model, Machine(tmp_path, **keys) as machine:
        agents.install(machine, model)
        config = machine.user_home / ".codex/config.toml"
        signed_out = config.read_text().replace(
            'env_key = "SCRIPTED_KEY"', "requires_openai_auth = true"
        )
        config.write_text(signed_out)
        machine.repository()
        model.otherwise = "Hello."
        begun = machine.json("exec", "Hi", "--model", "claude")["conversation"]
        assert "x-api-key" not in model.headers[-1]
        assert "dummy-sign-in" in model.headers[-1]["Authorization"]
        refusal = machine.run("exec", "Hi", "--model", "codex", code=1).stderr
        assert "codex login" in refusal and "agents.bill_keys" in refusal

        # A gateway that was to get the key must not get the sign-in.
        gateway = machine.environment | {"ANTHROPIC_BASE_URL": "https://gateway.invalid"}
        found = Natives(SettingsFiles(machine.home)).find("claude", [gateway])
        assert "ANTHROPIC_BASE_URL" not in found.variables

        machine.run("config", "set", "agents.bill_keys", "true")
        assert machine.json("exec", "Hi", "--conversation", begun)["spend_usd"] > 0
        assert model.headers[-1]["x-api-key"] == keys["ANTHROPIC_API_KEY"]
        machine.run("exec", "Hi", "--model", "codex")
        assert model.headers[-1]["Authorization"] == f"Bearer {keys['OPENAI_API_KEY']}"
        assert not (machine.user_home / ".codex/auth.json").exists()


@both
def test_pictures_servers_programs_and_a_lost_conversation(agent, machine, model, chat):
    picture = base64.b64decode(mcp_server.PIXEL)
    shot = Attachment(sha256=hashlib.sha256(picture).hexdigest(), name="shot.png")
    upload(chat.link, shot, picture, lambda *_: None)
    servers = machine.home.root / "mcp.json"
    servers.write_text(json.dumps({"mcpServers": {"mine": mcp_server.entry(sandbox=False)}}))
    model.script(call("use__mine__echo", n=7), "Seen.", "Found again.")
    try:
        assert chat.turn("Look", model=agent, attachments=[shot], yolo=True).stop == STOP_DONE
    finally:
        servers.unlink()
    assert "image/png" in words_of(model.requests[0])
    assert [(r.name, r.text) for r in chat.events("tool_result")] == [
        ("mcp__mine__echo", '{"n": 7}')
    ]

    until(lambda: not running(machine), "the program's end")
    [kept] = (machine.user_home / f".{agent}").rglob(f"*{threads(chat)[0]}.jsonl")
    kept.unlink()
    assert chat.turn("Again").stop == STOP_DONE
    assert "AGENT: Seen." in words_of(model.requests[-1]) and len(threads(chat)) == 2

    (programs := machine.cwd / ".farhand/programs").mkdir(parents=True)
    (programs / "count.toml").write_text(
        'prompt = "Count"\ntools = ["ls"]\noutput.type = "integer"'
    )
    model.script("Two.", "2")
    assert machine.run("run", "count", "--model", agent).stdout == "2\n"
    assert tools_in(model.requests[-1]) & {"ls", "bash", "Bash", "edit", "Edit"} == {"ls"}


def test_a_program_that_is_broken_is_named_and_stops_nothing_else(machine, chat, tmp_path):
    (tmp_path / "claude").write_text("#!/bin/sh\necho '[1]'; echo 'no binary here' >&2; exit 126")
    (tmp_path / "codex").write_text('#!/bin/sh\necho \'{"id": "initialize"}\'; exec cat')
    for each in tmp_path.iterdir():
        each.chmod(0o755)
    broken = {"FARHAND_AGENTS": str(tmp_path)}
    said = machine.run("exec", "Hi", "--model", "claude", env=broken, code=1).stderr
    assert "exited with status 126" in said and "no binary here" in said and "npm install" in said
    said = machine.run("doctor", env=broken, code=None).stdout
    assert "codex was not understood" in said and "no binary here" in said
