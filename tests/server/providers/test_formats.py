"""What every wire format must do. The scripted model fails any request that its API refuses."""

import asyncio
import base64
import json
from dataclasses import replace

import pytest

from farhand_proto.events_pb2 import Event, Reply
from farhand_server.providers.model import ModelError
from farhand_server.providers.offers import Offer, Rate
from harness.model import LENGTH, Call, Status, Think, Tokens, call
from harness.streams import signature
from harness.wire import APIS, calls_of, message

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
PRICED = Offer(price=(Rate(2, 10, 0.2, 2.5), Rate(4, 20, 0.4, 5, above=200_000)))


async def test_a_long_history_is_encoded_in_turns_and_to_the_same_bytes(api, wired):
    whole, in_turns = wired(api), wired(api)
    for wire in (whole, in_turns):
        wire.entries += [Event(reply=Reply(text="Yes")), message("More")] * 175
    taking = asyncio.create_task(in_turns.model.take_in(in_turns.entries))
    await asyncio.sleep(0)
    assert not taking.done()
    await taking
    for wire in (whole, in_turns):
        await wire.step("Done")
    assert in_turns.model.sent == whole.model.sent


async def test_reasoning_text_and_parallel_calls_come_whole_and_go_back(api, wired, model):
    wire = wired(api)
    calls = [call("read", path="é.txt"), call("read", path="b")]
    reply = await wire.step([Think("Two files."), "Reading ", "both.", *calls])
    assert (reply.text, reply.reasoning, reply.cut) == ("Reading both.", "Two files.", False)
    assert (wire.live.text, wire.live.reasoning) == (reply.text, reply.reasoning)
    assert calls_of(reply) == [(each.name, each.arguments) for each in calls]

    # As after a restart: from the journal's bytes alone.
    again = wired(api)
    again.entries = [Event.FromString(entry.SerializeToString()) for entry in wire.entries]
    await again.step("Done.")
    results = [f"did {each.arguments}" for each in calls]
    assert model.messages() == ["Be brief.", "Begin", "Reading both.", *results]
    sent = model.bodies[-1].decode()
    assert all(f'"{each.id}"' in sent for each in reply.calls)
    assert '"Two files."' in sent
    assert api == "chat" or signature("Two files.") in sent


async def test_each_request_begins_with_the_bytes_of_the_last(api, wired, model, tmp_path):
    (image := tmp_path / "a.png").write_bytes(PNG)
    wire = wired(api, effort="high")
    await wire.step([Think("Hm."), call("read", path="a")])
    await wire.step([call("read", path="b"), call("read", path="c")])
    wire.entries.append(message("Look", image))
    await wire.step([Think("So."), "It is blank."])
    wire.entries.append(message("Thanks"))
    restarted = wired(api, effort="high")
    restarted.entries = list(wire.entries)
    await wire.step("Bye.")
    for before, after in zip(model.bodies, model.bodies[1:], strict=False):
        assert after.startswith(before.rstrip(b"]}"))
    await restarted.step("Bye.")
    assert model.bodies[-1] == model.bodies[-2] == wire.model.sent


@pytest.mark.parametrize("other", APIS)
async def test_another_model_gets_the_history_without_the_reasoning(api, other, wired, model):
    wire = wired(api)
    await wire.step([Think("private"), "Looking.", call("read", path="a")])
    after = wired(other, model="two")
    after.entries = wire.entries
    await after.step("Done.")
    assert model.messages()[2:] == ["Looking.", 'did {"path": "a"}']
    assert b"private" not in model.bodies[-1] and b"signed" not in model.bodies[-1]


async def test_a_history_goes_without_tools_too_as_for_a_summary(api, wired, model):
    wire = wired(api)
    await wire.step([Think("Hm."), call("read", path="a")])
    summary = wired(api, tools=[])
    summary.entries = wire.entries
    await summary.step("Done.")
    assert "did {" in model.messages()[-1] and "tools" not in model.requests[-1]


async def test_counts_are_real_and_an_unknown_cost_is_absent(api, wired):
    counts = Tokens(sent=1000, received=50, cached=600, written=100)
    usage = (await wired(api, offer=PRICED).step(["Hi", counts])).usage
    parts = usage.tokens_in, usage.tokens_out, usage.tokens_cached, usage.tokens_cache_written
    assert parts == (1000, 50, 600, 100)
    assert usage.cost_usd == pytest.approx((300 * 2 + 600 * 0.2 + 100 * 2.5 + 50 * 10) / 1e6)
    long = await wired(api, offer=PRICED).step(["Hi", Tokens(sent=300_000, received=1000)])
    assert long.usage.cost_usd == pytest.approx(1.22)

    unpriced = await wired(api).step("Hi")
    uncounted = await wired(api, offer=PRICED).step(["Hi", {"usage": None}])
    zeros = await wired(api, offer=PRICED).step(["Hi", Tokens(sent=0, received=0)])
    assert unpriced.usage.tokens_in == 100
    assert not any(reply.usage.HasField("cost_usd") for reply in (unpriced, uncounted, zeros))


