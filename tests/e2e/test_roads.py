"""The installed command does the same job on every road."""

import json
import signal

from harness.model import Gate, call
from harness.waiting import until

FIX = [
    call("read", path="calc.py"),
    call("edit", path="calc.py", old_string="a - b", new_string="a + b"),
    call("bash", command="python check.py"),
]


def states(road):
    return [row["state"] for row in road.json("conversations")]


def test_the_agent_fixes_a_test_and_a_turn_outlives_its_client(road, model):
    model.script(*FIX, "Fixed.")
    result = road.json("exec", "Fix the failing test", "--yolo")
    assert (road.repository / "calc.py").read_text() == "def add(a, b):\n    return a + b\n"
    read, _, ran = model.messages("tool")
    assert "return a - b" in read
    assert "all sums hold" in ran
    assert result.pop("seconds") > 0
    [row] = road.json("conversations")
    assert (row["title"], row["workspace"]) == ("Fix the failing test", str(road.repository))
    assert result == {
        "ok": True,
        "stop": "done",
        "answer": "Fixed.",
        "error": None,
        "files": ["calc.py"],
        "conversation": row["id"],
        "model": "scripted/one",
        "spend_usd": None,
        "tokens": {"in": 400, "out": 40},
        "steps": 4,
        "question": None,
    }

    (road.repository / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    gate = Gate()
    model.script(*FIX, ["The first half, ", gate, "and the second."])
    client = road.start("exec", "Fix it", "--yolo", "--stream-json")
    while "The first half" not in client.stdout.readline():
        assert client.poll() is None
    client.kill()
    client.wait()
    assert states(road) == ["running", "idle"]
    gate.open()
    until(lambda: states(road) == ["idle", "idle"])
    shown = road.run("conversations", "show", road.json("conversations")[0]["id"]).stdout
    assert shown.count("The first half, and the second.") == shown.count("The first half") == 1
    assert len(model.bodies) == 8


def test_an_answer_lets_a_turn_go_on_unattended_and_ctrl_c_interrupts_one(road, model):
    model.script(call("bash", command="touch made"), "Made it.")
    result = road.json("exec", "Make a file", code=4)
    assert (result["ok"], result["stop"]) == (False, "question")
    assert states(road) == ["waiting"]
    [question] = road.json("inbox")
    assert question["id"] == result["question"]
    assert (question["kind"], question["choices"]) == ("permission", ["allow", "always", "deny"])
    assert "touch made" in question["text"]
    assert not (road.repository / "made").exists()

    road.run("answer", question["id"], "allow")
    until(lambda: states(road) == ["idle"])
    assert (road.repository / "made").exists()
    assert road.json("inbox") == []
    late = road.run("answer", question["id"], "deny", code=1)
    assert 'has already answered that question with "allow"' in late.stderr

    model.script(call("bash", command="echo begun; sleep 600"))
    client = road.start("exec", "Wait", "--yolo", "--stream-json")
    while "PART_OUTPUT" not in client.stdout.readline():
        assert client.poll() is None
    client.send_signal(signal.SIGINT)
    result = json.loads(client.stdout.readlines()[-1])
    assert (client.wait(), result["stop"]) == (2, "incomplete")
    assert states(road) == ["interrupted", "idle"]


def test_the_engine_restarts_and_stops_and_only_a_local_client_hands_over_its_environment(
    road, model
):
    with (road.devbox.user_home / ".profile").open("a") as profile:
        profile.write("echo Welcome; export FROM_LOGIN=yes\n")
    first, restarted = road.json("engine", "status"), road.json("engine", "restart")
    assert restarted["running"] and restarted["socket"] == first["socket"]
    assert road.devbox.home.log.read_text().count("is listening") == 2

    model.script(call("bash", command='echo "$FROM_CLIENT/$FROM_LOGIN/$OPENAI_API_KEY"'), "Seen.")
    road.run("exec", "Look", "--yolo", env={"FROM_CLIENT": "yes", "OPENAI_API_KEY": "sk-dummy"})
    assert model.messages("tool")[0].strip() == ("yes//" if road.name == "local" else "/yes/")

    warned = "again through the relay" in road.run("engine", "stop").stderr
    assert warned == (road.name == "relay")
    until(lambda: not road.devbox.engines())
    road.run("engine", "status", code=1)
    assert not road.devbox.engines()
