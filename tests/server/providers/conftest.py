import functools

import pytest

from farhand_server.providers.http import Http
from harness.wire import APIS, Wire


@pytest.fixture
async def http():
    client = Http()
    yield client
    await client.close()


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture
def wired(http, model):
    """Makes a Wire from a format's name and the provider's fields."""
    return functools.partial(Wire, http, model)
