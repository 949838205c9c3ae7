"""A real model, through the relay. Opt in with `pytest --real-model URL`."""

import json

import pytest

from harness.machine import Machine
from harness.relay import relay_process
from harness.roads import pair


@pytest.mark.timeout(1800)
def test_a_real_model_calls_a_tool_and_answers_from_its_result(tmp_path, pytestconfig):
    with (
        Machine(tmp_path / "devbox") as devbox,
        Machine(tmp_path / "laptop") as laptop,
        relay_process() as (_, relay),
    ):
        devbox.repository(**{"notes.txt": "The secret word is marzipan.\n"})
        devbox.run("connect", "real", "--base-url", pytestconfig.getoption("real_model"))
        at = f"{pair(devbox, laptop, relay)}:app"
        prompt = "Read the file at the relative path 'notes.txt', and tell me the secret word."
        client = laptop.start("exec", prompt, "--at", at, "--max-turns", "4", "--stream-json")
        *events, result = map(json.loads, client.communicate()[0].splitlines())
    results = [event["tool_result"]["text"] for event in events if event["type"] == "tool_result"]
    assert any("marzipan" in text for text in results), events
    assert result["ok"], result
    assert "marzipan" in result["answer"].lower()
