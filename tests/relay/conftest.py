import pytest

from harness.relay import Machine, local_relay


@pytest.fixture
async def relay():
    async with local_relay() as relay:
        yield relay


@pytest.fixture
async def machine(relay):
    async with Machine().serving(relay) as machine:
        yield machine
