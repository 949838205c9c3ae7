"""`farhand connect`, `models` and `disconnect`, against servers on loopback."""

import re
import subprocess
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest

from farhand_client.link.sign_in import SignIn
from harness.machine import FARHAND
from harness.model import Status, Think, call
from harness.sign_in import KEY, OpenRouter, browser, code_on
from harness.terminal import ENTER, Terminal
from harness.waiting import until


@pytest.fixture
def router():
    with OpenRouter() as server:
        yield server


def on_a_terminal(machine, *words, **variables):
    environment = machine.environment | variables
    return Terminal([FARHAND, *words], env=environment, cwd=machine.cwd, columns=200)


def files_with(machine, text):
    paths = (path for path in machine.home.root.rglob("*") if path.is_file())
    return [path.name for path in paths if text.encode() in path.read_bytes()]


def test_a_custom_provider_from_connect_to_disconnect(machine, model):
    machine.repository()
    model.key = key = "sk-made-up-0123456789"
    model.offer(
        "big\x1b[2J", window=200_000, price=(2, 10), reasoning={"supported_efforts": ["low"]}
    )
    words = ["connect", "Work", "--base-url", model.url, "--api", "messages", "--key-stdin"]
    assert "Nothing was stored" in machine.run(*words, stdin="wrong-key\n", code=1).stderr
    connected = machine.json(*words, "--model", "one", stdin=f"{key}\r\n".encode("utf-16"))
    assert (connected["name"], connected["model"], connected["warning"]) == (
        "work",
        "work/one",
        None,
    )

    unknown, priced = machine.json("models")
    assert (unknown["id"], unknown["default"], unknown["input_usd"]) == ("work/one", True, None)
    assert (priced["window"], priced["output_usd"], priced["efforts"]) == (200_000, 10, ["low"])
    model.models = Status(500, f"broken for {key}")
    listed = machine.run("models", "BIG", "--refresh", code=1)
    assert listed.stdout.splitlines()[1:] == ["  work/big  200k    $2.00  $10.00  low"]
    assert "broken for [key]" in listed.stderr

    model.script([Think("Hm."), "\0\ud800", call("read", path="calc.py")], "It subtracts.")
    assert machine.json("exec", "What does it do?")["answer"] == "It subtracts."
    assert model.apis == ["messages"] * 2 and "a - b" in model.messages("tool")[0]
    model.key = "another"
    refused = machine.run("exec", "Again", code=None)
    assert f"farhand connect work --base-url {model.url} --api messages" in refused.stderr
    assert refused.returncode and key not in refused.stderr
    assert all(name.startswith("store.db") for name in files_with(machine, key))

    machine.run("disconnect", "WORK")
    assert 'no stored provider "work"' in machine.run("disconnect", "work", code=1).stderr


def test_bare_connect_offers_what_runs_and_a_typed_key_is_checked(machine, model, router):
    router.start_engine(machine)
    model.models = ["small", "large"]
    named = machine.run("connect", env={"OLLAMA_HOST": model.url}, code=1).stderr
    assert f'"farhand connect ollama --base-url {model.url} --model small"' in named
    with on_a_terminal(machine, "connect", OLLAMA_HOST=model.url) as terminal:
        terminal.wait_for(re.compile(r"(?s)1  Ollama, running at .* 2 models.*Which provider"))
        terminal.type(ENTER)
        terminal.wait_for("Which model")
        terminal.type(f"9{ENTER}2{ENTER}")
        assert terminal.wait_for_exit() == 0
        assert "The model is ollama/large." in terminal.text

    for key, code, said in (("sk-or-wrong-key", 1, "Nothing was stored"), (KEY, 0, router.default)):
        with on_a_terminal(machine, "connect", "openrouter") as terminal:
            terminal.wait_for("Enter to sign in with a browser")
            terminal.type(key + ENTER)
            assert terminal.wait_for_exit() == code
            assert said in terminal.text and key not in terminal.text
    router.key = "the first one was revoked"
    assert '"farhand connect openrouter"' in machine.run("models", "--refresh", code=1).stderr


@pytest.mark.parametrize("road", ["ssh", "relay"], indirect=True)
def test_a_sign_in_here_puts_the_key_on_the_far_machine_alone(road, router, tmp_path):
    words = ["connect", "openrouter", "--base-url", router.url, "--browser"]
    if road.name == "relay":
        road.run(*words, env={"BROWSER": browser(tmp_path)})
    else:
        assert "Invalid code" in road.run(*words, stdin="a-guess\n", code=1).stderr
        client = road.start(*words, stdin=subprocess.PIPE)
        url = next(line for line in client.stderr if line.startswith("http"))
        client.communicate(f" {code_on(url.strip())}\r\n")
        assert client.returncode == 0
    router.script("Hello.")
    assert road.json("exec", "Hi")["model"] == f"openrouter/{router.default}"
    assert files_with(road.devbox, KEY) and not files_with(road.laptop, KEY)


def test_the_sign_in_believes_only_its_own_path(tmp_path, monkeypatch):
    (script := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > "{tmp_path}/url"\n')
    script.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(script))
    sign_in, codes, seen = SignIn("http://127.0.0.1/v1"), [], tmp_path / "url"
    assert sign_in.open_browser(codes.append)
    url = until(lambda: seen.exists() and seen.read_text().strip())
    [callback] = parse_qs(urlsplit(url).query)["callback_url"]
    visit = build_opener(ProxyHandler({})).open
    for wrong in (f"{callback.rpartition('/')[0]}/guess?code=foreign", f"{callback}?error=denied"):
        with pytest.raises(HTTPError):
            visit(wrong)
    visit(f"{callback}?code=right").close()
    assert until(lambda: codes) == ["right"]
    sign_in.close()
