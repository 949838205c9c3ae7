"""Probes of tasks, automations and notifications."""

import json

from farhand_client.tasks.waiting import wait
from farhand_proto.approaches_pb2 import Approach
from harness.cast import Cast
from harness.model import call, messages_of
from harness.talk import Talk
from limits.alone import alone
from limits.probes import automation, cut_unless, task


@alone
def seat_messages(s, n):
    seats = [
        {"name": name, "role": "works", "writes": True, "prompt": f"Be seat {name}."}
        for name in "ab"
    ]
    stages = [{"name": "work", "seats": ["a", "b"]}]
    both = Approach(name="both", seats=seats, stages=stages)
    words = [call("message", seat="b", text=f"Word {number}.") for number in range(n)]
    cast = Cast(s.machine.model, both, a=[words])
    wait(s.machine.owner, s.call("Tasks/Add", **task(approach=both, when="WHEN_NOW")).key)
    *earlier, last = [text for role, text in messages_of(cast.requests["a"][1]) if role == "tool"]
    assert len(earlier) == n - 1 and all(said.startswith("Sent.") for said in earlier)
    return not last.startswith("Sent.") and last


@alone
def handoffs(s, n):
    s.machine.model.script([call("propose_task", brief=f"Part {number}") for number in range(n)])
    (talk := Talk(s.machine.owner, s.project)).turn("Go", yolo=True)
    last = talk.events("tool_result")[-1]
    assert len(s.call("Tasks/List").tasks) == n - last.failed
    return last.failed and last.text


@alone
def waiting_runs(s, n):
    work = s.work(brief={"outcome": "Write a file"})
    made = s.call("Automations/Add", **automation(s, work=work))
    for _ in range(n):
        wait(s.machine.owner, s.call("Automations/Test", **s.as_reviewed(made.id)).key)


@alone
def gh_output(s, n):
    issues = [{"number": number, "title": "Mend", "body": "x" * 4000} for number in range(n >> 12)]
    printed = json.dumps(issues).ljust(n)
    assert len(printed) == n
    (listed := s.machine.user_home / "issues.json").write_text(printed)
    (s.machine.user_home / "bin" / "gh").write_text(f"#!/bin/sh\nexec cat '{listed}'\n")
    made = s.call("Automations/Add", **automation(s, trigger={"backlog": {"source": "issues"}}))
    try:
        s.call("Automations/Test", **s.as_reviewed(made.id))
    finally:
        listed.unlink()
    assert s.call("Automations/Show", id=made.id).automation.left == len(issues) - 1


def _asked(s, talk, text):
    s.machine.model.script(call("ask", question=text, choices=["yes", "no"]))
    talk.send("Go")
    return talk.next("question_asked")


def _notified(s):
    return [each.text for each in s.call("Notifications/List", all=True).notifications]


@alone
def notifications(s, n):
    """The oldest is left open, so the one after it is the first to go."""
    texts = [f"Question {number}?" for number in range(n)]
    _asked(s, Talk(s.machine.owner, s.project), texts[0])
    talk = Talk(s.machine.owner, s.project)
    for text in texts[1:]:
        talk.answer(_asked(s, talk, text), "yes")
        talk.next("turn_ended")
    kept = _notified(s)[::-1]
    assert kept in (texts, [texts[0], *texts[2:]])
    return cut_unless(kept == texts)


@alone
def notification_text(s, n):
    _asked(s, Talk(s.machine.owner, s.project), text := "?".rjust(n, "é"))
    [told] = _notified(s)
    assert told in (text, f"{text[: n - 2]}…")
    return cut_unless(told == text)
