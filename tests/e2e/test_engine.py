"""The engine as a daemon: starting, crashing, stopping, upgrading and being installed."""

import json
import plistlib
import random
import resource
import shutil
import sqlite3
import stat
from pathlib import Path

import psutil
import pytest

import farhand_proto
import farhand_server
from farhand_client.errors import Refused
from farhand_proto import events_pb2 as pb
from farhand_proto.version import VERSION
from farhand_server.life.user_service import UserService
from harness.machine import Machine
from harness.model import Gate, call
from harness.programs import fake_service_manager
from harness.talk import Talk
from harness.waiting import until
from harness.work import Work


def test_twenty_clients_at_once_get_one_detached_engine(machine):
    (machine.cwd / "grpc").mkdir()
    (machine.cwd / "grpc" / "__init__.py").write_text("raise SystemExit('the wrong grpc')")
    clients = [machine.start("engine", "start", "--json") for _ in range(20)]
    statuses = [json.loads(client.communicate()[0]) for client in clients]
    [engine] = machine.engines()
    assert {status["pid"] for status in statuses} == {engine.pid}
    assert statuses[0]["version"] == VERSION
    assert "farhand.v1.Conversations/Send" in statuses[0]["abilities"]
    assert engine.terminal() is None


def test_a_long_odd_home_works_and_all_in_it_is_private(tmp_path, model):
    home = tmp_path / ("long " * 30 + "%41?#é") / "home"
    with Machine(tmp_path / "user", FARHAND_HOME=str(home)) as machine:
        machine.cold = True
        secret = {"OPENAI_API_KEY": "sk-only-in-memory", "OPENAI_BASE_URL": model.url}
        model.script("Hello.")
        assert machine.run("exec", "Hello", env=secret).stdout == "Hello.\n"
        assert "OPENAI_API_KEY" not in machine.engines()[0].environ()
        sockets = machine.home.sockets
        for path in [home, *home.rglob("*"), sockets, *sockets.iterdir()]:
            assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
            assert not path.is_file() or b"sk-only-in-memory" not in path.read_bytes()


def test_an_engine_that_cannot_start_says_why(machine):
    (machine.home.make(machine.home.state) / "store.db").write_text("scribbles " * 100)
    assert "store.db: file is not a database" in machine.run("conversations", code=1).stderr


def test_a_kill_in_mid_reply_keeps_its_beginning_and_the_client_is_told(devbox, model):
    model.script(["What was said", Gate()], "Going on.")
    client = devbox.start("exec", "Speak", "--json")
    with sqlite3.connect(devbox.home.state / "store.db") as store:
        until(lambda: store.execute("SELECT * FROM partials").fetchall())
    store.close()
    devbox.kill_engine()
    result = json.loads(client.communicate()[0])
    assert (client.returncode, result["stop"], result["answer"]) == (
        2,
        "incomplete",
        "What was said",
    )
    assert devbox.json("conversations")[0]["state"] == "interrupted"
    assert devbox.json("exec", "Go on", "--conversation", result["conversation"][:6])["ok"]
    assert model.messages("assistant")[0].startswith("What was said")


def test_an_open_question_outlasts_a_kill_and_its_answer_resumes_the_turn(devbox, model):
    model.script(call("bash", command='echo "$GREETING" >> log'), "Done.")
    question = devbox.json("exec", "Run", code=4)["question"]
    devbox.kill_engine()
    assert [row["id"] for row in devbox.json("inbox")] == [question]
    devbox.run("answer", question, "allow", env={"GREETING": "hello"})
    until(lambda: devbox.json("conversations")[0]["state"] == "idle")
    assert (devbox.cwd / "log").read_text() == "hello\n"


def test_kills_at_random_moments_lose_nothing_acknowledged_and_run_nothing_twice(
    devbox, talk, model
):
    model.otherwise = lambda _: call("bash", command=f"echo {len(model.bodies)} >> log")
    chance = random.Random(7)
    for number in range(5):
        talk.send(f"message {number}", yolo=True)
        for _ in range(chance.randrange(4)):
            talk.next(chance.choice(["reply", "tool_started", "tool_result"]))
        devbox.kill_engine()
        devbox.start_engine()
        assert talk.next("turn_ended").stop == pb.STOP_INTERRUPTED
    assert [m.text for m in talk.events("user_message")] == [f"message {n}" for n in range(5)]
    calls = [made.id for reply in talk.events("reply") for made in reply.calls]
    assert [result.call_id for result in talk.events("tool_result")] == calls
    ran = (devbox.cwd / "log").read_text().split()
    assert len(ran) == len(set(ran)) <= len(talk.events("tool_started"))
    model.otherwise = "At last."
    assert talk.turn("Finish").stop == pb.STOP_DONE


