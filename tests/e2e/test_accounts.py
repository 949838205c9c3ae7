"""Accounts, with the installed command: on a far engine, across a crash, and at the screen."""

import re
import threading

import pytest

from harness.model import call
from harness.services import (
    CLIENT,
    CLIENT_ID,
    CLIENT_SECRET,
    TOKEN,
    Google,
    Slack,
    browser,
    ends_at,
)
from harness.site import HANG_UP
from harness.talk import Talk
from harness.terminal import DOWN, ENTER, Terminal


def files_with(machine, *texts):
    paths = (path for path in machine.home.root.rglob("*") if path.is_file())
    return {p.name.partition("-")[0] for p in paths for t in texts if t.encode() in p.read_bytes()}


@pytest.mark.parametrize("road", ["relay"], indirect=True)
def test_google_signs_in_through_the_relay_and_goes_with_its_device(road, model, tmp_path):
    (client := tmp_path / "client secret.json").write_text(f"\ufeff{CLIENT}\r\n")
    with Google() as google, Slack() as slack:
        words = ["connect", "google", "--service-url", google.url, "--client", str(client)]
        assert "me@example.com" in road.run(*words, env={"BROWSER": browser(tmp_path)}).stdout
        words = ["connect", "slack", "--service-url", slack.api, "--key-stdin"]
        road.devbox.run(*words, stdin=TOKEN)

        google.receive("m1", b"Subject: Lunch\r\n\r\nAt noon")
        model.script(call("gmail_search"), call("bash", command="env"), "Found.")
        road.devbox.run("exec", "--yolo", "--debug", "Look", env={"MINE": TOKEN})
        assert "Lunch" in model.messages("tool")[0] and "MINE" not in model.messages("tool")[1]
        secrets = CLIENT_SECRET, google.refresh_token, TOKEN
        assert files_with(road.devbox, *secrets) == {"store.db"}
        assert not files_with(road.devbox, *google.issued) | files_with(road.laptop, *secrets)

    road.devbox.run("devices", "revoke", "laptop")
    assert [each["name"] for each in road.devbox.json("connect", "--list")] == ["slack"]


def test_a_send_that_a_crash_cuts_off_is_not_made_again(devbox, model, talk):
    arrived, crashed = threading.Event(), threading.Event()
    with Google() as google:
        words = ["connect", "google", "--service-url", google.url, "--client", CLIENT_ID]
        with Terminal(["farhand", *words], env=devbox.environment) as screen:
            screen.wait_for("The client's secret:")
            screen.press(f"{CLIENT_SECRET}{ENTER}", "whole address here")
            url = re.search(r"http://\S+", screen.output.decode())[0]
            screen.press(f"{ends_at(url)}{ENTER}", "Connected google")

        send = "/gmail/v1/users/me/messages/send"
        google.pages[send] = lambda _: (arrived.set(), crashed.wait(30), HANG_UP)[2]
        model.script(call("gmail_send", to=["ada@example.com"], subject="Hi", body="Hello"))
        talk.send("Write to Ada")
        talk.answer(talk.next("question_asked"), "allow")
        assert arrived.wait(30)
        devbox.kill_engine()
        crashed.set()

        again = Talk(devbox.link(), talk.workspace)
        again.id = talk.id
        model.script(call("gmail_search"), "It may have gone.")
        again.turn("Go on", yolo=True)
        cut, found = model.messages("tool")
        assert "may have happened" in cut and found == "No messages."
        assert len(google.asked(send)) == 1


def test_the_chat_connects_accounts_and_a_provider_keeps_its_name(devbox, model, tmp_path):
    (client := tmp_path / "client.json").write_text(CLIENT)
    environment = {"BROWSER": browser(tmp_path)}
    with Google() as google, Slack() as slack, Terminal.chat(devbox, env=environment) as screen:
        screen.press(f"/connect google {google.url}{ENTER}", "JSON file, or its id")
        screen.press(f"{client}{ENTER}", "Connected google (me@example.com)")
        screen.press(f"/connect slack {slack.api}{ENTER}", "Slack's token")
        screen.press(f"{TOKEN}{ENTER}", "Connected slack (me at Acme)")
        screen.press(f"/connect shop {slack.url}{ENTER}", "The header for its key")
        screen.press(f"X-Key{ENTER}", "The key for shop")
        screen.press(f"made-up-key{ENTER}", "shop_request")
        assert TOKEN.encode() not in screen.output and b"made-up-key" not in screen.output

        screen.press(f"/connect accounts{ENTER}", re.compile("▸ google +connected: me@"))
        screen.press(DOWN, "▸ slack")
        screen.press("d", "Disconnect slack?")
        screen.press("y", re.compile("slack +search, read"))

        assert devbox.json("connect", "google", "--base-url", model.url)["api"] == "chat"
        assert "grant" not in devbox.run("disconnect", "google").stdout and google.live
        assert "ended its grant" in devbox.run("disconnect", "google").stdout and not google.live
    assert "no stored provider" in devbox.run("disconnect", "google", code=1).stderr
    words = ["connect", "shop", "--base-url", model.url, "--header", "X-Key"]
    assert "--key-stdin" in devbox.run(*words, code=1).stderr
    assert devbox.json(*words, "--key-stdin", "--read-only", stdin="a-key")["read_only"]
