"""When a watched job may set the agent going, and when its news has to wait."""

import pytest

from farhand_proto import events_pb2 as pb
from harness.model import Gate, Status, call

BUILD = call("bash", command="until [ -e go ]; do sleep 0.01; done; echo built", background=True)
WATCH = call("watch", id=1)


def test_a_headless_turn_lasts_until_the_watched_job_is_dealt_with(chat, model, folder):
    model.script(BUILD, WATCH, "Waiting.", "Still waiting.", "It is built.")
    chat.send("Build", yolo=True, headless=True)
    assert "Waiting for" in chat.next("notice").text
    chat.send("Any news?")
    assert chat.next("reply").text == "Still waiting."
    (folder / "go").touch()
    ended = chat.next("turn_ended")
    assert (ended.stop, ended.steps) == (pb.STOP_DONE, 5)
    assert "> built" in model.messages()[-1]


@pytest.mark.parametrize("ending", ["cap", "failure", "interrupt", "rewind"])
def test_news_waits_for_a_person_unless_the_agent_was_left_waiting(chat, model, folder, ending):
    gate = Gate()
    last = {"cap": call("ls"), "failure": Status(400), "interrupt": [gate], "rewind": "Waiting."}
    model.script(BUILD, WATCH, last[ending], "I see.")
    chat.send("Build", yolo=True, max_steps=3)
    if ending == "interrupt":
        gate.wait()
        chat.interrupt()
        gate.open()
    chat.next("turn_ended")
    if ending == "rewind":
        chat.rewind(chat.describe().points[0])
    (folder / "go").touch()
    assert chat.next("user_message").from_engine
    assert len(chat.events("turn_started")) == 1
    assert chat.turn("And?").steps == 1
    assert "> built" in model.messages()[-2]


def test_turns_that_jobs_begin_share_the_persons_cap_on_steps(chat, model, folder):
    model.script(BUILD, WATCH, "Waiting.")
    model.otherwise = call("ls")
    assert chat.turn("Build", yolo=True, max_steps=4).stop == pb.STOP_DONE
    (folder / "go").touch()
    woken = chat.next("turn_ended")
    assert (woken.stop, woken.steps) == (pb.STOP_TURN_CAP, 1)
    assert chat.turn("Go on", max_steps=2).steps == 2