@pytest.mark.skipif(not psutil.LINUX, reason="needs Linux, to limit another process")
def test_a_store_that_cannot_be_written_is_named_and_the_conversation_recovers(devbox, talk, model):
    devbox.expects_errors = True
    gate = Gate()
    model.script([gate, call("write", path="unrecorded", content="x")], "Back.")
    talk.send("Begin")
    gate.wait()
    [engine] = devbox.engines()
    engine.rlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    talk.next("turn_started")
    gate.open()
    with pytest.raises(Refused, match="disk is full or failing"):
        talk.next("turn_ended")
    with pytest.raises(Refused, match="disk is full or failing"):
        talk.send("Lost?")
    assert not (devbox.cwd / "unrecorded").exists()
    engine.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert devbox.json("exec", "Again", "--conversation", talk.id)["answer"] == "Back."
    assert model.messages("user") == ["Begin", "Again"]


def test_after_an_upgrade_a_busy_engine_finishes_first_and_keeps_its_keys(tmp_path, model):
    site = tmp_path / "site"
    for package in (farhand_proto, farhand_server):
        shutil.copytree(Path(package.__file__).parent, site / package.__name__)
    with Machine(tmp_path / "user", PYTHONPATH=str(site)) as machine:
        machine.repository()
        settings = machine.home.make(machine.home.root) / "config.toml"
        settings.write_text('[permissions]\ndeny = ["run rm"]\n')
        machine.run("engine", "start", env={"OPENAI_BASE_URL": model.url})
        gate = Gate()
        model.script([working := Gate(), "The task is finished."])
        work = Work(machine, machine.link(), machine.cwd)
        key = work.start()
        working.wait()
        model.script([gate, call("bash", command="rm calc.py")], "Finished.", "Still here.")
        talk = Talk(machine.link(), machine.cwd)
        talk.send("Work")
        # The engine imports these two only with its first command.
        (site / "farhand_server/permissions/shell.py").unlink()
        (site / "farhand_server/permissions/denied_commands.py").write_text("import only_in_99")
        version = site / "farhand_proto/version.py"
        version.write_text(version.read_text().replace(VERSION, "99.0.0"))
        until(lambda: machine.json("engine", "status")["upgrade"] == "99.0.0")
        assert machine.json("engine", "status")["version"] == VERSION
        gate.open()
        assert '"run rm"' in talk.next("tool_result").text
        assert talk.next("turn_ended").stop == pb.STOP_DONE
        assert machine.json("engine", "status")["version"] == VERSION
        working.open()
        until(lambda: machine.home.lock.read_text() == "99.0.0")
        assert work.show(key).result.report == "The task is finished."
        assert talk.turn("And now?").stop == pb.STOP_DONE
        assert machine.json("engine", "status")["version"] == "99.0.0"


@pytest.mark.skipif(not psutil.LINUX, reason="needs Linux, for a systemd unit")
def test_install_writes_a_unit_whose_process_takes_over_from_an_engine_that_dies(tmp_path):
    with Machine(tmp_path / "user", PATH=fake_service_manager(tmp_path)) as machine:
        unit = Path(machine.json("engine", "install")["path"])
        assert unit == machine.user_home / ".config/systemd/user/farhand.service"
        asked = (tmp_path / "asked").read_text()
        assert "--user enable --now farhand.service" in asked and "enable-linger" in asked
        [first] = machine.engines()
        [command] = [line[10:] for line in unit.read_text().splitlines() if "ExecStart=" in line]
        service = psutil.Popen(f"exec {command} </dev/null", shell=True, env=machine.environment)
        first.kill()
        until(lambda: machine.json("engine", "status", code=None)["pid"] == service.pid)
        machine.run("engine", "uninstall")
        assert not unit.exists()
        machine.run("engine", "stop")
        assert service.wait() == 0


def test_a_launchd_agent_restarts_a_crashed_engine_but_not_a_stopped_one(machine, monkeypatch):
    monkeypatch.setenv("HOME", str(machine.user_home))
    service = UserService(machine.home, platform="darwin")
    service.write()
    agent = plistlib.loads((machine.user_home / "Library/LaunchAgents/farhand.plist").read_bytes())
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
    assert agent["EnvironmentVariables"] == {"FARHAND_HOME": str(machine.home.root)}
