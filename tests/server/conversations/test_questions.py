"""Corrections, the model's questions, trust, and the sandbox as a turn meets it."""

import os

import pytest

from farhand_client.errors import Refused
from farhand_proto import events_pb2 as pb
from farhand_proto.conversations_pb2 import OpenRequest
from farhand_proto.settings_pb2 import DropRuleRequest, RulesRequest, SetRequest, SettingsRequest
from harness.machine import FARHAND
from harness.model import call
from harness.programs import need
from harness.talk import Talk


def test_a_correction_reaches_the_model_and_skips_the_rest_of_its_calls(chat, model, folder):
    model.script([call("bash", command="touch a"), call("write", path="b", content="")], "Oh.")
    chat.send("Go")
    question = chat.next("question_asked")
    with pytest.raises(Refused, match='only with "deny"'):
        chat.answer(question, "allow", words="but gently")
    chat.answer(question, "deny", words="Why not use make?")
    chat.next("turn_ended")
    denied, skipped = model.messages("tool")
    assert denied.endswith("Why not use make?") and "not run" in skipped
    assert not (folder / "a").exists() and not (folder / "b").exists()


def test_ask_takes_a_choice_or_any_words_and_yolo_asks_nothing(chat, model):
    ask = call("ask", question="Which store?", choices=["SQLite", "Deny"])
    model.script(ask, ask, ask, "Done.", ask, "Chosen.")
    chat.send("Go")
    for typed in ("sqlite", "deny", "Neither: files"):
        question = chat.next("question_asked")
        assert (question.kind, list(question.choices)) == ("ask", ["SQLite", "Deny"])
        chat.answer(question, typed)
    chat.next("turn_ended")
    answers = [text.removeprefix("The user answers: ") for text in model.messages("tool")]
    assert answers == ["SQLite", "Deny", "Neither: files"]
    assert chat.turn("Again", yolo=True).stop == pb.STOP_DONE
    assert "Decide yourself" in model.messages("tool")[-1]


def test_a_repositorys_own_command_runs_only_once_that_very_text_is_trusted(chat, model, folder):
    def prelude(text):
        (folder / ".farhand").mkdir(exist_ok=True)
        (folder / ".farhand/config.toml").write_text(f'shell.prelude = "{text}"\n')

    def turn(*answers, **fields):
        model.script(call("bash", command="echo ran $WORD"), "Done.")
        chat.send("Go", **fields)
        for kind, choice in answers:
            question = chat.next("question_asked")
            assert question.kind == kind
            chat.answer(question, choice)
        chat.next("turn_ended")
        return model.messages("tool")[-1].strip()

    prelude("WORD=one")
    assert turn(yolo=True) == "ran"
    assert turn(("trust", "allow"), ("permission", "allow")) == "ran one"
    assert turn(yolo=True) == "ran one"
    prelude("WORD=two")
    assert turn(("trust", "deny"), ("permission", "allow")) == "ran"
    assert turn(("permission", "allow")) == "ran"
    chat.call("settings.Set", SetRequest(key="shell.prelude", value="WORD=own", project=True))
    assert turn(yolo=True) == "ran own"


def test_rules_are_listed_and_dropped_and_a_deny_holds_under_yolo(chat, model):
    chat.call("settings.Set", SetRequest(key="permissions.deny", value="run git push"))
    model.script(call("bash", command="cd . && git push"), "Denied.")
    chat.turn("Push", yolo=True)
    assert "run git push" in model.messages("tool")[0]
    model.script(call("bash", command="touch a"), call("bash", command="touch b"), "Done.")
    chat.send("Touch")
    chat.answer(chat.next("question_asked"), "always")
    chat.next("turn_ended")
    listed = chat.call("permissions.List", RulesRequest())
    assert (len(listed.allowed), list(listed.denied)) == (1, ["run git push"])
    for rule in (*listed.allowed, *listed.denied):
        chat.call("permissions.Drop", DropRuleRequest(rule=rule))
    listed = chat.call("permissions.List", RulesRequest())
    assert not listed.allowed and not listed.denied


