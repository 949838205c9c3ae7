"""One engine for many tests, each of which gets its own repository, model and settings."""

import pytest

from farhand_proto.providers_pb2 import ConnectRequest
from farhand_proto.wire import new_id
from harness.machine import Machine
from harness.talk import Talk


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("shared")) as machine:
        yield machine, machine.link()


@pytest.fixture
def settings(shared):
    """Replaces the machine's settings. Commands ask, on any system, unless `sandbox` is set."""

    def write(text="", *, sandbox=False):
        text += "" if sandbox else "\n[sandbox]\nenabled = false\n"
        (shared[0].home.root / "config.toml").write_text(text)

    write()
    return write


@pytest.fixture
def folder(shared):
    return shared[0].repository(new_id(8))


@pytest.fixture
def chat(shared, settings, folder, model):
    talk = Talk(shared[1], folder)
    talk.call("providers.Connect", ConnectRequest(name="scripted", base_url=model.url, model="one"))
    return talk
