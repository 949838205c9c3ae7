import asyncio
import dataclasses
import os
import select
import shlex
import subprocess
import sys
import tracemalloc

import pytest

from farhand_server.tools.bash import Bash
from harness.programs import need


async def test_output_status_and_folder(call, workspace, streamed):
    result = await call("bash", command="pwd; printf 'é\\377' >&2; exit 3")
    assert result.text == f"{workspace}\né\ufffd\n[exit 3]"
    assert (result.failed, result.summary) == (True, "exit 3")
    assert "".join(streamed) == f"{workspace}\né\ufffd"
    assert (await call("bash", command="true")).text == "[exit 0]"
    assert (await call("bash", command="kill -9 $$")).summary == "killed by signal 9"


async def test_nothing_waits_for_a_person(call, context):
    need("git")
    context.environment.update(GIT_EDITOR="sleep 600;", GIT_ASKPASS="yes", PAGER="sleep 600")
    result = await call(
        "bash",
        command="""cat; (: </dev/tty) 2>/dev/null || echo no terminal
        git init -q; git -c user.name=a -c user.email=a@b commit --allow-empty; git -p status
        printf 'protocol=https\\nhost=example.invalid\\n\\n' | git credential fill""",
    )
    for expected in ("no terminal", "empty commit message", "prompts disabled"):
        assert expected in result.text


async def test_a_flood_keeps_its_two_ends_in_bounded_memory(call, streamed):
    tracemalloc.start()
    result = await call("bash", command="echo first; yes | head -c 100000000; echo last")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.text.startswith("first\ny\n") and result.text.endswith("y\nlast\n")
    assert "[99,970,011 bytes left out]" in result.text and len(result.text) < 31_000
    assert peak < 10_000_000
    assert streamed[-1].endswith("last\n")


async def test_what_is_left_running_neither_holds_the_call_nor_dies(call, workspace):
    os.mkfifo(workspace / "go")
    os.mkfifo(workspace / "done")
    result = await call("bash", command="(read <go; echo late; echo lived >done) & echo early")
    assert result.text == "early\n"
    assert (await call("bash", command="echo >go; cat done")).text == "lived\n"


@pytest.fixture
def family(workspace):
    """A command with children of every kind, and a wait for the last of them to end."""
    os.mkfifo(workspace / "alive")
    alive = os.open(workspace / "alive", os.O_RDONLY | os.O_NONBLOCK)
    code = "import os, time; os.setsid(); print(file=open('ready', 'w')); time.sleep(100)"
    detach = shlex.join([sys.executable, "-S", "-c", code])
    os.mkfifo(workspace / "ready")
    orphan = f"({detach} &); read <ready" if sys.platform == "linux" else ""
    command = f"""exec 9>alive
        (trap '' TERM; exec sleep 100) &
        {detach} >/dev/null 2>&1 & read <ready
        {orphan}
        set -m; (sleep 100 >/dev/null 2>&1 &); sleep 100 &
        echo started; wait"""

    def all_ended():
        return bool(select.select([alive], [], [], 20)[0]) and os.read(alive, 1) == b""

    yield command, all_ended
    os.close(alive)


async def test_cancelling_ends_every_child(context, family):
    command, all_ended = family
    started = asyncio.Event()
    context = dataclasses.replace(context, emit=lambda text: started.set())
    task = asyncio.create_task(Bash(command=command).run(context))
    await started.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert all_ended()


_ENGINE = """
import asyncio, os, pathlib, sys
from farhand_server.tools.bash import Bash
from farhand_server.tools.tool import Context
context = Context(pathlib.Path.cwd(), os.environ, (), {}, lambda text: print(text, flush=True))
asyncio.run(Bash(command=sys.argv[1]).run(context))
"""


def test_a_command_dies_with_a_killed_engine(context, family):
    command, all_ended = family
    with subprocess.Popen(
        [sys.executable, "-c", _ENGINE, command],
        cwd=context.workspace,
        env=context.environment,
        stdout=subprocess.PIPE,
    ) as engine:
        assert engine.stdout.readline() == b"started\n"
        engine.kill()
    assert all_ended()


async def test_a_timeout_lets_the_command_clean_up_and_keeps_its_output(call):
    command = "trap 'echo tidied; exit' TERM; echo begun; sleep 100 & wait"
    result = await call("bash", command=command, timeout=1)
    assert result.failed and result.text == "begun\ntidied\n[timed out after 1 s]"


async def test_a_missing_workspace_is_a_failed_result(call, workspace):
    workspace.rmdir()
    result = await call("bash", command="true")
    assert result.failed and f"could not start in {workspace}" in result.text


async def test_commands_run_without_pidfds(call, monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    assert (await call("bash", command="echo a; exit 2")).text == "a\n[exit 2]"
