import json
import os

import pytest

from farhand_server.tools import belt
from farhand_server.tools.tool import Context


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path.resolve() / "workspace"
    folder.mkdir()
    return folder


@pytest.fixture
def streamed():
    return []


@pytest.fixture
def context(workspace, streamed):
    home = workspace.with_name("home")
    home.mkdir()
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    return Context(workspace, environment, (workspace / "closed",), {}, streamed.append)


@pytest.fixture
def call(context):
    async def call(name, **arguments):
        result = await belt.parse(name, json.dumps(arguments)).run(context)
        # Protobuf takes only what UTF-8 can hold.
        (result.text + result.summary + result.diff + result.changed).encode()
        return result

    return call
