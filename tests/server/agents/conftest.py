"""One engine that has the real claude and codex and no provider, with one scripted model."""

import pytest

from farhand_proto.wire import new_id
from harness import agents
from harness.machine import Machine
from harness.model import ScriptedModel
from harness.talk import Talk


@pytest.fixture(scope="session")
def subscriber(tmp_path_factory):
    with ScriptedModel() as model, Machine(tmp_path_factory.mktemp("subscriber")) as machine:
        agents.install(machine, model)
        yield machine, model, machine.link()


@pytest.fixture
def machine(subscriber):
    (subscriber[0].home.root / "config.toml").write_text("")
    return subscriber[0]


@pytest.fixture
def model(subscriber):
    model = subscriber[1]
    model.forget()
    return model


@pytest.fixture
def chat(subscriber, machine):
    return Talk(subscriber[2], machine.repository(new_id(8)))
