"""Turns: steering, interrupting, questions, retries and receipts."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from farhand_client.errors import Refused
from farhand_proto import events_pb2 as pb
from farhand_proto.wire import MAX_MESSAGE_BYTES
from harness.machine import is_alive
from harness.model import CUT, Call, Gate, Status, call
from harness.talk import Talk


def test_a_message_during_a_reply_steers_the_same_turn(chat, model):
    gate = Gate()
    model.script(["Going left", gate], "Going right.")
    chat.send("Go")
    gate.wait()
    chat.send("No, right")
    gate.open()
    assert chat.next("turn_ended").steps == 2
    assert model.messages()[1:] == ["Go", "Going left", "No, right"]
    assert len(chat.events("turn_started")) == 1


def test_an_interrupt_ends_a_command_with_its_children_and_every_call_has_a_result(chat, model):
    waiting = call("bash", command="sleep 600 & echo $! > child; echo begun; wait")
    model.script([waiting, call("write", path="later", content="x")], "Fine.")
    sent = chat.send("Wait", yolo=True)
    chat.hear("begun")
    assert chat.interrupt()
    workspace = sent.conversation.workspace
    with open(f"{workspace}/child") as child:
        assert not is_alive(int(child.read()))
    assert chat.next("turn_ended").stop == pb.STOP_INTERRUPTED
    assert chat.turn("And now?").stop == pb.STOP_DONE
    ran, never_ran = model.messages("tool")
    assert "interrupted as it ran" in ran and "begun" in ran
    assert "did nothing" in never_ran


def test_an_interrupt_keeps_what_was_said_and_a_late_one_stops_no_newer_turn(chat, model):
    first, second = Gate(), Gate()
    model.script(["Half a thou", first], [second, "Whole."])
    chat.send("Think")
    chat.hear("Half a thou")
    assert chat.interrupt()
    [reply] = chat.events("reply")
    assert (reply.text, reply.cut) == ("Half a thou", True)
    seen = chat.events()[-1].number
    chat.send("Again")
    assert not chat.interrupt(seen=seen)
    second.open()
    assert [chat.next("turn_ended").stop for _ in range(2)] == [pb.STOP_INTERRUPTED, pb.STOP_DONE]


def test_always_holds_for_the_workspace_and_deny_runs_nothing(chat, model, folder):
    model.script(call("bash", command="touch one"), "Done.")
    chat.send("One")
    chat.answer(chat.next("question_asked"), "Always")
    chat.next("turn_ended")

    model.script(call("bash", command="touch two"), call("bash", command="mkdir three"), "Done.")
    other = Talk(chat.link, folder)
    other.send("Two")
    question = other.next("question_asked")
    assert "mkdir three" in question.text
    with pytest.raises(Refused, match="one of: allow, always, deny"):
        other.answer(question, "maybe")
    other.answer(question, "deny")
    other.next("turn_ended")
    assert [(folder / name).exists() for name in ("one", "two", "three")] == [True, True, False]
    assert "denied" in model.messages("tool")[-1]


def test_an_answer_holds_only_for_what_was_shown(devbox, talk, model):
    harmless, precious = devbox.user_home / "harmless", devbox.user_home / "precious"
    (link := devbox.cwd / "link").symlink_to(harmless)
    model.script(call("write", path="link", content="x"))
    talk.send("Write")
    question = talk.next("question_asked")
    link.unlink()
    link.symlink_to(precious)
    talk.answer(question, "allow")
    assert str(precious) in talk.next("question_asked").text
    assert not precious.exists()


def test_of_many_answers_at_once_the_first_wins(chat, model, folder):
    model.script(call("bash", command="echo ran >> log"), "Done.")
    chat.send("Run")
    question = chat.next("question_asked")
    with ThreadPoolExecutor(8) as pool:
        answers = [pool.submit(chat.answer, question, "allow") for _ in range(8)]
    refusals = [str(answer.exception()) for answer in answers if answer.exception()]
    assert len(refusals) == 7
    assert all("has already answered" in refusal for refusal in refusals)
    chat.next("turn_ended")
    assert (folder / "log").read_text() == "ran\n"


def test_a_command_sent_again_gets_its_receipt_even_after_a_crash(devbox, talk, model):
    model.script("Once.")
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: talk.send("Hello", command_id="same"), range(4)))
    talk.next("turn_ended")
    devbox.kill_engine()
    devbox.start_engine()
    replies.append(talk.send("Hello", command_id="same"))
    assert all(reply == replies[0] for reply in replies)
    assert len(talk.events("user_message")) == len(model.bodies) == 1


def test_passing_faults_are_shown_and_retried_and_no_half_call_runs(chat, model, folder):
    failure = {"error": {"code": 500, "message": "the host fell over"}}
    half = call("write", path="half", content="x")
    slow_down = Status(429, "slow down", {"Retry-After": "0"})
    model.script(["Some", half, failure], slow_down, Call("read", '{"path": "ca'), [CUT], "Whole.")
    assert chat.turn("Go").stop == pb.STOP_DONE
    notices = [notice.text for notice in chat.events("notice")]
    assert len(notices) == 3
    assert "the host fell over" in notices[0] and "slow down" in notices[1]
    assert not (folder / "half").exists()
    assert "cut off or are not JSON" in model.messages("tool")[0]


def test_bad_messages_are_refused_and_leave_nothing_behind(devbox, talk):
    for text, fields, cause in [
        (" \n", {}, "empty"),
        ("x" * (MAX_MESSAGE_BYTES + 1), {}, "may have 1 MB"),
        ("Hello", {"timeout": float("nan")}, "timeout"),
        ("Hello", {"command_id": ""}, "command_id"),
        ("Hello", {"model": "nobody/one"}, "farhand connect nobody"),
    ]:
        with pytest.raises(Refused, match=cause):
            talk.send(text, **fields)
    talk.id = "../../escape"
    with pytest.raises(Refused, match="letters and digits"):
        talk.send("Hello")
    assert devbox.json("conversations") == []