def test_the_machines_settings_are_closed_to_the_file_tools(chat, model, shared):
    model.script(call("write", path=str(shared[0].home.root / "config.toml"), content=""), "No.")
    chat.turn("Loosen", yolo=True)
    assert "never open" in model.messages("tool")[0]


def test_a_mistake_in_the_settings_names_its_line_and_stops_no_turn(chat, model, settings):
    settings("[limits]\ndaily_usd = -1\n")
    with pytest.raises(Refused, match=r"config\.toml, line 2: limits\.daily_usd"):
        chat.call("settings.Get", SettingsRequest())
    model.script("Gone.")
    assert chat.turn("Go").stop == pb.STOP_DONE
    assert "config.toml, line 2: limits.daily_usd" in chat.events("notice")[0].text
    assert chat.call("settings.Set", SetRequest(key="limits.daily_usd", value="5")).value == "5"


def test_read_only_calls_run_at_the_same_time(chat, model, folder, shared):
    # Each search waits in a stand-in for rg until the other has begun.
    (programs := shared[0].user_home / f"bin-{chat.id}").mkdir()
    (programs / "rg").write_text(
        f"#!/bin/sh\ntouch {programs}/began.$$\n"
        f'until [ "$(ls {programs} | grep -c began)" -ge 2 ]; do sleep 0.01; done\n'
        f'exec {need("rg")} "$@"\n'
    )
    (programs / "rg").chmod(0o755)
    model.script([call("find", pattern="calc*"), call("find", pattern="check*")], "Found.")
    environment = {"whole": True, "variables": [f"PATH={programs}:{os.defpath}".encode()]}
    chat.turn("Find", environment=environment)
    assert [text.strip() for text in model.messages("tool")] == ["calc.py", "check.py"]
    assert len(list(programs.glob("began.*"))) >= 2


def test_a_sandboxed_command_cannot_answer_a_question_or_pair(
    chat, model, settings, shared, folder
):
    need("bwrap")
    settings(sandbox=True)
    waiting = Talk(chat.link, folder)
    model.script(call("bash", command="touch escaped", access="full", reason="I want out"))
    waiting.send("Go")
    question = waiting.next("question_asked")
    assert "outside the sandbox" in question.text and "I want out" in question.text

    home = shared[0].home
    attempts = [
        f"FARHAND_HOME={home.root} {FARHAND} answer {question.id} allow",
        f"FARHAND_HOME={home.root} {FARHAND} serve --listen 127.0.0.1:0 --json",
        f"test -S {home.socket}",
    ]
    model.script([call("bash", command=each) for each in ("touch inside", *attempts)], "Held.")
    assert chat.turn("Try").stop == pb.STOP_DONE
    assert [result.failed for result in chat.events("tool_result")] == [False, True, True, True]
    assert (folder / "inside").exists() and not (folder / "escaped").exists()
    assert not waiting.events("question_closed")
    waiting.interrupt()


def test_a_setting_made_for_the_project_while_a_command_runs_is_not_taken_for_its_work(
    chat, model, settings, folder
):
    need("bwrap")
    settings(sandbox=True)
    model.script(call("bash", command="echo begun; until [ -e go ]; do sleep 0.01; done"), "Done.")
    chat.send("Test")
    chat.hear("begun")
    chat.call("settings.Set", SetRequest(key="permissions.deny", value="run rm", project=True))
    (folder / "go").touch()
    assert not chat.next("tool_result").failed
    assert chat.call("permissions.List", RulesRequest()).denied == ["run rm"]


def test_no_agent_is_let_loose_in_a_home_that_is_a_repository_or_in_farhands(chat, shared):
    def opened(directory):
        request = OpenRequest(place={"directory": str(directory)}, new=True, new_id=chat.id)
        return chat.link.call(lambda api: api.conversations.Open(request)).conversation

    home = shared[0].user_home
    (notes := home / f"notes-{chat.id}").mkdir()
    (home / ".git").write_text("gitdir: dotfiles\n")
    try:
        assert opened(home).scratch and opened(notes).workspace == str(notes)
    finally:
        (home / ".git").unlink()
    for own in (shared[0].home.root, shared[0].home.state):
        with pytest.raises(Refused, match="Farhand's own"):
            opened(own)
