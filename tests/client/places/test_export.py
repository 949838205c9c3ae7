"""A journal as text, Markdown and JSON."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from farhand_client.export import format_for, render
from farhand_proto.events_pb2 import STOP_BUDGET, Conversation, Event

ROW = Conversation(id="3fa9", title="A *title*", workspace="/code/app")
# Its result says all that a ToolStarted does. The others are in the engine's journal alone.
SILENT = {"tool_started", "conversation_changed", "conversation_deleted", "device_activity"}
SILENT |= {"changed", "task_changed", "feed", "task_news", "setback", "link_news"}


def journal(words):
    """An event of each kind, with `words` wherever text from elsewhere goes, and what it shows."""
    message = {"text": f"fix it {words}", "device": words, "attachments": [{"name": words}]}
    return [
        (Event(number=1, user_message=message), "fix it"),
        (Event(user_message={"text": f"ls {words}", "shell": True, "device": "pc"}), "pc ran"),
        (Event(user_message={"text": words, "compact": True}), "asked for a summary"),
        (Event(user_message={"text": words, "from_engine": True}), "the engine told"),
        (Event(turn_started={"model": words, "yolo": True}), "no sandbox"),
        (Event(reply={"text": f"Done {words}", "reasoning": words, "cut": True}), "cut short"),
        (Event(tool_result={"name": "edit", "subject": words, "diff": f"+new {words}"}), "+new"),
        (Event(tool_result={"name": "bash", "text": words, "failed": True}), "(failed)"),
        (Event(question_asked={"kind": "ask", "text": f"Which? {words}"}), "Which?"),
        (Event(question_closed={"choice": "deny", "words": f"use uv {words}"}), "use uv"),
        (Event(question_closed={"id": "q"}), "withdrawn"),
        (Event(notice={"text": f"Retrying {words}"}), "Retrying"),
        (Event(number=2, message_queued={"message": {"text": f"later {words}"}}), 'queued "later'),
        (Event(message_dropped={"number": 2, "by": "phone"}), "phone cancelled it"),
        (Event(compacted={"summary": words, "tokens_before": 9000}), "9,000 tokens"),
        (Event(files_changed={"paths": ["a.py", words], "more": 3}), "and 3 more"),
        (Event(rewound={"to": 1, "text": words}), 'to before "fix it'),
        (Event(briefed={"text": f"Use tabs {words}"}), "Use tabs"),
        (Event(remembered={"text": f"Likes uv {words}"}), "Likes uv"),
        (Event(recalled={"notes": [{"text": words}]}), "recalled 1 note"),
        (Event(checklist={"items": [{"text": f"Read {words}", "mark": "MARK_DONE"}]}), "[x] Read"),
        (Event(purchase={"model": f"a/b {words}", "usage": {"cost_usd": 0.25}}), "$0.25"),
        (Event(program_output=f"[42] {words}"), "[42]"),
        (Event(card={"brief": {"outcome": f"Mend it {words}"}}), "Mend it"),
        (Event(turn_ended={"stop": STOP_BUDGET, "steps": 2, "error": words}), "budget after 2"),
    ]


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_every_kind_of_event_is_told_and_none_reaches_the_terminal(form):
    entries = journal("\x1b]52;c;AAAA\x07\x1b[2J\x9b\r\u202e")
    kinds = {field.name for field in Event.DESCRIPTOR.oneofs_by_name["kind"].fields}
    assert {event.WhichOneof("kind") for event, _ in entries} == kinds - SILENT
    text = render(ROW, [event for event, _ in entries], form)
    assert [shown for _, shown in entries if shown not in text] == []
    assert text.replace("\n", "").isprintable()


@given(st.lists(st.sampled_from(["```", "````", "~~~", "```py", "\n", "\n", " ", "x", "# "])))
def test_no_output_or_unfinished_reply_swallows_what_follows(pieces):
    words = "".join(pieces)
    events = [
        Event(tool_result={"name": "bash", "subject": words, "text": words}),
        Event(reply={"text": words}),
        Event(user_message={"device": "the end", "text": "bye"}),
    ]
    html = MarkdownIt().render(render(ROW, events, "markdown"))
    assert html.startswith("<h1>A *title*</h1>")
    assert html.endswith("<h2>the end</h2>\n<p>bye</p>\n")


def test_json_keeps_text_exactly_and_leaves_out_a_providers_own_data():
    event = Event(number=7, reply={"text": "a\x1b[1m", "native": {"data": b"signed"}})
    whole = json.loads(render(ROW, [event], format_for("talk.JSON")))
    assert whole["events"] == [
        {"type": "reply", "number": 7, "time": 0, "reply": {"text": "a\x1b[1m"}}
    ]
