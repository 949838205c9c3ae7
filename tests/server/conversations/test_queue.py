"""Queued messages, a person's own commands, and background jobs."""

import json
from itertools import takewhile

import pytest

from farhand_client.errors import Refused
from farhand_client.link.follow import watch
from farhand_client.link.link import Link
from farhand_client.link.machines import Machines
from farhand_client.link.relay import RelayRoad
from farhand_proto import events_pb2 as pb
from farhand_proto.conversations_pb2 import BackgroundRequest, UnqueueRequest
from farhand_proto.wire import now
from farhand_server.agents.history import History
from harness.machine import is_alive
from harness.model import Gate, Status, call
from harness.talk import Talk
from harness.waiting import until


def queued(chat):
    return {e.message_queued.message.text: e.number for e in chat.describe().queued}


def test_queued_messages_go_in_order_after_the_turn_unless_cancelled(chat, model):
    gate = Gate()
    model.script([gate, "First."], "Second.", "Third.")
    chat.send("One")
    gate.wait()
    # A run's time counts from its turn's start, and a chat's from its launch.
    for text, since in (("Two", 0), ("Never", 0), ("Three", launch := now() - 1)):
        assert chat.send(text, queue=True, timeout=900, since=since).queued
    cancel = UnqueueRequest(number=queued(chat)["Never"])
    assert chat.call("conversations.Unqueue", cancel).message.text == "Never"
    opened = now()
    gate.open()
    assert [chat.next("turn_ended").steps for _ in range(3)] == [1, 1, 1]
    _, two, three = chat.events("turn_started")
    assert two.deadline - 900_000 == two.since >= opened and three.deadline == launch + 900_000
    assert model.messages()[1:] == ["One", "First.", "Two", "Second.", "Three"]
    with pytest.raises(Refused, match="no longer on the queue"):
        chat.call("conversations.Unqueue", UnqueueRequest(number=cancel.number))


def test_after_a_failed_turn_the_queue_waits_for_a_person(chat, model):
    gate = Gate()
    model.script(lambda _: gate.hold() or Status(400, "no"), "Two done.", "Three done.")
    chat.send("One")
    gate.wait()
    chat.send("Two", queue=True)
    chat.send("Three", queue=True)
    gate.open()
    assert chat.next("turn_ended").stop == pb.STOP_FAILED
    assert chat.turn("true", shell=True).stop == pb.STOP_DONE
    assert [*queued(chat)] == ["Two", "Three"]
    chat.call("conversations.Unqueue", UnqueueRequest(number=queued(chat)["Two"], send=True))
    assert [chat.next("turn_ended").stop for _ in range(2)] == [pb.STOP_DONE] * 2
    assert model.messages()[-3:] == ["Two", "Two done.", "Three"]


def test_a_persons_command_needs_no_answer_and_is_shown_with_the_next_message(chat, model, folder):
    model.script("I see.")
    chat.send("until [ -e go ]; do sleep 0.01; done; echo mine > mine; cat calc.py", shell=True)
    assert chat.send("What is wrong?").queued
    (folder / "go").touch()
    assert [chat.next("turn_ended").steps for _ in range(2)] == [0, 1]
    shown, asked = model.messages("user")
    assert "cat calc.py" in shown and "return a - b" in shown
    assert asked == "What is wrong?"
    chat.rewind(chat.describe().points[0])
    assert (folder / "mine").exists()


def test_a_watched_job_wakes_the_agent_in_a_new_turn(chat, model, folder):
    job = call("bash", command="until [ -e go ]; do sleep 0.01; done; echo built", background=True)
    model.script(job, call("watch", id=1), "Waiting.", "It is built.")
    assert chat.turn("Build", yolo=True).stop == pb.STOP_DONE
    updates = watch(chat.link, chat.id, pb.Position())
    assert next(updates).jobs == 1
    (folder / "go").touch()
    assert chat.next("turn_started").yolo
    assert chat.next("reply").text == "It is built."
    assert "exit 0" in model.messages()[-1] and "> built" in model.messages()[-1]
    assert next(update.jobs for update in updates if update.HasField("jobs")) == 0


def test_a_running_command_can_be_sent_to_the_background(chat, model, folder):
    with pytest.raises(Refused, match="no conversation"):
        chat.call("conversations.Background", BackgroundRequest())
    gate = Gate()
    slow = call("bash", command="echo early; until [ -e go ]; do sleep 0.01; done; echo late")
    model.script(slow, call("watch", id=1), [gate, "Meanwhile."], "Done.")
    chat.send("Run", yolo=True)
    chat.hear("early")
    chat.call("conversations.Background", BackgroundRequest())
    gate.wait()
    assert "early" in model.messages("tool")[0] and "job 1" in model.messages("tool")[0]
    with pytest.raises(Refused, match="No command is running"):
        chat.call("conversations.Background", BackgroundRequest())
    (folder / "go").touch()
    assert chat.next("user_message").text == "Run"
    assert "> late" in chat.next("user_message").text
    gate.open()
    assert chat.next("turn_ended").steps == 4


@pytest.mark.parametrize("road", ["relay"], indirect=True)
def test_revoking_a_device_stops_what_it_began_or_allowed_and_drops_what_it_queued(road, model):
    link = Link(RelayRoad(Machines(road.laptop.home).paired(road.machine_name)), patience=30)
    device = Talk(link, road.repository)
    gate = Gate()
    job = call("bash", command="echo $$ > pid; mv pid job; exec sleep 600", background=True)
    model.script(job, "Started.", lambda _: gate.hold() or Status(400, "no"))
    device.turn("Serve", yolo=True)
    until((road.repository / "job").exists, "the job's start")
    failing = Talk(device.link, road.repository)
    failing.send("Fail")
    gate.wait()
    failing.send("Later", queue=True)
    gate.open()
    failing.next("turn_ended")

    owners = Talk(road.devbox.link(), road.repository)
    model.script(call("bash", command="sleep 600"))
    owners.send("Wait")
    device.answer(owners.next("question_asked"), "allow")
    owners.next("tool_started")

    # The owner's turn, begun by the end of a job that the device allowed.
    woken, thinking = Talk(owners.link, road.repository), Gate()
    job = call("bash", command="until [ -e go ]; do sleep 0.01; done", background=True)
    model.script(job, call("watch", id=1), "Waiting.", [thinking])
    woken.send("Build")
    device.answer(woken.next("question_asked"), "allow")
    woken.next("turn_ended")
    (road.repository / "go").touch()
    thinking.wait()

    server = {"command": "sh", "args": ["-c", "echo $$ > pid; mv pid server; exec sleep 600"]}
    (road.repository / ".mcp.json").write_text(json.dumps({"mcpServers": {"app": server}}))
    trusting = Talk(device.link, road.repository)
    trusting.send("Use the server")
    device.answer(trusting.next("question_asked"), "allow")
    until((road.repository / "server").exists, "the server's start")

    paused = road.devbox.json("devices", "revoke", "laptop")["paused"]
    assert set(paused) == {device.id, owners.id, woken.id, trusting.id}
    assert "revoked" in owners.next("turn_ended").error
    assert not is_alive(int((road.repository / "server").read_text()))
    assert not is_alive(int((road.repository / "job").read_text()))
    link.close()
    failing.link = road.devbox.link()
    assert queued(failing) == {}

    # After a restart, the journal alone tells who has directed a turn.
    replayed = History()
    for event in takewhile(lambda event: not event.HasField("turn_ended"), owners.events()):
        replayed.apply(event)
    assert owners.events("question_closed")[0].fingerprint in replayed.turn.fingerprints
