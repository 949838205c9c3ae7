"""Histories that outgrow the window."""

import hashlib
import json

import pytest

from farhand_client.link.transfers import upload
from farhand_proto import events_pb2 as pb
from harness.model import Status, Tokens, call

TOO_LONG = Status(400, "This model's maximum context length is 4096 tokens.")


def with_limit(most_bytes, *replies):
    """A model that refuses a longer request, numbers its summaries, and otherwise says these."""
    replies, parts = iter(replies), []

    def reply(request):
        if len(json.dumps(request)) > most_bytes:
            return TOO_LONG
        if "tools" in request:
            return next(replies)
        parts.append(request["messages"][-1]["content"])
        return f"Summary {len(parts)}."

    return reply, parts


def test_a_history_is_summarised_before_it_fills_the_window(chat, model):
    model.offer(window=20_000)
    first = ["Fixed. " * 1500, Tokens(sent=17_000)]
    model.otherwise, parts = with_limit(10**6, first, "On it.")
    chat.turn("Fix the sums")
    request = "Now  rename `add`,\nword for word."
    assert chat.turn(request).stop == pb.STOP_DONE
    summary, newest = model.messages()[1:]
    assert summary.endswith("Summary 1.") and newest == request
    assert "USER: Fix the sums" in parts[0]
    [compacted] = chat.events("compacted")
    assert compacted.tokens_after < 17_000 < compacted.tokens_before
    assert len(chat.events("reply")) == 2
    assert chat.describe().usage.tokens_in == 17_200


def test_a_history_too_long_for_one_summary_is_taken_in_parts(chat, model):
    model.otherwise = "Noted."
    for number in range(6):
        chat.turn(f"Fact {number}: " + "filler " * 3000)
    model.otherwise, parts = with_limit(16_000, "Here.")
    assert chat.turn("Sum it up").stop == pb.STOP_DONE
    assert len(parts) > 5 and f"Summary {len(parts) - 1}." in parts[-1]
    record = "".join(part.partition("<record>\n")[2].rpartition("\n</record>")[0] for part in parts)
    assert all(f"Fact {number}: " in record for number in range(6))
    assert model.messages()[-1] == "Sum it up"


def test_a_long_turn_keeps_its_request_and_its_newest_calls(chat, model, folder):
    (folder / "big").write_text("words and words\n" * 300)
    reads = [call("read", path="big") for _ in range(12)]
    model.otherwise, parts = with_limit(50_000, *reads, "Read.")
    assert chat.turn("Read it twelve times").steps == 13
    assert parts and model.messages("user")[1] == "Read it twelve times"
    assert model.messages("tool")


def test_a_message_that_can_never_fit_does_not_wedge_the_conversation(chat, model):
    model.otherwise, _ = with_limit(20_000, "Fine.")
    ended = chat.turn("log " * 20_000)
    assert ended.stop == pb.STOP_FAILED and "shorter message" in ended.error
    assert chat.turn("Just the gist, then").stop == pb.STOP_DONE


def test_no_compact_leaves_it_to_the_person_who_can_also_take_it_back(chat, model):
    model.script("Noted. " * 100, TOO_LONG)
    chat.turn("Remember blue")
    ended = chat.turn("More", no_compact=True)
    assert ended.stop == pb.STOP_FAILED and "/compact" in ended.error

    model.otherwise, parts = with_limit(10**6, "Blue.", "Still blue.")
    assert chat.turn("the colour", compact=True).stop == pb.STOP_DONE
    assert "the colour" in parts[0]
    point = chat.describe().points[-1]
    chat.turn("Which?")
    assert model.messages("user")[1:] == ["More", "Which?"]
    chat.rewind(point)
    chat.turn("Which?")
    assert model.messages("user") == ["Remember blue", "More", "Which?"]


def test_a_summary_that_fails_does_not_stop_a_request_that_may_fit(chat, model):
    model.offer(window=20_000)
    model.script(["Long. " * 3000, Tokens(sent=17_000)], Status(400, "not that"), "Fine.")
    chat.turn("One")
    assert chat.turn("Two").stop == pb.STOP_DONE
    assert "not that" in chat.events("notice")[-1].text


def rereading(most_bytes, paths):
    """A model that reads these until it has been shown the first line of each."""

    def reply(request):
        if len(json.dumps(request)) > most_bytes:
            return TOO_LONG
        if "tools" not in request:
            return "Summary."
        results = " ".join(m["content"] for m in request["messages"] if m["role"] == "tool")
        if all(f"top of {path}" in results for path in paths):
            return "Read."
        return [call("read", path=path) for path in paths]

    return reply


@pytest.mark.parametrize("window", [8000, None])
def test_results_larger_than_the_window_are_shortened_and_not_summarised_unseen(
    chat, model, folder, window
):
    for path in "abc":
        (folder / path).write_text(f"top of {path}\n" + "some more words\n" * 1500 + "the end\n")
    model.offer(window=window)
    model.otherwise = rereading(28_000, "abc")
    assert chat.turn("Read them", max_steps=6).stop == pb.STOP_DONE
    assert all("left out" in text and "the end" in text for text in model.messages("tool"))


def test_images_count_towards_the_window(chat, model):
    def reply(request):
        return TOO_LONG if json.dumps(request).count("data:image/png") > 3 else "Seen."

    model.otherwise = reply
    data = b"\x89PNG\r\n\x1a\n"
    image = pb.Attachment(sha256=hashlib.sha256(data).hexdigest(), name="a.png", size=len(data))
    upload(chat.link, image, data, lambda *_: None)
    for _ in range(5):
        assert chat.turn("Look", attachments=[image]).stop == pb.STOP_DONE
    assert "data:image/png" in json.dumps(model.messages()[-1])


def test_a_wordy_summary_in_any_script_is_bounded_and_not_made_again_at_every_step(chat, model):
    steps = iter([*[call("ls")] * 4, "Done."])
    model.offer(window=4096)
    model.script("好" * 1000)
    model.otherwise = lambda request: (
        [next(steps), Tokens(sent=3400)] if "tools" in request else "要点" * 3000
    )
    chat.turn("一")
    assert chat.turn("二").steps == 5
    [compacted] = chat.events("compacted")
    assert len(compacted.summary.encode()) < 4096 * 3.5 / 5