async def test_an_effort_is_sent_as_given_and_never_dropped(api, wired, model):
    await wired(api).step("Hi")
    assert b"effort" not in model.bodies[-1]
    refusal = "Unsupported value: 'reasoning' effort 'xhigh'. See also reasoning.summary"
    wire = wired(api, effort="xhigh")
    await wire.step([Think("Hm."), call("read")])
    with pytest.raises(ModelError, match="Unsupported value") as refused:
        await wire.step(Status(400, refusal))
    assert not refused.value.passing
    assert [b'effort":"xhigh"' in body for body in model.bodies] == [False, True, True]


async def test_images_go_as_data_or_else_as_paths(api, wired, model, tmp_path):
    (image := tmp_path / "no-suffix").write_bytes(PNG)
    (other := tmp_path / "fake.png").write_text("only text")
    data = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
    wire = wired(api)
    wire.entries = entries = [message("What is this?", image, other)]
    with pytest.raises(ModelError, match="paths only") as refused:
        await wire.step(Status(400, "This model takes no image input"))
    [[text, picture]] = model.messages("user")
    assert picture["image_url"]["url"] == data and str(other) in text["text"]
    assert refused.value.passing and refused.value.wait == 0

    blind = wired(api, offer=Offer(sees_images=False))
    blind.entries = list(entries)
    for each in (wire, blind):
        await each.step("I cannot see it.")
        assert model.messages("user") == [text["text"]]


async def test_what_is_cut_off_or_odd_never_spoils_the_next_request(api, wired, model):
    wire = wired(api)
    cut = await wire.step([Think("Hm."), "It beg", LENGTH])
    assert (cut.text, cut.cut) == ("It beg", True)
    halves = await wire.step([Call("read", '{"path": "a'), Call("read", ""), LENGTH])
    for half in halves.calls:
        with pytest.raises(ValueError):
            json.loads(half.arguments)
    odd = await wire.step([Call("read", ""), Call("no such!", "[NaN]"), Call("read", "[" * 5000)])
    assert odd.calls[0].arguments == "{}"
    assert await wire.step([{"usage": None}]) == Reply()
    await wire.step([Think("Only a thought.")])
    await wire.step(" \n")
    await wire.step("Fine.")
    assert model.messages("assistant")[0] == "It beg\n[cut short]"


async def test_a_refused_optional_field_or_void_reasoning_is_left_out(api, wired, model):
    field = {"chat": "stream_options", "messages": "cache_control"}.get(api, "prompt_cache_key")
    wire = wired(api)
    await wire.step(Status(400, f"Unknown field: {field}"), [Think("stale"), call("read")])
    assert [field in request for request in model.requests] == [True, False]
    await wire.step(Status(400, "Invalid `signature` in `thinking` block"), "Done.")
    assert [b"stale" in body for body in model.bodies[2:]] == [True, False]
    with pytest.raises(ModelError, match="Unknown field"):
        await wire.step(Status(400, f"Unknown field: {field}"))


async def test_a_server_that_cuts_the_prompt_in_silence_is_noticed(api, wired):
    wire = wired(api)
    wire.entries = [message("word " * 8000)]
    await wire.step(["Hi", Tokens(sent=9000)])
    assert wire.model.warning == ""
    await wire.step(["Hi", Tokens(sent=4096)])
    assert "only 4,096 tokens" in wire.model.warning
    assert "OLLAMA_CONTEXT_LENGTH" in wire.model.warning
    short = wired(api)
    short.entries = [message("word " * 3000)]
    await short.step(["Hi", Tokens(sent=4096)])
    assert short.model.warning == ""


async def test_messages_marks_the_cache_and_leaves_room_for_the_prompt(wired, model):
    offer = Offer(window=1_000_000, longest_reply=128_000, thinks_adaptively=True)
    await wired("messages", offer=offer, key="a-made-up-key").step("Hi")
    await wired("messages", offer=replace(offer, window=16_000, thinks_adaptively=None)).step("Hi")
    large, small = model.requests
    assert large["cache_control"] == large["system"][0]["cache_control"] == {"type": "ephemeral"}
    assert (large["max_tokens"], small["max_tokens"]) == (64_000, 3200)
    assert large["thinking"]["type"] == "adaptive" and "thinking" not in small
    assert model.headers[0]["x-api-key"] == "a-made-up-key"
    assert model.headers[0]["anthropic-version"] and "Authorization" not in model.headers[1]
