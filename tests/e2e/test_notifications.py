"""Notifications from the installed command, in the chat, and at their targets."""

import re
import sys

from farhand_client.cli import checks, machines
from farhand_client.link.machines import Machines, SshMachine
from farhand_proto.conversations_pb2 import SendRequest
from farhand_proto.inbox_pb2 import InboxRequest
from farhand_proto.library_pb2 import DeleteRequest
from farhand_proto.notifications_pb2 import NotificationsRequest, TargetsRequest
from farhand_proto.upkeep_pb2 import CheckRequest
from harness.model import Status, call
from harness.site import Page, Site
from harness.talk import Talk
from harness.terminal import ENTER, ESC, TAB, Terminal, alt
from harness.waiting import until


def test_word_reaches_the_chat_the_desktop_and_a_phone_and_is_put_away(devbox, model, tmp_path):
    def unattended(text, reply):
        model.script(reply)
        (talk := Talk(link, devbox.cwd)).call("conversations.Send", SendRequest(text=text))
        return talk

    link, shown = devbox.link(), tmp_path / "shown"
    fake = tmp_path / ("osascript" if sys.platform == "darwin" else "notify-send")
    fake.write_text(f'#!/bin/sh\necho "$DISPLAY" "$@" >> {shown}\n')
    fake.chmod(0o755)
    devbox.run("notifications", "connect", "desktop", env={"PATH": str(tmp_path), "DISPLAY": ":77"})
    older = "import farhand_proto.version as it; it.VERSION = '0.0.1'"
    (tmp_path / "sitecustomize.py").write_text(older)
    as_older = {"PYTHONPATH": str(tmp_path)}
    with Site() as site, Terminal.chat(devbox, columns=120, env=as_older) as chat:
        site.pages["/hush-topic"] = Page("hush-token is wrong", code=401)
        connect = ("notifications", "connect", "ntfy", f"{site.url}/hush-topic", "--token-stdin")
        told = devbox.run(*connect, stdin="\ufeffhush-token\r\n").stdout
        told += devbox.run("notifications", "test", "NTFY", code=1).stdout
        assert f"ntfy: {site.name} answered 401 Unauthorized." in told
        findings = link.call(lambda api: api.upkeep.Check(CheckRequest())).findings
        assert any("ntfy is failing" in each.text and each.fix for each in findings)
        told += str(link.call(lambda api: api.notifications.Targets(TargetsRequest())))
        site.pages["/hush-topic"] = Page()
        assert devbox.run("notifications", "test", "ntfy").stdout == "ntfy: Sent.\n"

        failed = unattended("Private \x1b]0;hijacked\x07plans", Status(400, "bad luck"))
        chat.wait_for("1 notification")
        chat.wait_until(lambda: chat.bells == 1)
        until(
            lambda: len(site.requests) == 3 and shown.exists() and "bad luck" in shown.read_text()
        )
        assert shown.read_text().startswith(":77 ")
        assert site.requests[-1].body == b"Work has stopped"
        assert site.requests[-1].headers["Authorization"] == "Bearer hush-token"
        assert "hush" not in f"{told}{findings}{devbox.home.log.read_text()}"
        assert devbox.json("notifications", "clear") == {"dismissed": [], "unseen": 1}

        asking = unattended("Build it", call("bash", command="make all"))
        chat.wait_for("1 in the inbox")
        chat.press(alt("0"), re.compile("▸ A question waits · Build it +new.*stopped", re.DOTALL))
        chat.press("d", "still waits in the inbox")
        chat.wait_for("bad luck")
        assert len(asking.call("inbox.List", InboxRequest()).questions) == 1
        [row] = devbox.json("notifications")
        assert (row["kind"], row["conversation"]) == ("failure", failed.id)
        chat.press("c", "Cleared 1 notification.")
        chat.press(TAB, "Work has stopped")
        failed.call("library.Delete", DeleteRequest())
        chat.wait_until_gone("Work has stopped")
        chat.press(alt("1"), f"runs Farhand {checks.VERSION}, and this client 0.0.1")
        chat.press(ESC, "1 in the inbox")
        chat.wait_until_gone("1 notification")
        assert b"\x1b]0;hijacked" not in chat.output
    left = asking.call("notifications.List", NotificationsRequest(all=True)).notifications
    assert [each.title for each in left] == ["Build it"]
    files = [*devbox.home.state.glob("store.db*")]
    until(lambda: not any(b"bad luck" in file.read_bytes() for file in files))


def test_a_verified_result_notifies_once_and_dismissing_it_approves_nothing(devbox, model):
    talk = Talk(devbox.link(), devbox.cwd)

    def listed():
        return talk.call("notifications.List", NotificationsRequest(all=True)).notifications

    model.script(call("edit", path="calc.py", old_string="a - b", new_string="a + b"), "It adds.")
    with Terminal.chat(devbox, columns=120) as chat:
        devbox.run("task", "add", "Mend the sums", "--check", "python -B check.py")
        devbox.run("task", "start", "APP-1")
        talk.answer(until(lambda: talk.call("inbox.List", InboxRequest()).questions)[0], "allow")
        chat.wait_for("ready to review")
        chat.wait_for("1 in the inbox")
        assert "notification" not in chat.screen
        chat.press(alt("0"), "▸ APP-1: Verified changes wait for review · Mend the sums")
        chat.press("d", "Dismissed.")
        chat.wait_for("Nothing new.")
        chat.press(TAB, "It adds.")
        chat.press(ENTER, "Feed")
    [question] = talk.call("inbox.List", InboxRequest()).questions
    result, check = listed()
    assert (result.question, result.settled, check.settled) == (question.id, False, True)
    assert "a - b" in (devbox.cwd / "calc.py").read_text()
    devbox.run("task", "stop", "APP-1")
    assert [each.settled for each in listed()] == [True, True]


def test_doctor_names_a_known_machine_that_runs_another_version(machine, monkeypatch):
    Machines(machine.home).remember(SshMachine("old", ""))
    versions = {"here": "", "old": "0.0.9", "same": checks.VERSION, "new": "99.0.0"}
    rows = [
        {"name": name, "road": "ssh", "error": None, "round_trip_ms": 1, "version": version}
        for name, version in versions.items()
    ]
    monkeypatch.setattr(machines, "survey", lambda home: rows)
    old, same, new = checks._known_machines(machine.home)
    assert (old.level, same.level, new.level) == (checks.WARNING, checks.OK, checks.WARNING)
    assert "old runs Farhand 0.0.9" in old.text and f"{checks.VERSION} there" in old.fix
    assert new.fix == "Install 99.0.0 here."
