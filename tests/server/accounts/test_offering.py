"""Which turns get an account's tools, and what asks before a read."""

import json

from farhand_client.link.follow import watch
from farhand_proto.conversations_pb2 import SendRequest
from farhand_proto.programs_pb2 import RunRequest
from farhand_server.tasks.approaches import solo
from harness.model import call
from harness.services import TOKEN, Slack
from harness.talk import Talk
from harness.work import Work

OVERVIEW = {"services", "use_service"}


def test_nothing_is_offered_until_an_account_is_connected_and_then_loaded(agent, model):
    def first_request():
        model.script("Hello.")
        Talk(agent.link, agent.workspace).turn("Hi")
        return json.dumps(model.requests[-1]["tools"])

    bare = first_request()
    assert "service" not in bare and "account" not in bare
    with Slack() as slack:
        agent.connect("slack", key=TOKEN, url=slack.api)
        assert agent.unasked("services").startswith('slack ("me at Acme"): slack_search, ')
        assert agent.offered() > OVERVIEW and "slack_search" not in agent.offered()
        assert "There are: slack" in agent.unasked("use_service", name="google")
        assert "slack_send" in agent.unasked("use_service", name="Slack")
        assert "slack_search" in agent.offered()
    agent.disconnect("slack")
    assert first_request() == bare


def test_a_read_asks_until_it_is_allowed_always_and_a_send_asks_still(agent, slack, model):
    model.script(call("slack_list_channels"), call("slack_list_channels", page="200"), "Done.")
    agent.send("Go")
    question = agent.next("question_asked")
    assert question.rules == ["tool account:slack"] and len(slack.requests) == 1
    agent.answer(question, "always")
    agent.next("turn_ended")
    assert agent.asked("slack_send", channel="#room-1", text="Hi")[1].startswith("Posted")

    config = agent.machine.home.root / "config.toml"
    config.write_text('[permissions]\ndeny = ["tool slack_send"]\n')
    assert "There is no tool" in agent.unasked("slack_send", channel="#room-1", text="Hi")
    config.write_text('[permissions]\ndeny = ["tool account:slack"]\n')
    assert "deny all of its tools" in agent.unasked("services")


def test_seats_and_programs_get_only_what_is_named_for_them(agent, slack, google, model):
    work = Work(agent.machine, agent.link, agent.machine.cwd)
    for servers, has in ((["slack"], False), (["account:slack"], True)):
        (approach := solo()).seats[0].servers.extend(servers)
        model.script([call("slack_list_channels"), call("gmail_search")], "Nothing to change.")
        work.run(approach=approach, yolo=True)
        channels, mail = model.messages("tool")
        assert ("room-1" in channels, "services" in agent.offered()) == (has, has)
        assert "There is no tool" in mail

    (folder := agent.machine.cwd / ".farhand/programs").mkdir(parents=True)
    program = 'prompt = "Go"\ntools = ["gmail_search"]\n[output]\ntype = "object"\n'
    (folder / "digest.toml").write_text(program)
    model.script("{}")
    send = SendRequest(conversation=agent.id, place={"workspace": agent.workspace})
    started = agent.call("programs.Run", RunRequest(program="digest", input="{}", send=send))
    for update in watch(agent.link, agent.id, started.position):
        if any(event.HasField("turn_ended") for event in update.events):
            break
    assert agent.offered() == {"gmail_search"}
