"""Saved programs, through the command and the engine."""

import re
import shlex
from pathlib import Path

import pytest

from farhand_client.errors import Refused
from farhand_client.link.follow import watch
from farhand_proto import events_pb2 as pb
from farhand_proto.conversations_pb2 import ListRequest, SendRequest
from farhand_proto.memory_pb2 import AddNoteRequest, ForgetRequest
from farhand_proto.programs_pb2 import RunRequest
from harness.model import LENGTH, Gate, call

PAGE = (Path(__file__).parents[3] / "docs" / "programs.md").read_text()
TRIAGE = re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1]
GOOD = '{"severity": "high", "files": ["calc.py"]}'


def save(folder, name, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode())


def test_the_manuals_example_runs_as_printed_when_saved_on_windows(shared, chat, folder, model):
    machine = shared[0]
    save(folder / ".farhand/programs", "Triage.toml", "\ufeff" + TRIAGE.replace("\n", "\r\n"))
    model.script(call("read", path="calc.py"), call("write", path="calc.py", content=""))
    model.script(f"I read [calc.py](calc.py).\n```json\n{GOOD}\n```\nThat is all.")
    (good, printed), (bad, refusal) = re.findall(r"\$ farhand (run .*)\n(.*\n)", PAGE)
    assert machine.run(*shlex.split(bad), code=1).stderr == refusal.replace("triage", "Triage")
    assert not model.bodies
    note = chat.call("memory.Add", AddNoteRequest(text="A private note")).note
    assert machine.run(*shlex.split(good)).stdout == printed
    chat.call("memory.Forget", ForgetRequest(ids=[note.id]))
    assert b"private note" not in model.bodies[-1]
    assert {tool["function"]["name"] for tool in model.requests[0]["tools"]} == {
        "read",
        "grep",
        "find",
    }
    assert '"add(2, 3) gives -1"\nName at most 3 files' in model.messages("user")[0]
    assert "There is no tool 'write'" in model.messages("tool")[1]
    assert (folder / "calc.py").read_text()


def test_an_output_is_repaired_twice_and_no_more(shared, chat, folder, model):
    save(folder, "triage.toml", TRIAGE)
    model.script("It is calc.py.", '{"severity": "dire", "files": []}', '{"severity": "low"}', GOOD)
    words = "run", "triage.toml", "--input", "-"
    ended = shared[0].json(*words, stdin='\ufeff{"report":\r\n"x"}', code=2)
    assert (ended["stop"], ended["steps"], ended["answer"]) == ("incomplete", 3, "")
    assert "after 2 repairs: output: 'files' is a required property" in ended["error"]
    _, first, second = model.messages("user")
    assert "it is not JSON" in first and 'output.severity: "dire" is not one of' in second


def test_the_engine_sees_a_run_through_a_killed_client_and_a_question(shared, chat, folder, model):
    machine, gate = shared[0], Gate()
    save(
        machine.home.root / "programs",
        "count.toml",
        "\n".join(['prompt = "Count."', 'tools = ["bash"]', 'output.type = "integer"']),
    )
    model.script([gate, "Many."], call("bash", command="touch made"), "Two.", ["4", LENGTH], "2")
    client = machine.start("run", "COUNT", "--stream-json")
    gate.wait()
    client.kill()
    gate.open()

    chat.id = chat.call("conversations.List", ListRequest(limit=1)).conversations[0].id
    events = (
        event for update in watch(chat.link, chat.id, pb.Position()) for event in update.events
    )
    question = next(e.question_asked for e in events if e.HasField("question_asked"))
    assert question.kind == "permission" and not (folder / "made").exists()
    chat.answer(question, "allow")
    assert next(e for e in events if e.HasField("turn_ended")).turn_ended.stop == pb.STOP_DONE
    assert chat.events("program_output") == ["42"]
    # What is said in it afterwards is an ordinary message.
    model.script("Plain words.")
    assert chat.turn("Thanks").stop == pb.STOP_DONE
    assert len(model.requests[-1]["tools"]) > 1


def test_programs_are_listed_and_what_cannot_run_costs_nothing(shared, chat, folder, model):
    machine, programs = shared[0], folder / ".farhand/programs"
    save(machine.home.root / "programs", "triage.toml", "hidden by the project's")
    save(programs, "triage.toml", TRIAGE)
    save(programs, "typo.toml", TRIAGE.replace('"grep"', '"grpe"'))
    save(programs, "absent.toml", TRIAGE.replace('"grep"', '"mcp__tracker"'))
    (programs / "link.toml").symlink_to(machine.user_home / ".profile")
    rows = {row["name"]: row for row in machine.json("run")}
    assert (rows["triage"]["input"], rows["triage"]["error"]) == (["report", "most"], None)
    assert (
        'typo.toml, line 2: there is no tool "grpe". Did you mean "grep"?' in rows["typo"]["error"]
    )
    assert "leads outside the project" in rows["link"]["error"]

    def run(program, typed='{"report": "x"}'):
        send = SendRequest(conversation=chat.id, place={"workspace": chat.workspace})
        return chat.call("programs.Run", RunRequest(program=program, input=typed, send=send))

    for arguments, cause in [
        (["traige"], 'Did you mean "triage"'),
        (["sub/triage.toml"], f"There is no file {folder}/sub/triage.toml"),
        (["link"], "leads outside the project"),
        (["triage", " " * 600_000], "may have 512 KB"),
    ]:
        with pytest.raises(Refused, match=re.escape(cause)):
            run(*arguments)
    events = (
        e for update in watch(chat.link, chat.id, run("absent").position) for e in update.events
    )
    assert (
        "needs mcp__tracker" in next(e for e in events if e.HasField("turn_ended")).turn_ended.error
    )
    assert not model.bodies
