"""Automations as people meet them: the commands, curl, the relay and the screen."""

import re
import shlex
import subprocess

import pytest

from harness.model import Gate, call
from harness.terminal import DOWN, ENTER, ESC, TAB, Terminal, alt, ctrl
from harness.waiting import until

FIX = call("edit", path="calc.py", old_string="a - b", new_string="a + b")
CHECK = "python3 check.py"


def curl(request, *more, stdin=b""):
    words = [*request, "-s", "--noproxy", "*", "-o", "/dev/null", "-w", "%{http_code}", *more]
    return int(subprocess.run(["curl", "-q", *words], input=stdin, capture_output=True).stdout)


@pytest.mark.parametrize("road", ["relay"], indirect=True)
def test_a_webhook_leads_to_a_verified_result_in_an_inbox_on_the_relay(road, model):
    devbox = road.devbox
    task = road.json("task", "add", "Fix what the event names", "--check", CHECK, "--yolo")
    printed = road.run("automation", "add", "--task", task["key"], "--webhook").stdout
    [line] = [line for line in printed.splitlines() if line.startswith("  curl ")]
    request, secret = shlex.split(line)[1:], re.search(r"Bearer (\w+)", line)[1]
    [hook] = road.json("automation", "list")
    name = hook["id"]
    assert (hook["state"], road.json("automation", "show", name)["yolo"]) == ("paused", False)
    road.run("automation", "enable", name)

    assert curl([word.replace(secret, secret[::-1]) for word in request]) == 401
    assert curl([*request[:-1], "@-"], stdin=b"x" * 300_000) == 413
    assert road.json("automation", "show", name)["history"] == []
    model.script(FIX, "add() adds now.")
    assert curl(request) == 202
    [question] = until(lambda: road.json("inbox"))
    road.run("answer", question["id"], "allow")
    [question] = until(lambda: [each for each in road.json("inbox") if each["kind"] == "result"])
    assert curl(request) == 200 and road.json("engine", "status")["questions"] == 1
    shown = road.json("automation", "show", name)
    [run] = shown["history"]
    assert (run["task"]["state"], run["task"]["outcome"]) == ("in-review", "changes-verified")
    assert (run["task"]["key"], shown["started"], shown["finished"]) == (question["task"], 1, 1)
    assert '{"payload":{"hello":"world"}}' in "".join(model.messages("user", 0))
    assert "a - b" in (road.repository / "calc.py").read_text()

    devbox.run("devices", "role", "laptop", "watch")
    assert "needs control" in road.run("automation", "secret", name, code=1).stderr
    assert secret not in road.run("automation", "show", name, "--json").stdout
    assert curl(request[:-4]) == 405 and curl([*request[:3], "-d", "{}"]) == 202
    until(lambda: "may no longer start work" in str(devbox.json("automation", "list")))
    devbox.run("automation", "enable", name)
    model.script([gate := Gate(), "Never heard."])
    assert curl([*request[:3], "-d", "{}"]) == 202
    gate.wait()
    devbox.run("devices", "revoke", "laptop")
    gate.open()
    shown = devbox.json("automation", "show", name)
    assert (shown["state"], shown["started"]) == ("unreviewed", 2)
    assert shown["history"][1]["task"]["status"] == "paused"
    assert devbox.json("automation", "secret", name)["secret"] != secret


