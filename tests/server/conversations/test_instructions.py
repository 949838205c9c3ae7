"""Instructions, skills, prompt files, versions and discussions, as a conversation meets them."""

import json
import shutil

import pytest

from farhand_client.errors import Refused
from farhand_proto import events_pb2 as pb
from farhand_proto.conversations_pb2 import Place
from farhand_proto.projects_pb2 import AnchorRequest, ShowProjectRequest, VersionsRequest
from farhand_proto.upkeep_pb2 import CheckRequest
from harness.files import lay
from harness.model import Gate, Tokens, call
from harness.talk import Talk


def system(request):
    return request["messages"][0]["content"]


def tools(request):
    return [tool["function"]["name"] for tool in request.get("tools", ())]


def test_each_message_pins_a_version_and_a_queued_one_keeps_its_own(chat, model, folder):
    lay(folder, {
        "AGENTS.md": "Rule one.",
        "map.txt": "The map.",
        ".farhand/config.toml": '[project]\ninstructions = "Be brief."\nbackground = ["map.txt"]\n'
        'setup = ["touch set-up"]\nchecks = ["make check"]',
    })  # fmt: skip
    model.script("Hello.", [gate := Gate(), call("write", path="a", content="")], "Done.", "Too.")
    chat.turn("Hello")
    chat.send("Write")
    gate.wait()
    lay(folder, {"AGENTS.md": "Rule two."})
    chat.send("Later", queue=True)
    lay(folder, {"AGENTS.md": "Rule three.", ".farhand/config.toml": 'permissions.edits = "ask"'})
    gate.open()
    question = chat.next("question_asked")
    assert question.text == f"Write this file?\n{folder / 'a'}"
    chat.answer(question, "allow")
    chat.next("turn_ended"), chat.next("turn_ended")

    first, _, third, queued = map(system, model.requests)
    assert first == third == queued.replace("Rule two.", "Rule one.") != queued
    assert all(said in first for said in ("The map.", "Be brief.", "touch set-up", "make check"))
    assert not (folder / "set-up").exists() and "skill" not in tools(model.requests[0])
    assert [message.pin.version for message in chat.events("user_message")] == [1, 1, 2]
    versions = chat.call("projects.Versions", VersionsRequest()).versions
    assert [each.number for each in versions] == [2, 1]
    assert versions[0].changes == "changed AGENTS.md"
    assert chat.call("projects.Show", ShowProjectRequest(number=1)).documents[0].text == "Rule one."
    assert chat.call("projects.Show", ShowProjectRequest()).number == 0
    with pytest.raises(Refused, match="no version 3"):
        chat.call("projects.Show", ShowProjectRequest(number=3))


def test_deeper_files_come_on_a_touch_and_mistakes_are_told_once(chat, model, folder):
    lay(folder, {
        "AGENTS.md": b"Fine\n\xff",
        "web/AGENTS.md": "Web rule.",
        "web/src/a.ts": "",
        "web/node_modules/pad/index.js": "",
        "web/node_modules/pad/AGENTS.md": "Stranger's rule.",
        "api/CLAUDE.md": "Api rule.",
        ".claude/rules/src.md": "---\npaths:\n  - **/src\n---\nSource rule.",
        ".claude/rules/ts.md": "---\npaths: '*.ts'\n---\nTyped rule.",
    })  # fmt: skip
    touch = call("read", path="web/src/a.ts")
    package = call("read", path="web/node_modules/pad/index.js")
    model.script([touch, touch, package], touch, "Read.", touch, "Again.", "In api.")
    chat.turn("Read")
    before, after, *_ = (json.dumps(request) for request in model.requests)
    assert "Web rule" not in before and "Typed rule" not in before
    assert "Web rule" in after and "Typed rule" in after and "Source rule" in after
    assert "Api rule" not in after and "Stranger" not in after
    lay(folder, {"web/AGENTS.md": "New rule."})
    chat.turn("Again")
    last = json.dumps(model.requests[-1])
    assert [last.count(f"{each} rule") for each in ("Web", "Typed", "New")] == [1, 1, 1]
    [told] = [each.text for each in chat.events("notice") if "UTF-8" in each.text]
    assert told.startswith("AGENTS.md, line 2:")
    findings = chat.call("upkeep.Check", CheckRequest(directory=str(folder))).findings
    assert [each.text for each in findings if each.area == "instructions"] == [told]

    Talk(chat.link, folder).turn("Hi", place=Place(directory=f"{folder}/api"))
    assert "Api rule" in system(model.requests[5])


