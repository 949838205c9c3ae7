"""One engine for the accounts' tests, each of which ends with nothing connected."""

import json

import pytest

from farhand_proto import accounts_pb2 as pb
from farhand_proto.providers_pb2 import ConnectRequest
from farhand_proto.wire import new_id
from harness.machine import Machine
from harness.model import call
from harness.services import CLIENT, TOKEN, Google, Slack, ends_at
from harness.talk import Talk


class Agent(Talk):
    def __init__(self, machine, link, model):
        super().__init__(link, machine.repository(new_id(8)))
        self.machine, self.model = machine, model

    def connect(self, name, **fields):
        return self.call("accounts.Connect", pb.ConnectAccountRequest(name=name, **fields))

    def disconnect(self, name, **fields):
        return self.call("accounts.Disconnect", pb.DisconnectAccountRequest(name=name, **fields))

    def sign_in(self, google, **fields):
        terms = {"client": CLIENT, "redirect_uri": "http://127.0.0.1:9/back", **fields}
        page = self.call("accounts.SignIn", pb.SignInRequest(url=google.url, **terms)).url
        return self.connect("google", redirected=ends_at(page))

    def accounts(self):
        return self.call("accounts.List", pb.ListAccountsRequest()).accounts

    def unasked(self, tool, **arguments):
        """What the model is told of a call in a turn that asks nothing."""
        self.model.script(call(tool, **arguments), "Done.")
        self.turn("Go", yolo=True)
        return self.model.messages("tool")[-1]

    def rows(self, tool, **arguments):
        lines = self.unasked(tool, **arguments).split("\n")
        return [json.loads(line) for line in lines if line.startswith(("{", '"'))]

    def asked(self, tool, choice="allow", **arguments):
        """A send's question, and what the model is told after that answer."""
        self.model.script(call(tool, **arguments), "Done.")
        self.send("Go")
        question = self.next("question_asked")
        assert question.choices == ["allow", "deny"] and not question.rules
        self.answer(question, choice)
        self.next("turn_ended")
        return question.text, self.model.messages("tool")[-1]

    def offered(self, request=-1):
        return {tool["function"]["name"] for tool in self.model.requests[request]["tools"]}


@pytest.fixture(scope="session")
def accounts_engine(tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("accounts")) as machine:
        yield machine, machine.link()


@pytest.fixture
def agent(accounts_engine, model):
    agent = Agent(*accounts_engine, model)
    (agent.machine.home.root / "config.toml").write_text("[sandbox]\nenabled = false\n")
    agent.call(
        "providers.Connect", ConnectRequest(name="scripted", base_url=model.url, model="one")
    )
    yield agent
    for account in agent.accounts():
        agent.disconnect(account.name, keep_grant=True)


@pytest.fixture
def google(agent):
    with Google() as google:
        agent.sign_in(google)
        yield google


@pytest.fixture
def slack(agent):
    with Slack() as slack:
        agent.connect("slack", key=TOKEN, url=slack.api)
        yield slack
