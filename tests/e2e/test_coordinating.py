"""`farhand mcp`, driven by the official client."""

import json
import re

import mcp
import pytest

from farhand_proto.manual.pages import installed
from harness.machine import FARHAND
from harness.model import Gate, call


@pytest.mark.anyio
@pytest.mark.parametrize("road", ["relay"], indirect=True)
async def test_the_whole_life_of_a_task_through_the_official_client(road, model):
    box, laptop = road.devbox, road.laptop
    for name, value in (("user.name", "test"), ("user.email", "test@example.invalid")):
        box.git("config", name, value)
    server = mcp.StdioServerParameters(
        command=FARHAND, args=["mcp", *road.words], env=laptop.environment, cwd=laptop.cwd
    )
    async with mcp.Client(server) as client:

        async def use(tool, fails=False, **arguments):
            reply = await client.call_tool(tool, arguments)
            assert reply.is_error == fails, reply.content
            return reply.content[0].text if fails else json.loads(reply.content[0].text)

        tools = (await client.list_tools()).tools
        cells = re.findall(r"^\| (.*?) \|", dict(installed())["coordinating"], re.MULTILINE)
        assert {tool.name for tool in tools} == set(re.findall(r"`(\w+)`", " ".join(cells)))
        assert not next(t for t in tools if t.name == "approve").annotations.read_only_hint

        assert '"checks"?' in await use("add_task", brief="Fix it", check="false", fails=True)
        first = await use("add_task", brief="Fix it", checks=["python -B check.py"])
        second = await use("add_task", brief="Tell of it", after=[first["key"]], when="up-next")
        key = first["key"]
        assert key in await use("start_task", key=second["key"], fails=True)
        assert "APP-99" in await use("read_task", key="APP-99", fails=True)
        await use("move_task", key=key, before=second["key"])
        assert [task["key"] for task in (await use("list_tasks"))["tasks"]] == [key, second["key"]]

        fix = call("edit", path="calc.py", old_string="a - b", new_string="a + b")
        model.script([held := Gate(), fix], "Fixed.")
        await use("start_task", key=key)
        held.wait()
        assert (await use("wait_for_task", key=key, seconds=0.01))["timed_out"]
        await use("steer_task", key=key, text="Keep it short.")
        held.open()
        [question] = (await use("wait_for_task", key=key))["questions"]
        await use("answer", question=question["id"], choice="always")
        task = await use("wait_for_task", key=key)
        assert task["newest_result"]["checks"][0]["output"].strip() == "all sums hold"
        assert "+    return a + b" in (await use("read_diff", key=key))["patch"]
        [question] = (await use("list_questions"))["questions"]
        await use("answer", question=question["id"], choice="approve", fails=True)

        model.script(call("write", path="long.txt", content="a line\n" * 6000), "Added.")
        remark = {"path": "calc.py", "line": 2, "text": "good"}
        await use("request_changes", key=key, text="Add a long file.", lines=[remark])
        assert (await use("wait_for_task", key=key))["result"] == 2
        head = await use("read_diff", key=key)
        tail = await use("read_diff", key=key, offset=head["next_offset"])
        assert (head["patch"] + tail["patch"]).count("+a line\n") == 6000
        assert tail["next_offset"] is None

        await use("approve", key=key, result=1, fails=True)
        assert "a - b" in (box.cwd / "calc.py").read_text()
        assert (await use("approve", key=key, result=2))["state"] == "done"
        assert "a + b" in (box.cwd / "calc.py").read_text()
        kinds = {entry["kind"] for entry in (await use("read_feed", key=key))["entries"]}
        assert {"guidance-delivered", "changes-requested", "approved", "delivered"} <= kinds
    assert [task["state"] for task in box.json("task", "list")] == ["up-next", "done"]
