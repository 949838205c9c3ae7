"""How real servers bend each wire format."""

import pytest

from farhand_server.providers.model import ModelError
from farhand_server.providers.presets import PRESETS
from harness.model import Status, Think, call, delta, render
from harness.streams import sse
from harness.wire import calls_of, fold

A, B = '{"path": "a"}', '{"path": "b"}'


def chat(*chunks):
    return fold("chat", [*map(sse, chunks), b"data: [DONE]\n\n"])


def piece(arguments, name=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


TWO_CALLS = {
    "no index": [piece("", "read", id="x"), piece(A), piece(B[:4], "read", id="y"), piece(B[4:])],
    "no index or id": [piece(A, "read"), piece("", "read"), piece(B)],
    "no index, one id": [piece(A, "read", id="x"), piece(B, "read", id="x")],
    "no index, interleaved": [
        *(piece(A[:4], "read", id="x"), piece(B[:4], "read", id="y")),
        *(piece(A[4:], id="x"), piece(B[4:], id="y")),
    ],
    "one index": [piece(A, "read", index=0, id="x"), piece(B, "read", index=0, id="y")],
    "one index, no id": [piece(A, "read", index=0, id=""), piece(B, "read", index=0, id="")],
    "one id": [piece(A, "read", index=0, id="x"), piece(B, "read", index=1, id="x")],
    "interleaved": [
        *(piece(A[:4], "read", index=3, id="x"), piece(B[:4], "read", index=7, id="y")),
        *(piece(A[4:], index=3), piece(B[4:], index=7)),
    ],
    "named in each piece": [piece(text, "read") for text in (A[:4], A[4:], B[:4], B[4:])],
    "a new id in each piece": [
        *(piece(A[:4], "read", index=0, id="w"), piece(A[4:], index=0, id="x")),
        piece(B, "read", index=1, id="y"),
    ],
    "objects": [piece({"path": "a"}, "read", index=0), piece({"path": "b"}, "read", index=1)],
    "a blank last piece": [
        piece(A, "read", index=0),
        piece(B, "read", index=1),
        piece("", index=2),
    ],
}


@pytest.mark.parametrize("shape", TWO_CALLS)
def test_two_calls_are_two_calls(shape):
    reply = chat(*TWO_CALLS[shape])
    assert calls_of(reply) == [("read", A), ("read", B)]
    assert len({each.id for each in reply.calls} - {""}) == 2


def test_chunks_with_nothing_in_them_are_skipped_and_their_counts_kept():
    usage = {"prompt_tokens": 50, "completion_tokens": 5}
    stop = {"choices": [{"finish_reason": "stop"}]}
    empty = [{"choices": [{}]}, {"choices": [{"delta": None}], "usage": None}, {"choices": None}]
    for last in (
        {"choices": [], "usage": usage | {"prompt_cache_hit_tokens": 30}},
        {"choices": [{"finish_reason": "stop", "usage": usage | {"cached_tokens": 30}}]},
    ):
        reply = chat(*empty, delta(content="Hi", tool_calls=None), stop, last)
        assert (reply.text, reply.usage.tokens_in, reply.usage.tokens_cached) == ("Hi", 50, 30)


def test_content_may_be_a_list_of_parts():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    reply = chat(delta(content=[thinking]), delta(content=[{"type": "text", "text": "Hi"}]))
    assert (reply.reasoning, reply.text) == ("Hm.", "Hi")


def test_a_providers_own_cost_counts_and_a_fee_alone_is_no_cost():
    def usage(**fields):
        return chat({"usage": {"prompt_tokens": 5, **fields}}).usage

    upstream = {"upstream_inference_cost": 2}
    assert usage(cost=0.25, cost_details=upstream).cost_usd == 0.25
    assert usage(cost=0.25, is_byok=True, cost_details=upstream).cost_usd == 2.25
    assert usage(cost=0).HasField("cost_usd")
    for unknown in (usage(cost=0, is_byok=True), usage(cost=-1), usage(cost=False), usage()):
        assert not unknown.HasField("cost_usd")


async def test_openrouter_gets_its_routing_cache_marks_and_reasoning_details(wired, model):
    def detail(**fields):
        return delta(reasoning=fields.get("text"), reasoning_details=[{"index": 0, **fields}])

    text, sealed = {"type": "reasoning.text"}, {"type": "reasoning.encrypted", "data": "abc"}
    wire = wired("chat", preset=PRESETS["openrouter"], model="anthropic/x", routing="latency")
    pieces = [
        detail(**text, text="One "),
        detail(**text, text="two"),
        detail(**text, signature="s"),
    ]
    await wire.step([*pieces, detail(**sealed), call("read")])
    await wire.step("Done.")
    await wired("chat", preset=PRESETS["openrouter"], model="other/x").step("Hi")
    await wired("chat", routing="price").step("Hi")
    first, second, simple, elsewhere = model.requests
    assert second["messages"][2]["reasoning_details"] == [
        {"index": 0, **text, "text": "One two", "signature": "s"},
        {"index": 0, **sealed},
    ]
    assert first["provider"] == {"sort": "latency"} and first["cache_control"]
    assert first["session_id"] == second["session_id"]
    assert not {"provider", "cache_control"} & simple.keys()
    assert not {"provider", "session_id"} & elsewhere.keys()


async def test_a_calls_signature_goes_back_and_missing_reasoning_is_filled_in(wired, model):
    wire, extra = wired("chat"), {"google": {"thought_signature": "abc"}}
    await wire.step([piece(A, "read", id="x", extra_content=extra)])
    missing = "The `reasoning_content` in the thinking mode must be passed back to the API."
    await wire.step(Status(400, missing), "Done.")
    refused, taken = (request["messages"][2] for request in model.requests[1:])
    assert taken["tool_calls"][0]["extra_content"] == extra
    assert "reasoning_content" not in refused and taken["reasoning_content"]


async def test_messages_keeps_thinking_in_its_place_among_the_calls(wired, model):
    sealed = {"type": "redacted_thinking", "data": "abc"}
    start = {"type": "content_block_start", "index": 99, "content_block": sealed}
    wire = wired("messages")
    await wire.step([Think("One"), call("read"), start, Think("Two"), "And", call("read")])
    await wire.step("Done.")
    blocks = model.requests[-1]["messages"][1]["content"]
    kinds = ["thinking", "tool_use", "redacted_thinking", "thinking", "text", "tool_use"]
    assert [block["type"] for block in blocks] == kinds and blocks[2] == sealed
    declined = {"type": "message_delta", "delta": {"stop_reason": "refusal"}}
    with pytest.raises(ModelError, match="declined") as raised:
        await wire.step(["I wi", declined])
    assert not raised.value.passing


def test_responses_takes_what_only_the_last_event_has_and_nothing_twice():
    events = list(render("responses", [Think("Hm."), "Text", call("read", path="a")]))
    without_the_first_end = [e for e in events if b"_item.done" not in e or b"reasoning" not in e]
    for stream in (without_the_first_end, events[-1:]):
        reply = fold("responses", stream)
        assert (reply.text, calls_of(reply)) == ("Text", [("read", A)])


async def test_responses_sends_a_messages_phase_back(wired, model):
    part = {"type": "output_text", "text": "Looking."}
    item = {"type": "message", "role": "assistant", "phase": "commentary", "content": [part]}
    wire = wired("responses")
    await wire.step([{"type": "response.output_item.done", "item": item}, call("read")])
    await wire.step("Done.")
    assert model.requests[-1]["input"][1] == item
