"""Who gets the page and the API, and what the gateway makes of a call. No browser is needed."""

import json
import re
import signal
from urllib.parse import urlsplit

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from harness.browser import Visitor, serve
from harness.model import call
from harness.terminal import Terminal
from harness.waiting import PATIENCE, until


def ask(socket, method, machine="local", **request):
    socket.send(json.dumps({"id": 1, "machine": machine, "method": method, "request": request}))
    return until(lambda: (frame := json.loads(socket.recv(PATIENCE))).get("id") and frame)


def test_only_the_links_first_visitor_gets_in_and_only_from_the_page_itself(devbox):
    visitor = Visitor(serve(devbox))
    for path in ("/", "/api", "/?token=", "/?token=%C3%A9", visitor.link + "x"):
        assert visitor.get(path).status == 403
    assert visitor.get(visitor.link, Host="rebound.example").status == 403

    page = visitor.enter()
    assert "HttpOnly" in page.headers["Set-Cookie"]
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert visitor.get(visitor.link, Cookie="").status == 403
    # Another port of this host is sent the cookie, and must learn nothing by it.
    for path in ("/", visitor.link):
        assert (again := visitor.get(path)).status == 200 and visitor.key not in again.text
    script = re.search('src="(.*?)"', page.text)[1]
    assert (visitor.get(script).status, visitor.get(script, Cookie="").status) == (200, 403)
    assert visitor.get(script.replace("main.js", "../site.py")).status == 404
    assert visitor.get("/api", "POST").status == 405
    assert visitor.get("/", Host=visitor.host.replace("127.0.0.1", "localhost")).status == 403

    origins = ("http://127.0.0.1:1", "https://evil.example", "null", None)
    wrongs = [{"key": ""}, {"key": visitor.cookie.partition("=")[2]}, {"cookie": ""}]
    for wrong in [*wrongs, *({"origin": each} for each in origins)]:
        with pytest.raises(InvalidStatus, match="403"), visitor.socket(**wrong):
            pass
    with visitor.socket() as socket:
        assert ask(socket, "Engine.Status")["reply"]["role"] == "ROLE_OWNER"


def test_the_gateway_carries_any_method_with_the_clients_own_environment(devbox, model):
    visitor = Visitor(serve(devbox, env={"COLOUR": "teal"}))
    visitor.enter()
    with visitor.socket() as socket:
        offered = {each["ability"] for each in json.loads(socket.recv())["methods"].values()}
        abilities = ask(socket, "Engine.Status")["reply"]["abilities"]
        assert {each for each in abilities if each.startswith("farhand.")} - offered == {
            "farhand.v1.Ports/Forward"
        }

        model.script(call("bash", command="echo is-$COLOUR"), "Done.")
        message = {"command_id": "a" * 32, "conversation": "abcdefgh", "text": "Go", "yolo": True}
        message |= {"place": {"workspace": str(devbox.cwd)}, "environment": {"whole": True}}
        sent = ask(socket, "Conversations.Send", **message)
        assert ask(socket, "Conversations.Send", **message) == sent
        until(lambda: len(model.bodies) == 2)
        assert "is-teal" in model.messages("tool")[0]

        assert "no method" in ask(socket, "Engine.Explode")["error"]
        assert "no machine" in ask(socket, "Engine.Ping", machine="nowhere")["error"]
        assert "colour" in ask(socket, "Engine.Ping", colour=1)["error"]
        assert ask(socket, "Tasks.Show", key="APP-9")["refused"]
        socket.send("[")
        with pytest.raises(ConnectionClosed, match="1003"):
            socket.recv(PATIENCE)


def test_in_a_terminal_it_opens_a_browser_and_enter_makes_another_link(devbox, tmp_path):
    (opener := tmp_path / "opener").write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/opened\n')
    opener.chmod(0o755)
    env = devbox.environment | {"BROWSER": str(opener)}
    job = ["bash", "-mc", "farhand web & read; fg"]
    with Terminal(job, env=env, cwd=devbox.cwd, columns=120) as terminal:
        terminal.wait_for("Ctrl+C ends it")
        [first] = re.findall(r"http://\S+", terminal.text)
        # Other accounts can read a program's arguments, so the token is not among them.
        given = until(lambda: (tmp_path / "opened").exists() and (tmp_path / "opened").read_text())
        [springboard] = devbox.home.client.glob("web-*.html")
        assert given.strip() == springboard.as_uri() and first in springboard.read_text()
        # It serves as a background job too, and hears Enter once it is in front.
        assert Visitor(first).get("/").status == 403
        terminal.press("\r", "farhand web")

        terminal.type("\r")
        terminal.wait_until(lambda: len(re.findall(r"token=\S{43}", terminal.text)) == 2)
        assert (old := Visitor(first)).get(old.link).status == 403
        Visitor(re.findall(r"http://\S+", terminal.text)[1]).enter()
        port = urlsplit(first).port
        assert f"port {port}" in devbox.run("web", "--port", port, code=1).stderr
        terminal.type("\x03")
        assert terminal.wait_for_exit() == 0 and not springboard.exists()

    process = devbox.start("web", "--json")
    assert json.loads(process.stdout.readline())["port"] == port
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=PATIENCE) == ("", "") and process.returncode == 0
