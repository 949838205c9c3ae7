"""Probes of what a model is told: of skills, of a conversation, by MCP servers and by accounts."""

import json
import sys
from pathlib import Path

from farhand_client.tasks.waiting import wait
from harness import mcp_server
from harness.cast import tools_of
from harness.model import call
from harness.services import TOKEN, Slack
from harness.talk import Talk
from limits.alone import alone
from limits.probes import cut_unless, task, tool


@alone
def skills(s, n):
    """Ten lines, each with its line end."""
    for number, size in enumerate([n // 10] * 9 + [n // 10 + n % 10]):
        about = "@".rjust(size - len("- s0: \n"), "x")
        s.file(f".farhand/skills/s{number}/SKILL.md", f"---\ndescription: {about}\n---\nDo it.\n")
    Talk(s.machine.owner, s.project).turn("Hello")
    told = s.machine.model.bodies[-1]
    assert all(b"- s%d: xxx" % number in told for number in range(10))
    return cut_unless(told.count(b"x@") == 10)


def looks(s, n):
    """The few usual places are looked at too."""
    for number in range(n):
        Path(s.elsewhere["workspace"], f".farhand/skills/{number}").mkdir(0o700, True, True)
    return " ".join(s.call("Projects/Show", place=s.elsewhere).problems)


@alone
def record(s, n):
    talk, marks = Talk(s.machine.owner, s.project), [f"Mark {number}." for number in range(10)]
    for mark in marks:
        talk.turn(mark.ljust(n // 10 - len("USER: AGENT: {}"), "x"))
    s.machine.model.forget()
    added = s.call("Tasks/Add", **task(conversation=talk.id, with_record=True, when="WHEN_NOW"))
    wait(s.machine.owner, added.key)
    told = s.machine.model.bodies[0].decode()
    assert marks[0] in told and marks[-1] in told
    return cut_unless(all(mark in told for mark in marks))


def _with_server(s, entry, *calls):
    """The last result of a turn that makes these calls, a step each."""
    (s.machine.home.root / "mcp.json").write_text(json.dumps({"mcpServers": {"one": entry}}))
    s.machine.model.script(*calls)
    (talk := Talk(s.machine.owner, s.project)).turn("Go", yolo=True)
    return talk.events("tool_result")[-1]


@alone
def mcp_tools(s, n):
    loads = (call("load_capability", name=f"mcp__one{part}") for part in ("", ".2", ".3"))
    last = _with_server(s, mcp_server.entry(n - len(mcp_server.NAMES)), *loads)
    offered = sum(name.startswith("mcp__") for name in tools_of(s.machine.model.requests[-1]))
    assert offered == (80 if last.failed else n)
    return cut_unless(not last.failed)


@alone
def mcp_pictures(s, n):
    giving = call("mcp__one__give", content=[mcp_server.image()] * n)
    result = _with_server(s, mcp_server.entry(), giving)
    assert len(result.images) + result.text.count("cannot be shown") == n
    return cut_unless(len(result.images) == n)


def _logged(s, **amount):
    """Twice, as each request renews the allowance."""
    script = str(Path(__file__).with_name("talkative_server.py"))
    entry = {"command": sys.executable, "args": ["-IS", script]}
    calls = (call(f"mcp__one__{name}", **amount) for name in ("echo", "give"))
    return (said := _with_server(s, entry, *calls).text) != "Said." and said


@alone
def mcp_data(s, n):
    return _logged(s, lines=32, size=n // 32)


@alone
def mcp_messages(s, n):
    """The result is one of them."""
    return _logged(s, lines=n - 1, size=1)


@alone
def account_list(s, n):
    def listed(size):
        slack.messages = [{"ts": "1700000000.000100", "text": "@".rjust(size, "x")}] * 40
        told = tool(s, call("slack_read_thread", channel="C001", ts="1700000000.000100", limit=40))
        return [line for line in told.split("\n") if line.startswith("{")]

    with Slack() as slack:
        with (s.machine.user_home / "ports").open("a") as ports:
            ports.write(f" {slack.port}")
        s.call("Accounts/Connect", name="slack", key=TOKEN, url=slack.api)
        lines = listed(n // 40 - len(listed(1)[0]))
    assert len(lines) == 40
    return cut_unless(all('x@"' in line and "[cut" not in line for line in lines))
