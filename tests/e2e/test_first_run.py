"""First run and /connect, in a real terminal."""

import re

from harness.machine import FARHAND
from harness.sign_in import KEY, OpenRouter, browser, code_on
from harness.terminal import DOWN, ENTER, ESC, Terminal, ctrl


def test_a_pasted_key_is_masked_and_checked_and_then_comes_the_limit(machine, model):
    machine.repository()
    model.models = ["small", "large"]
    environment = machine.environment | {"OLLAMA_HOST": model.url}
    with OpenRouter() as router:
        router.start_engine(machine)
        with Terminal([FARHAND], env=environment, cwd=machine.cwd) as screen:
            screen.wait_for(re.compile("Found\n ▸ Ollama +2 models, running"))
            assert "See the demo" in screen.screen
            screen.press(DOWN * 2, re.compile("▸ OpenRouter +paste a key"))
            screen.paste("sk-or-mistyped\n")
            screen.wait_for(f"❯ {'•' * 14}\n")
            screen.press(ENTER, "401")
            screen.type(ctrl("u"))
            screen.paste(KEY)
            screen.press(ENTER, "2 of 2: the daily limit")
            screen.press(f"lots{ENTER}", "such as 20 or 7.50")
            screen.press(f"{ctrl('u')}$7.50{ENTER}", "limit is $7.50.")
            router.script("Hello from the router.")
            screen.press(f"hi{ENTER}", "Hello from the router.")
            assert b"sk-or" not in screen.output

            screen.press(f"/connect{ENTER}", re.compile("▸ OpenRouter +2 models, ready"))
            screen.press(DOWN, "▸ Ollama")
            screen.press(ENTER, "Which of ollama's models?")
            screen.press(DOWN, "▸ large")
            screen.press(ENTER, "The model is ollama/large.")
            assert not screen.on_alternate_screen

            screen.press(f"/connect{ENTER}", re.compile("Ollama +2 models, ready"))
            screen.press(DOWN * 2, re.compile("▸ OpenRouter +sign in"))
            url = screen.press(ENTER, re.compile(r"\n(http\S+\n\S+)\n\n ❯"))[1]
            screen.paste(code_on(url.replace("\n", "")))
            screen.wait_for("❯ •")
            screen.type(ENTER)
            screen.wait_until(lambda: screen.text.count("Connected openrouter") == 2)
    assert "daily_usd = 7.5" in (machine.home.root / "config.toml").read_text()


def test_a_skip_is_remembered_and_a_browser_signs_in_later(machine, model, tmp_path):
    machine.repository()
    environment = machine.environment | {"BROWSER": browser(tmp_path)}
    with OpenRouter() as router:
        router.start_engine(machine)
        with Terminal([FARHAND], env=environment, cwd=machine.cwd) as screen:
            screen.wait_for("See the demo")
            screen.press(DOWN * 20, "▸ No model yet?")
            screen.press(ENTER, "Starting an engine")
            assert "\n\nFarhand demo" in screen.text
            screen.press(ctrl("c"), "left early")
            screen.wait_for_exit()
        with Terminal([FARHAND], env=environment, cwd=machine.cwd) as screen:
            screen.wait_for("1 of 2: a model")
            screen.press(ESC, "/connect")
        with Terminal([FARHAND], env=environment, cwd=machine.cwd) as screen:
            screen.wait_for("/connect")
            assert b"Welcome" not in screen.output
            screen.press(f"/connect{ENTER}", re.compile("▸ OpenRouter +sign in with a browser"))
            screen.press(ENTER, f"The model is openrouter/{router.default}.")
            router.script("Signed in.")
            screen.press(f"hi{ENTER}", "Signed in.")

            screen.press(f"/connect{ENTER}", "ready to use")
            screen.press(DOWN * 20, "▸ Another server")
            screen.press(ENTER, "The server's URL")
            screen.press(model.url + ENTER, "Its key, if it takes one")
            screen.press(ENTER, f"Connected local-{model.server_port}.")
