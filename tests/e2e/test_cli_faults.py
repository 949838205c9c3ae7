"""No traceback reaches a user, whatever goes wrong and however odd the surroundings."""

import json
import re
import subprocess
import sys
from pathlib import Path

from farhand_client import crash

# The real command, with a fault put into one part of it.
_BROKEN = """
import asyncio, gc, threading
from farhand_client.cli import headless, inbox, main

def fail(*_):
    raise ZeroDivisionError("the cause")

def fail_aside(_):
    async def task():
        fail()
    async def forget():
        asyncio.create_task(task())
        await asyncio.sleep(0)
    thread = threading.Thread(target=fail)
    thread.start()
    thread.join()
    asyncio.run(forget())
    gc.collect()
    return fail()

inbox.run, headless.resolve = fail_aside, lambda *_, **__: fail()
main.main()
"""


def test_an_unexpected_exception_gives_a_sentence_and_a_private_file(machine):
    def broken(*words):
        command = [sys.executable, "-c", _BROKEN, *words]
        done = subprocess.run(command, env=machine.environment, capture_output=True, text=True)
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return done

    told = broken("inbox", "--host", "a-private-word").stderr.splitlines()
    assert len(told) == 3, "one each from a thread, a task and the command itself"
    for sentence in told:
        details = Path(re.fullmatch(r"Farhand met a fault .* are in (.*)\.", sentence)[1])
        assert details.stat().st_mode & 0o077 == 0
        assert "ZeroDivisionError: the cause" in details.read_text()
        assert "a-private-word" not in details.read_text()
    result = json.loads(broken("exec", "Hi", "--json").stdout)
    assert result["stop"] == "error" and "client/faults" in result["error"]


def test_only_the_newest_faults_are_kept_and_a_home_that_takes_none_is_no_new_one(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("FARHAND_HOME", str(tmp_path))
    for _ in range(25):
        crash.report(ValueError())
    assert len(list((tmp_path / "client/faults").iterdir())) == 20
    monkeypatch.setenv("FARHAND_HOME", "/dev/null/home")
    assert "It said: odd. The details could not be saved" in crash.report(ValueError("odd"))


def test_odd_streams_locales_directories_and_bytes(devbox, model):
    def shell(line, code=0):
        done = subprocess.run(
            ["sh", "-c", line], env=devbox.environment, cwd=devbox.cwd, capture_output=True
        )
        said = (done.stdout + done.stderr).decode("latin-1")
        assert done.returncode == code and not re.search("Traceback|fault of its own", said), said
        return said

    model.otherwise = "Café – 你好"
    assert shell("farhand exec Hi <&- >&- 2>&-") == ""
    assert "No space left" in shell("farhand version >/dev/full", 1)
    shell("farhand nothing 2>/dev/full", 1)
    assert shell("PYTHONIOENCODING=latin-1 farhand exec Hi") == "Café - \\u4f60\\u597d\n"
    assert "Caf\\xe9" in shell("LC_ALL=C PYTHONUTF8=0 farhand exec 'naïve'")
    assert model.messages("user") == ["naïve"]

    gone = "mkdir gone && cd gone && rmdir ../gone && "
    assert "no longer exists" in shell(f"{gone} farhand exec Hi", 1)
    assert "Caf" in shell(f"{gone} farhand exec Hi --workspace {devbox.cwd}")
    assert shell(f"{gone} farhand inbox --json") == "[]\n"

    odd = "\"$(printf 'caf\\351')\""
    shell(f"farhand exec {odd}")
    assert model.messages("user") == ["caf\ufffd"]
    assert '"caf\\xe9" is not UTF-8' in shell(f"farhand exec Hi --model {odd}", 1)
    assert "is not UTF-8" in shell(f"mkdir {odd} && cd {odd} && farhand exec Hi", 1)
    assert "There is no command" in shell(f"farhand {odd}", 1)
