import gc
import os
import shutil
import sys

import pytest
from hypothesis import HealthCheck, settings

# gRPC's fork handlers abort children of a process that has used it.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _remove_socket_folders():
    """A home with a long path, as most have here, makes a folder in /tmp when it is looked at."""
    from farhand_proto.home import Home

    made, look = set(), Home.sockets.fget

    def sockets(home):
        if (folder := look(home)) != home.state:
            made.add(folder)
        return folder

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Home, "sockets", property(sockets))
        yield
    for folder in made:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def model():
    from harness.model import ScriptedModel

    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def site():
    from harness.site import Site

    with Site() as made:
        yield made


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path.resolve() / "workspace"
    folder.mkdir()
    return folder


@pytest.fixture
def machine(tmp_path):
    """A machine with no engine and no model yet."""
    from harness.machine import Machine

    with Machine(tmp_path / "machine") as made:
        yield made


@pytest.fixture
def devbox(machine, model):
    """A machine with a repository as its current directory, and the scripted model connected."""
    machine.repository()
    machine.connect(model)
    return machine


@pytest.fixture(params=["local", "ssh", "relay"])
def road(request, tmp_path, model):
    """Each road in turn. For fewer, parametrize `road` with `indirect=True`."""
    from harness.roads import open_road

    with open_road(request.param, tmp_path, model) as opened:
        yield opened


def pytest_addoption(parser):
    parser.addoption("--real-model", metavar="URL", help="also test against this model server")
    parser.addoption("--captures", metavar="FOLDER", help="also read these captured model streams")
    parser.addoption("--cold", action="store_true", help="fork no engine or command: start each")


def pytest_configure(config):
    from harness import forking

    forking.enabled = sys.platform == "linux" and not config.getoption("cold")
    config.addinivalue_line("markers", "lengthy: takes ten seconds or more, so it begins first")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    # It makes much that lives for the whole run, and little to free.
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_collection_modifyitems(config, items):
    if not config.getoption("captures"):
        items[:] = [item for item in items if item.name != "test_captures_of_real_servers"]
    if workers := getattr(config, "workerinput", {}).get("workercount"):
        items[:] = _lengthy_first(items, workers)


def _lengthy_first(items, workers):
    """xdist deals each worker an equal run of the list. Each run begins with lengthy tests."""
    lengthy = [item for item in items if item.get_closest_marker("lengthy")]
    rest = [item for item in items if not item.get_closest_marker("lengthy")]
    dealt = []
    for worker in range(workers):
        share = (len(items) - len(dealt)) // (workers - worker)
        own = lengthy[worker::workers]
        room = max(share - len(own), 0)
        dealt, rest = dealt + own + rest[:room], rest[room:]
    return dealt + rest


def pytest_ignore_collect(collection_path, config):
    if collection_path.name == "test_real_model.py" and not config.getoption("real_model"):
        return True
    return None


@pytest.fixture
def talk(devbox):
    """A new conversation in the devbox's repository."""
    from harness.talk import Talk

    return Talk(devbox.link(), devbox.cwd)
