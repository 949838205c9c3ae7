"""Tasks on the command line: a whole life through the relay, the board, and `farhand do`."""

import json
import signal
from pathlib import Path

import pytest

from harness.machine import FARHAND
from harness.model import Gate, Status, call
from harness.terminal import ENTER, Terminal

CHECK = "python -B check.py"
RIGHT = "def add(a, b):\n    return a + b\n"


def edit(old, new):
    return call("edit", path="calc.py", old_string=old, new_string=new)


FIX = edit("a - b", "a + b")


@pytest.mark.parametrize("road", ["relay"], indirect=True)
def test_the_whole_life_of_a_task_through_the_relay(road, model):
    box, brief = road.devbox, "\ufeffMake the sums right.\r\nAll of them.\r\n"
    box.git("config", "user.name", "test")
    box.git("config", "user.email", "test@example.invalid")
    added = road.json("task", "add", "-", "--check", CHECK, "--criterion", "2+3 is 5", stdin=brief)
    assert (added["key"], added["state"], added["worktree"]) == ("APP-1", "backlog", None)

    # A wrong fix first. With no sandbox, the check asks like any command.
    model.script([held := Gate(), edit("a - b", "6")], "Done.")
    model.script(edit("6", "a + b"), "It adds now.\x1b]0;title\x07")
    road.run("task", "start", "app-1")
    held.wait()
    assert road.json("task", "wait", "APP-1", "--timeout", 0.01, code=3)["stop"] == "deadline"
    road.run("task", "steer", "APP-1", "Keep", "it", "short.")
    held.open()
    asked = road.run("task", "wait", "APP-1", code=4)
    [question] = road.json("inbox")
    assert question["task"] == "APP-1" and f"answer {question['id']} always" in asked.stderr
    road.run("answer", question["id"], "always")

    task = road.json("task", "wait", "APP-1")
    assert (task["state"], task["result"], task["outcome"]) == ("in-review", 1, "changes-verified")
    assert task["brief"] == "Make the sums right.\nAll of them."
    assert "Keep it short." in str(model.messages("user"))
    assert box.git("status", "--porcelain") == ""
    assert "--result 1" in road.run("task", "approve", "APP-1", code=1).stderr

    odd = r"printf 'a\r\n\033[1mb' > crlf.txt; printf '\0\1' > blob"
    model.script(call("bash", command=odd), "Added the files.")
    road.run("task", "request-changes", "APP-1", "Add files.", "--line", "calc.py:2: good")
    road.run("answer", road.json("task", "wait", "APP-1", code=4)["question"], "allow")
    task = road.json("task", "wait", "APP-1")
    assert task["result"] == 2 and "calc.py:2" in str(model.messages("user"))
    assert "newest" in road.run("task", "approve", "APP-1", "--result", 1, code=1).stderr

    box.git("apply", "--index", input=road.run("task", "diff", "APP-1", text=False).stdout)
    assert box.git("write-tree").strip() == task["newest_result"]["tree"]
    box.git("reset", "-q", "--hard")

    # The user's own edit is in the way, until they take it back.
    (box.cwd / "calc.py").write_text("def add(a, b):\n    return 'mine'\n")
    assert "calc.py" in road.run("task", "approve", "APP-1", "--result", 2, code=1).stderr
    box.git("checkout", "-q", "calc.py")
    done = road.json("task", "approve", "APP-1", "--result", 2)
    assert (done["state"], done["commit"]) == ("done", box.git("rev-parse", "HEAD").strip())
    assert (box.cwd / "calc.py").read_text() == RIGHT and box.git("status", "--porcelain") == ""

    shown = road.run("task", "show", "APP-1").stdout
    story = ["2+3 is 5", "Keep it short.", f"✗ {CHECK}", "AssertionError", "It adds now."]
    story += [f"✓ {CHECK}", "calc.py:2: good", "Result 2 · Changes verified"]
    places = [shown.find(words) for words in story]
    assert -1 not in places and places == sorted(places) and "\x1b" not in shown, shown


