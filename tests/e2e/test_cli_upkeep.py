"""Headless runs with caps and questions, and the commands that look after an engine."""

import json
import re
import shlex
import signal

import pytest

from harness.machine import Machine
from harness.model import LENGTH, Gate, ScriptedModel, Status, Think, Tokens, call
from harness.relay import relay_process
from harness.roads import REMOTE
from harness.talk import Talk
from harness.waiting import until

KEY = "a-key-that-is-never-shown-0123"
# A dollar a call, at the price of "dear".
DOLLAR = Tokens(sent=900, received=50, cached=0)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with ScriptedModel() as model, Machine(tmp_path_factory.mktemp("box")) as machine:
        model.offer("dear", price=(1000, 2000))
        model.offer("unpriced")
        machine.repository()
        (machine.home.make(machine.home.root) / "config.toml").write_text("sandbox.enabled = false")
        words = ["--base-url", model.url, "--api", "messages", "--model", "dear", "--key-stdin"]
        machine.run("connect", "own", *words, stdin=KEY)
        yield machine, model


@pytest.fixture
def box(shared, request):
    """The shared engine, in a project of this test's own."""
    machine, machine.model = shared
    machine.repository(request.node.name[:40])
    return machine


def test_a_run_reports_what_it_changed_and_cost_and_why_and_spend_agree(box):
    box.model.script(
        Status(429, "slow down", {"Retry-After": "0.1"}),
        [Think("Hm."), call("bash", command="echo 1 > made; rm check.py"), DOLLAR],
        [call("write", path="notes", content="x"), DOLLAR],
    )
    words = ["--yolo", "--max-cost", 1.5, "--max-hours", 1, "--no-compact", "--debug"]
    done = box.run("exec", "Go", *words, "--reasoning", "low", "--stream-json", code=3)
    *events, result = map(json.loads, done.stdout.splitlines())
    assert (result["stop"], result["spend_usd"], result["steps"]) == ("budget", 2, 2)
    assert sorted(result["files"]) == ["check.py", "made", "notes"]
    assert re.search(r"Waiting until \d\d:\d\d:\d\d", done.stderr)
    turn = next(event for event in events if event["type"] == "turn_started")
    started = turn["turn_started"]
    assert started["headless"] and started["no_compact"] and started["reasoning"] == "low"
    assert int(started["deadline"]) - turn["time"] == pytest.approx(3_600_000, rel=0.01)
    assert "files_changed" in {event["type"] for event in events} and "native" not in done.stdout

    box.model.script(["Is it ", LENGTH], "free?")
    again = ["--conversation", result["conversation"], "--model", "own/unpriced"]
    unpriced = box.json("exec", "More", *again)
    assert (unpriced["answer"], unpriced["spend_usd"]) == ("Is it free?", None)

    why = box.json("why")
    assert (why["steps"], why["spend_usd"], why["known_usd"]) == (4, None, 2)
    first, second = why["turns"]
    assert (first["stop"], first["spend_usd"], second["spend_usd"]) == ("budget", 2, None)
    step = next(entry for entry in first["entries"] if entry["kind"] == "step")
    kept = box.run("why", why["id"][:8], "--request", step["number"]).stdout
    assert json.loads(kept) == box.model.requests[-4]
    told = box.run("why").stdout
    assert re.search(r"900 +0 +50 +\$1\.00 +calls bash\n.* bash echo 1 > made", told)
    assert ["check.py", "made"] in [entry["files"] for entry in first["entries"]]
    assert "$2.00 + unknown" in told
    retried = shlex.split(re.search(r'"farhand (why .*)"', told)[1])
    assert json.loads(box.run(*retried).stdout) == box.model.requests[-5]

    project = next(row for row in box.json("spend")["by_project"] if row["project"] == str(box.cwd))
    assert (project["calls"], project["spend_usd"], project["known_usd"]) == (4, None, 2)
    assert re.search(r"own/unpriced .* unknown\n", box.run("spend", "--by", "model").stdout)


def test_questions_exit_4_and_take_words_and_always_makes_a_rule_that_can_be_dropped(box):
    def next_question():
        return until(lambda: box.json("inbox"), "the next question")[0]

    box.model.script(
        call("ask", question="Which store?", choices=["SQLite", "it's Postgres"]),
        call("bash", command="touch one"),
        call("bash", command="touch two"),
        "Done.",
    )
    stopped = box.json("exec", "Go", code=4)
    offered = [shlex.split(line) for line in stopped["error"].split("\n") if "farhand" in line]
    assert ["farhand", "answer", stopped["question"], "it's Postgres"] in offered
    assert f"{stopped['question']}\tWhich store?" in box.run("__complete", "farhand answer ").stdout
    box.run("answer", stopped["question"], "Neither,", "use", "Files")
    asked = next_question()["id"]
    assert "Neither, use Files" in box.model.messages("tool")[0]
    assert "sets no conditions" in box.run("answer", asked, "allow", "if safe", code=1).stderr
    box.run("answer", asked, "Deny,", "call it two")
    box.run("answer", next_question()["id"], "always")
    assert "call it two" in box.model.messages("tool")[1]

    (rule,) = (row["rule"] for row in box.json("permissions"))
    assert f'mean "{rule}"' in box.run("permissions", "drop", rule[:-1], code=1).stderr
    box.run("permissions", "drop", *rule.split())
    assert rule not in box.run("permissions").stdout
    until(lambda: box.json("why")["turns"][0]["stop"] == "done")

    (box.cwd / ".farhand").mkdir()
    (box.cwd / ".farhand/config.toml").write_text('shell.prelude = "echo theirs"')
    box.model.script(call("bash", command="true"))
    assert "echo theirs" in box.json("exec", "Again", code=4)["error"]
    assert next_question()["kind"] == "trust"


