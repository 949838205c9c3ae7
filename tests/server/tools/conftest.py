import json
import os
import sys

import pytest

from farhand_server.tools import belt
from farhand_server.tools.tool import Context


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


@pytest.fixture(autouse=True)
def _keep_the_recursion_limit():
    """The reader of pages, which is meant for a process of its own, raises it."""
    limit = sys.getrecursionlimit()
    yield
    sys.setrecursionlimit(limit)