def test_skills_load_on_use_and_commands_expand_on_the_engine(chat, model, folder, shared, request):
    skills = shared[0].user_home / ".claude"
    request.addfinalizer(lambda: shutil.rmtree(skills))
    lay(skills, {
        "skills/pdf/SKILL.md": "---\nname: pdf\ndescription: Fills forms\n---\nSee ref/api.md",
        "skills/pdf/ref/api.md": "The reference.",
        "skills/ship/SKILL.md": "---\ndisable-model-invocation: true\n---\nShip $ARGUMENTS",
    })  # fmt: skip
    lay(folder, {".opencode/command/review.md": "Review $1. !`touch ran`"})
    model.script(
        [call("skill", name="PDF"), call("skill", name="ship")],
        call("read", path=str(skills / "skills/pdf/ref/api.md")),
        "Done.",
        "Shipped.",
    )
    assert chat.turn("/review calc.py").stop == pb.STOP_DONE
    first = model.requests[0]
    assert "- pdf: Fills forms" in system(first) and "ship" not in system(first).lower()
    assert "See ref" not in json.dumps(first) and "skill" in tools(first)
    assert model.messages("user")[0].startswith("Review calc.py. !`touch ran`")
    assert chat.events("user_message")[0].text == "/review calc.py"
    assert not (folder / "ran").exists()
    loaded, hidden, reference = model.messages("tool")
    assert loaded.startswith("See ref/api.md") and "other files: ref/api.md" in loaded
    assert "There is no skill 'ship'" in hidden and "The reference." in reference
    chat.turn("/ship it")
    assert model.messages("user")[-1].startswith("Ship it")


def test_allowances_cap_each_turn(chat, model, folder, settings):
    def turn(project, stop):
        lay(folder, {".farhand/config.toml": project})
        ended = chat.turn("Go")
        assert ended.stop == stop and project.split()[0] in ended.error
        return ended.steps

    model.offer(price=(1, 1))
    model.otherwise = [Tokens(10_000, 0), call("ls")]
    settings("limits.turn_steps = 3")
    assert turn("limits.turn_steps = 2", pb.STOP_TURN_CAP) == 2
    assert turn("limits.turn_steps = 50", pb.STOP_TURN_CAP) == 3
    assert turn("limits.turn_usd = 0.015", pb.STOP_BUDGET) == 2
    model.script([gate := Gate(), "Late."])
    turn("limits.turn_minutes = 0.001", pb.STOP_DEADLINE)
    gate.open()


def test_commands_can_be_made_to_ask_and_lost_denials_stop_tools(chat, model, folder, settings):
    settings(sandbox=True)
    lay(folder, {".farhand/config.toml": 'permissions.commands = "ask"'})
    model.script(call("bash", command="true"), "No.", call("read", path="calc.py"), "Cannot.")
    chat.send("Run")
    chat.answer(chat.next("question_asked"), "deny")
    chat.next("turn_ended")
    lay(folder, {".farhand/config.toml": '\npermissions.deny = "read calc.py'})
    assert chat.turn("Read", yolo=True).stop == pb.STOP_DONE
    assert "must mend it" in model.messages("tool")[-1]
    assert "config.toml" in chat.events("notice")[-1].text


def test_a_discussion_has_no_tools_until_it_is_anchored(chat, model, folder):
    lay(folder, {"AGENTS.md": "House rule."})
    model.script(call("write", path="a", content=""), "Use a queue.", call("ls"), "Seen.")
    assert chat.send("Queue or stack?", place=Place(discussion=True)).conversation.discussion
    with pytest.raises(Refused, match="nowhere to run"):
        chat.send("ls", shell=True)
    chat.next("turn_ended")
    assert not tools(model.requests[0]) and "House rule" not in system(model.requests[0])
    assert "none in this conversation" in model.messages("tool")[0]
    with pytest.raises(Refused, match="not a directory"):
        chat.call("projects.Anchor", AnchorRequest(workspace=f"{folder}/none"))
    with pytest.raises(Refused, match="Farhand's own data"):
        chat.call("projects.Anchor", AnchorRequest(workspace=".farhand/state"))
    row = chat.call("projects.Anchor", AnchorRequest(workspace=str(folder)))
    assert (row.workspace, row.discussion, row.scratch) == (str(folder), False, False)
    chat.turn("Look")
    assert "House rule" in system(model.requests[-1]) and "calc.py" in model.messages("tool")[1]
    assert model.messages("user")[0] == "Queue or stack?"
    with pytest.raises(Refused, match="its workspace already"):
        chat.call("projects.Anchor", AnchorRequest(workspace="~"))