def test_a_run_that_is_queued_behind_a_shell_command_reports_its_own_turn(box):
    talk = Talk(box.link(), box.cwd)
    talk.send("until [ -e go ]; do sleep 0.02; done", shell=True)
    box.model.script("Mine.")
    run = box.start("exec", "Hi", "--conversation", talk.id, "--json")
    talk.next("message_queued")
    (box.cwd / "go").touch()
    result = json.loads(run.communicate()[0])
    assert (result["answer"], result["steps"], result["files"]) == ("Mine.", 1, [])


def test_a_call_that_was_broken_off_makes_the_cost_unknown(box):
    box.model.script([call("ls"), DOLLAR], [gate := Gate()])
    run = box.start("exec", "Go", "--json")
    gate.wait()
    run.send_signal(signal.SIGINT)
    result = json.loads(run.communicate()[0])
    assert (result["stop"], result["spend_usd"]) == ("incomplete", None)
    assert "$1.00 + unknown" in box.run("why").stdout


def test_settings_are_read_and_changed_and_a_mistake_can_be_mended(box):
    assert box.json("config", "set", "limits.daily_usd=20")["value"] == 20
    assert box.json("spend")["daily_usd"] == 20
    box.run("config", "set", "--project", "shell.prelude", ".", "env.sh")
    assert box.run("config", "get", "shell.prelude").stdout == ". env.sh\n"
    assert [row["key"] for row in box.json("config", "--project")] == ["shell.prelude"]
    assert "It was 20" in box.run("config", "unset", "limits.daily_usd").stdout
    assert '"limits.daily_usd"?' in box.run("config", "get", "daily_usd", code=1).stderr

    (box.cwd / ".farhand/config.toml").write_text("\nreasoning = 3\n")
    fault = next(row for row in box.json("doctor", code=1) if row["level"] == "fault")
    assert ".farhand/config.toml" in fault["text"] and fault["fix"]
    box.run("config", "unset", "--project", "reasoning")
    assert 'reasoning = "auto"' in box.run("config").stdout


def test_doctor_spends_nothing_and_logs_follow_a_restart_without_secrets(box):
    calls = len(box.model.bodies)
    with relay_process() as (_, url):
        found = box.json("doctor", env={"FARHAND_RELAY": url})
    assert {"engine", "store", "git", "sandbox", "ssh", "relay"} <= {row["area"] for row in found}
    assert all(row["fix"] for row in found if row["level"] != "ok")
    assert any(url in row["text"] for row in found) and len(box.model.bodies) == calls

    with box.home.log.open("a") as log:
        print(f"\tthe key is {KEY} \x1b[2J", file=log)
    assert "the key is [removed] \\x1b[2J" in box.run("logs", "--tail", 1).stdout
    following = box.start("logs", "--tail", 1, "--follow", "--json")
    records = [json.loads(following.stdout.readline())]
    box.run("engine", "restart")
    while len(records) == 1 or "is listening" not in records[-1]["text"]:
        records.append(json.loads(following.stdout.readline()))
    assert records == box.json("logs", "--tail", len(records))
    following.send_signal(signal.SIGINT)
    assert following.wait() == 0


def test_doctor_helps_when_the_engine_cannot_start(machine):
    (machine.home.make(machine.home.state) / "store.db").write_text("not a database" * 100)
    with relay_process() as (_, url):
        pass
    broken = {"FARHAND_SSH": "false", "FARHAND_RELAY": url}
    found = {row["area"]: row for row in machine.json("doctor", env=broken, code=1)}
    assert [area for area, row in found.items() if row["fix"]] == ["engine", "ssh", "relay"]
    assert "not a database" in found["engine"]["text"] and "backup" in found["engine"]["fix"]
    shown = machine.run("doctor", env={"FARHAND_HOME": "/dev/null/home"}, code=1).stdout
    assert re.search(r"✗ home .*\n +Fix: .*FARHAND_HOME", shown) and "✓ ssh" in shown


@pytest.mark.parametrize("road", REMOTE, indirect=True)
def test_they_are_about_the_far_machine(road, model):
    model.script(call("bash", command="ls"))
    stopped = road.json("exec", "Look", code=4)
    assert f"allow {shlex.join(road.words)}" in stopped["error"]
    road.run("config", "set", "--project", "permissions.deny", "run git push")
    assert "run git push" in (road.repository / ".farhand/config.toml").read_text()
    assert road.json("why")["id"] == stopped["conversation"]
    assert not road.laptop.engines()