def test_the_board_the_queue_and_approval_on_a_terminal(devbox, model):
    run, get = devbox.run, devbox.json
    devbox.git("config", "user.name", "test")
    devbox.git("config", "user.email", "test@example.invalid")
    settings = get("project", "set", "--check", CHECK, "--include", ".env", "--include", "a b")
    assert settings == {"setup": [], "checks": [CHECK], "include": [".env", "a b"], "at_once": 1}
    assert get("project", "repos") == [{"name": ".", "path": str(devbox.cwd)}]

    run("task", "add", "Fix it", "--milestone", "v2", "--yolo")
    added = run(
        "task", "add", "Tell of it", "--after", "app-1", "--next", "--max-cost", "$2", "--yolo"
    )
    assert "after APP-1" in added.stdout and "queue run" in added.stderr
    assert "APP-2" in run("task", "edit", "APP-1", "--after", "APP-2", code=1).stderr
    run("task", "move", "APP-1", "Up next", "--top")
    rows = [(t["key"], t["state"], t["allowance"]["usd"]) for t in get("task", "list")]
    assert rows == [("APP-1", "up-next", 5), ("APP-2", "up-next", 2)]

    model.script(FIX, "Fixed.", Status(400, "no such luck"))
    assert get("queue", "run")["running"]
    run("task", "wait", "APP-1")
    command = [FARHAND, "task", "approve", "APP-1"]
    with Terminal(command, env=devbox.environment, cwd=devbox.cwd) as terminal:
        terminal.wait_for("[y/N]")
        assert "+    return a + b" in terminal.screen
        terminal.press(f"y{ENTER}", "APP-1 is delivered")
    assert get("milestone", "rename", "V2", "v2.0") == {
        "name": "v2.0",
        "about": "",
        "tasks": 1,
        "done": 1,
    }

    failed = run("task", "wait", "APP-2", code=2)
    assert "no such luck" in failed.stdout and "task resume APP-2" in failed.stderr
    model.script(call("write", path="NEWS", content="It adds.\n"), "Told.")
    run("task", "resume", "APP-2")
    run("task", "wait", "APP-2")
    [question] = get("inbox")
    assert "APP-2 is delivered" in run("answer", question["id"], "approve").stdout
    assert (devbox.cwd / "NEWS").exists()

    model.script(call("write", path="half", content=""), [held := Gate(), "Never."])
    run("task", "add", "Go on", "--start")
    held.wait()
    paused = get("task", "pause", "APP-3")
    assert paused["status"] == "paused"
    assert [file["path"] for file in get("task", "diff", "APP-3")["files"]] == ["half"]
    Path(paused["worktree"], "latin.txt").write_bytes(b"caf\xe9\n")
    refused = run("task", "diff", "APP-3", code=1)
    assert refused.stdout == "" and "latin.txt" in refused.stderr and "git -C" in refused.stderr
    run("task", "comment", "APP-3", "Not needed.")
    assert get("task", "stop", "APP-3")["state"] == "cancelled"
    [cleaned] = get("task", "clean")
    assert "half" in devbox.git("ls-tree", cleaned["ref"])
    assert "Not needed." in [entry["text"] for entry in get("task", "show", "APP-3")["feed"]]


def test_do_applies_only_what_passes_and_ends_as_exec_does(devbox, model):
    def do(*words, **options):
        return devbox.json("do", "Fix it", "--yolo", *words, **options)

    def untouched():
        return devbox.git("status", "--porcelain") == ""

    assert do("--max-cost", "lots", code=1)["stop"] == "error"

    model.script(edit("a - b", "6"), "Done.", "Really done.")
    failed = do("--check", "ls missing", "--max-assignments", 2, code=2)
    assert failed["stop"] == "incomplete" and failed["files"] == [] and untouched()
    assert failed["task"]["worktree"] in failed["error"] and "No such file" in failed["error"]

    model.script([Gate(), "Never."])
    assert do("--timeout", 0.5, code=3)["stop"] == "deadline"
    model.script(FIX)
    assert do("--max-turns", 1, code=3)["stop"] == "turn-cap"

    model.script(FIX, [held := Gate(), "Never."])
    running = devbox.start("do", "Fix it", "--yolo", "--json")
    held.wait()
    running.send_signal(signal.SIGINT)
    stopped = json.loads(running.communicate()[0])
    assert (running.returncode, stopped["task"]["state"]) == (2, "cancelled") and untouched()

    model.script(call("bash", command="true"))
    assert devbox.json("do", "Fix it", code=4)["question"]

    model.script(FIX, "Fixed.")
    lines = devbox.run("do", "Fix it", "--yolo", "--check", CHECK, "--stream-json").stdout
    *events, outcome = map(json.loads, lines.splitlines())
    assert [event["number"] for event in events] == list(range(1, len(events) + 1))
    wanted = {"ok": True, "answer": "Fixed.", "files": ["calc.py"], "steps": 2, "verified": True}
    assert outcome | wanted == outcome and outcome["tokens"] == {"in": 200, "out": 20}
    assert outcome["model"] == "scripted/one" and outcome["conversation"]
    assert devbox.git("status", "--porcelain") == " M calc.py\n"

    model.script(call("write", path="NEWS", content="It adds.\n"), "Told.")
    told = devbox.run("do", "Tell", "of", "it")
    assert told.stdout == "Told.\n" and "unverified" in told.stderr
    assert (devbox.cwd / "NEWS").exists()

    model.script(call("write", path="MORE", content=""), call("report", summary="Made."))
    model.script(call("verdict", decision="approve", findings="Fine."))
    teamed = do("--team", "lean-pair", "--check", "test -f MORE")
    assert (teamed["files"], teamed["task"]["approach"]) == (["MORE"], "lean-pair")
