"""Run by the Python of an environment that holds only the built wheel and what it depends on."""

import importlib
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
SITE = Path(sysconfig.get_path("purelib"))
# These do their work as they are imported.
PROGRAMS = {"__main__.py", "env.py"}


def shipped():
    """Where each file of the four packages and of the manual belongs in site-packages."""
    folders = ["proto", "server", "client", "relay", "docs"]
    listed = subprocess.check_output(["git", "ls-files", "-z", *folders], cwd=CHECKOUT, text=True)
    for path in map(Path, filter(None, listed.split("\0"))):
        yield "farhand_proto" / path if path.parts[0] == "docs" else Path(*path.parts[1:])


def check_files():
    missing = [str(path) for path in shipped() if not (SITE / path).is_file()]
    assert not missing, f"The wheel lacks {missing}"
    # Most imports are late, so a dependency that is not declared would not show in one run.
    for path in shipped():
        if path.suffix == ".py" and path.name not in PROGRAMS:
            name = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
            assert Path(importlib.import_module(name).__file__).is_relative_to(SITE), name


def check_a_turn(home):
    sys.path.append(str(CHECKOUT / "tests"))
    from harness.model import ScriptedModel, call

    def farhand(*words):
        done = subprocess.run(
            [Path(sys.executable).with_name("farhand"), *words, "--json"],
            env={"HOME": str(home), "PATH": os.defpath, "FARHAND_DISCOVER": "0"},
            cwd=home,
            stdout=subprocess.PIPE,
            timeout=60,
        )
        assert done.returncode == 0, f"farhand {words[0]} exited {done.returncode}: {done.stdout}"
        return json.loads(done.stdout)

    assert farhand("manual", "sandbox"), "The installed manual is not found"
    (home / "app").mkdir()
    with ScriptedModel() as model:
        model.script(call("write", path="note", content="whole"), call("bash", command="cat note"))
        model.script("Done.")
        try:
            farhand("connect", "scripted", "--base-url", model.url, "--model", "one")
            assert farhand("exec", "Go", "--workspace", "app", "--yolo")["answer"] == "Done."
        finally:
            farhand("engine", "stop")
        assert "whole" in model.messages("tool")[-1]


os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
if sys.argv[1] == "files":
    check_files()
    print("The wheel holds every file, and with its extras every module imports.")
else:
    with tempfile.TemporaryDirectory() as folder:
        check_a_turn(Path(folder))
    print("The wheel's engine ran a turn, without the extras.")
