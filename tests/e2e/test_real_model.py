"""A real model in each wire format, through the relay. Opt in with `pytest --real-model URL`."""

import json

import pytest

from harness.machine import Machine
from harness.relay import relay_process
from harness.roads import pair

pytestmark = pytest.mark.timeout(1800)
APIS = ["chat", "messages", "responses"]


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    with (
        Machine(folder / "devbox") as devbox,
        Machine(folder / "laptop") as laptop,
        relay_process() as (_, relay),
    ):
        devbox.repository(**{"notes.txt": "The secret word is marzipan.\n"})
        yield laptop, f"{pair(devbox, laptop, relay)}:app"


@pytest.mark.parametrize("api", APIS)
def test_a_real_model_calls_a_tool_and_answers_from_its_result(api, machines, pytestconfig):
    laptop, at = machines
    url = pytestconfig.getoption("real_model")
    laptop.run("connect", "real", "--base-url", url, "--api", api, "--at", at)
    prompt = "Read the file at the relative path 'notes.txt', and tell me the secret word."
    client = laptop.start("exec", prompt, "--at", at, "--max-turns", "4", "--stream-json")
    *events, result = map(json.loads, client.communicate()[0].splitlines())
    results = [event["tool_result"]["text"] for event in events if event["type"] == "tool_result"]
    assert any("marzipan" in text for text in results), (events, result)
    assert result["ok"], result
    assert "marzipan" in result["answer"].lower()
    assert result["tokens"]["in"] > result["tokens"]["out"] > 0
    assert [event for event in events if event["type"] == "notice"] == []