def test_the_commands_make_test_change_review_and_remove_one(devbox, model):
    def refused(*words):
        return devbox.run("automation", *words, code=1).stderr

    first = devbox.json("task", "add", "Fix add", "--check", CHECK, "--max-cost", "2")["key"]
    second = devbox.json("task", "add", "Go on", "--after", first)["key"]
    daily = ["--cron", "30 2 * * *", "--tz", "Europe/Berlin"]
    assert f"depends on the work of {first}" in refused("add", "--task", second, *daily)
    assert "needs its IANA time zone" in refused("add", "--task", first, *daily[:2])
    assert "has one trigger" in refused("add", "--task", first, "--webhook", *daily)
    assert "has one trigger" in refused("add", "--task", first)
    assert "has passed" in refused("add", "--task", first, "--once-at", "2001-01-01 10:00")
    made = devbox.json("automation", "add", "--task", first, *daily, "--yolo")
    name, approach = made["id"], made["approach"]
    assert (made["state"], len(made["next_times"]), made["next"]) == ("paused", 5, None)
    assert (approach["seats"][0]["model"], approach["allowance"]["usd"]) == ("scripted/one", 2)

    model.script(FIX, "Fixed.")
    assert "Changes verified" in devbox.run("automation", "test", name.upper()).stdout
    assert re.search(
        r"paused +30 2 \* \* \* Europe/Berlin +1 +1 +Fix add", devbox.run("automation").stdout
    )
    # The shell's default model is no part of an edit.
    changes, shell = ["--tz", "utc", "--max-cost", "3"], {"FARHAND_MODEL": "scripted/unlisted"}
    edited = devbox.json("automation", "edit", name, *changes, env=shell)
    assert (edited["state"], edited["trigger"]["cron"]) == ("unreviewed", "30 2 * * *")
    assert edited["hash"][:12] in refused("review", name)
    devbox.run("automation", "review", name, "--hash", edited["hash"][:12])
    devbox.run("automation", "enable", name)

    model.script(FIX, "Fixed again.")
    devbox.run("automation", "edit", name, "--once-at", "in 0s")
    until(lambda: devbox.json("automation", "show", name)["finished"] == 2)
    assert "has had its one run" in refused("enable", name)
    devbox.run("automation", "remove", name)
    assert devbox.json("automation", "list", "--all") == []
    assert len(devbox.json("task", "list")) >= 3


def test_the_screen_automates_a_task_and_a_goal(devbox, model):
    devbox.run("task", "add", "Tidy \x1b]0;hijacked\x07up")
    with Terminal.chat(devbox) as screen:
        screen.press(alt("9"), "There are no automations")
        screen.press(alt("8"), "APP-1")
        screen.press(ENTER, "u automate this")
        screen.press("u", "on a schedule")
        screen.press(ENTER, "IANA zone")
        screen.press(f"{ctrl('u')}0 3 * * * Berlin{ENTER}", "Did you mean Europe/Berlin")
        screen.press(f"{ctrl('u')}0 3 * * * Europe/Berlin{ENTER}", "It is now the automation")
        screen.press(alt("9"), "e enable")
        screen.press(ENTER, "Next times")
        model.script("Nothing to do.")
        screen.press("t", "The test run is APP-2")
        screen.press(TAB, "1 started, 1 finished")
        screen.press(ENTER, "APP-2 · Tidy")
        screen.press(alt("9"), re.compile(r"app /.*\n.*Tidy.*paused"))
        screen.press("e", re.compile(r"enabled +in \d+[hm]|within a minute"))
        screen.press("x", "Remove")
        screen.press("y", "There are no automations")
        screen.press(ESC, "❯")

        asked = len(model.requests)
        model.script(call("propose_approach", outcome="Prune.", template="lean-pair"), "A pair.")
        screen.press(f"/automate prune dead code{ENTER}", "A pair.")
        [card] = devbox.json("inbox")
        devbox.run("answer", card["id"], "accept")
        screen.wait_for("It is now the automation")
        screen.press(f"/automations {ENTER}", "no trigger yet")
        screen.press("w", "on a schedule")
        screen.press(DOWN * 2, "▸ webhook")
        screen.press(ENTER, "Empty for a loopback port")
        screen.press(ENTER, "It needs a new review")
        screen.press(ENTER, "implement (implementer)")
        screen.press("a", "Approve this")
        screen.press("y", "is reviewed")
        screen.press("s", "Authorization: Bearer")
        assert (len(model.requests), len(devbox.json("task", "list", "--all"))) == (asked + 2, 2)
