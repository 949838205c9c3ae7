import dataclasses
import json

import pytest

from farhand_server.tools import belt
from farhand_server.tools.tool import Context
from farhand_server.workspaces.snapshots import Timeline


@pytest.fixture
def steps():
    return []


@pytest.fixture
def work(record, steps):
    async def work(script):
        steps.append((len(steps) + 1, "bash", await record(script)))

    return work


@pytest.fixture
def call(store, workspace, steps):
    async def call(name, /, conversation="one", **arguments):
        timeline = Timeline(store, conversation, lambda: steps)
        context = Context(workspace, {}, (), {}, print, denied=("write kept",), timeline=timeline)
        tool = belt.parse(f"workspace_{name}", json.dumps(arguments))
        recording = await store.begin() if tool.changes_files else None
        result = await tool.run(context)
        if recording and (step := await recording.end()):
            steps.append((len(steps) + 1, tool.name, step))
        return result

    return call


def test_the_schemas_are_tiny():
    schemas = [schema for schema in belt.schemas() if schema.name.startswith("workspace_")]
    assert len(json.dumps([dataclasses.asdict(schema) for schema in schemas])) < 1100
    assert [s.parameters["required"] for s in schemas] == [[], ["snapshot"], ["name"], ["name"]]


async def test_a_restore_is_listed_and_can_be_restored(work, call, files):
    assert (await call("snapshots")).text == "You have changed no files."
    await work("touch a")
    await work("touch b c")
    assert (await call("restore", snapshot=2)).text == "Restored 2 files: b, c."
    assert set(files()) == {"a"}
    assert (await call("snapshots")).text.splitlines() == [
        "1 before bash: a",
        "2 before bash: b, c",
        "3 before workspace_restore: b, c",
    ]
    await call("restore", snapshot=3)
    assert set(files()) == {"a", "b", "c"}


async def test_a_fork_merges_from_where_the_two_ways_parted(work, call, workspace):
    await work("seq 9 >a")
    await work("echo first >>a")
    await call("fork", name="first way")
    await call("restore", snapshot=2)
    await work("(echo second; seq 9) >a")
    assert (await call("merge", name="first way")).text == "Merged 1 file: a."
    assert (workspace / "a").read_text().split() == ["second", *"123456789", "first"]
    assert (await call("merge", name="first way")).text == "No file needed to change."
    assert (await call("snapshots")).text.endswith("Forks: first way")


async def test_either_of_two_forks_can_be_had_alone(work, call, workspace):
    await work("echo base >a")
    for way in ("x", "y"):
        await work(f"echo {way} >a")
        await call("fork", name=way)
        await call("restore", snapshot=2)
    for way in ("x", "y"):
        await call("restore", snapshot=2)
        await call("merge", name=way)
        assert (workspace / "a").read_text() == f"{way}\n"
    result = await call("merge", name="x")
    assert result.failed and "overlaps other changes in a." in result.text


async def test_a_conflict_names_its_files_and_changes_nothing(work, call, sh, files):
    await work("echo mine | tee a b")
    sh("echo user >b")
    before = files()
    result = await call("restore", snapshot=1)
    assert result.failed and "overlap yours in b." in result.text
    assert files() == before


@pytest.mark.parametrize("path", [".farhand/settings.toml", ".env", "kept"])
async def test_neither_tool_writes_what_a_file_tool_would_ask_about(work, call, sh, files, path):
    await work(f"mkdir .farhand; echo 1 >{path}")
    await call("fork", name="x")
    result = await call("restore", snapshot=1)
    assert result.failed and path in result.text and set(files()) == {path}
    sh(f"rm {path}")
    result = await call("merge", name="x")
    assert result.failed and path in result.text and not files()


async def test_wrong_names_are_explained(work, call):
    for _ in range(2):
        assert not (await call("fork", name="x")).failed
    await work("touch a")
    for result, told in (
        (await call("restore", snapshot=7), "no snapshot 7"),
        (await call("fork", name="x"), "already"),
        (await call("merge", conversation="two", name="x"), "no fork x"),
    ):
        assert result.failed and told in result.text
