"""What goes wrong between the engine and a provider, in every wire format."""

import asyncio
import socket
import ssl
import time
from dataclasses import replace
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farhand_proto.events_pb2 import Notice
from farhand_proto.wire import MIB
from farhand_relay.identity import Identity
from farhand_server.providers.model import ModelError, Provider
from farhand_server.providers.offers import Offer, Rate
from farhand_server.providers.presets import PRESETS
from farhand_server.providers.refusals import refusal
from harness.model import CUT, Call, Fail, Gate, Raw, Status, Think, call, render
from harness.streams import sse

KEY = "sk-made/up+for-a-test"
PROVIDER = Provider("mock", "http://127.0.0.1/v1", KEY)


async def failure(wire, *script):
    with pytest.raises(ModelError) as raised:
        await wire.step(*script)
    return raised.value


async def test_a_stream_that_fails_or_breaks_off_gives_its_cause_and_no_reply(api, wired):
    wire = wired(api)
    error = await failure(wire, ["Some text", Call("read", '{"pa'), Fail("the host fell over")])
    assert str(error) == "mock failed in mid-reply: the host fell over." and error.passing
    bare = b'event: error\ndata: {"code":500,"message":"out of memory","type":"server_error"}\n\n'
    old = b'error: {"code":500,"message":"out of memory"}\n\n'
    for event in (bare, old):
        assert "out of memory" in str(await failure(wire, ["Text", event]))
    begun = b"".join(list(render(api, ["Text", call("read")]))[:-3])
    for broken in (["Text", call("read"), CUT], Raw(begun), Raw(begun + b'data: {"ty'), Raw(b"")):
        error = await failure(wire, broken)
        assert error.passing and "broke" in str(error)
    assert (await wire.step("Whole.")).text == "Whole."


async def test_a_failed_call_keeps_what_it_cost(wired):
    priced = wired("messages", offer=Offer(price=(Rate(1, 0, 1, 1),)))
    assert (await failure(priced, ["Text", Fail()])).usage.cost_usd == pytest.approx(100 / 1e6)


async def test_a_whole_reply_outlasts_a_bad_end_of_its_stream(api, wired):
    events, gate = list(render(api, ["Whole."])), Gate()
    whole = events if api == "responses" else events[:-1]
    for script in ([*whole, CUT], [*events, gate], Raw(b"".join(events).rstrip(), "text/plain")):
        assert (await wired(api).step(script)).text == "Whole."
    gate.open()


async def test_a_kept_connection_that_the_server_closes_costs_no_retry(wired, model):
    stream = b"".join(render("chat", ["Hi"]))

    async def answer_once(reader, writer):
        await reader.readuntil(b"]}")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(stream), stream))
        await reader.read(1)
        writer.close()

    async with await asyncio.start_server(answer_once, "127.0.0.1", 0) as server:
        model.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        wire = wired("chat")
        assert [(await wire.step()).text for _ in range(3)] == ["Hi"] * 3


async def test_silence_is_a_stall_and_keep_alives_do_not_hide_one(api, wired, model):
    wire, gate = wired(api, stall_seconds=0.02), Gate()
    for script in ([gate], ["Text", gate]):
        error = await failure(wire, script)
        assert error.passing and "stalled" in str(error)
    gate.open()

    async def ping(_, writer):
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        try:
            while not writer.is_closing():
                writer.write(b": busy\n\n" + sse({"type": "ping"}))
                await asyncio.sleep(0.005)
        finally:
            writer.close()

    async with await asyncio.start_server(ping, "127.0.0.1", 0) as server:
        model.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        assert "stalled" in str(await failure(wired(api, stall_seconds=0.02)))


async def test_a_key_is_in_no_error_and_a_bad_one_says_how_to_reconnect(api, wired, model):
    wire = wired(api, key=KEY, key_source="SOME_API_KEY")
    escaped = KEY.replace("/", r"\/").encode()
    errors = [
        await failure(wire, script)
        for script in (
            Status(401, f"Bad key {KEY}"),
            Status(400, "API key not valid. Please pass a valid API key."),
            ["Text", Fail(f"Bearer {KEY} failed")],
            Raw(b'{"cut short": "' + escaped, "application/json"),
            Status(307, headers={"Location": f"{model.url}/elsewhere?key={KEY}"}),
            Status(500, "x" * 490 + KEY),
        )
    ]
    assert len(model.bodies) == 6 and "never followed" in str(errors[4])
    assert not any("sk-made" in str(error) for error in errors)
    assert "sk-made" not in repr(wire.model.provider)
    fix = f"farhand connect mock --base-url {model.url}" + f" --api {api}" * (api != "chat")
    for error in errors[:2]:
        assert f'"{fix}"' in str(error) and "SOME_API_KEY" in str(error) and not error.passing


async def test_no_bytes_make_a_reply_that_cannot_be_stored_or_sent_back(api, wired):
    wire = wired(api)
    odd = "\0\x1b]0;title\a\u2028\ud800"
    reply = await wire.step([Think("\0"), "\ud83d", "\ude00", odd, Call(odd, odd)])
    assert reply.text.startswith(wire.live.text) and "😀" in wire.live.text
    assert reply.text == "😀" + odd.replace("\ud800", "\ufffd")
    await wire.step("Fine.")
    # Few letters, but more bytes than an event of the journal may have.
    wide = Raw(b"".join(render(api, ["@"])).replace(b"@", "😀".encode() * (MIB + 1)))
    endless = Raw(b"data: " + b"x" * 17 * MIB)
    for script in (wide, endless, [call("read")] * 129):
        assert " MB" in str(await failure(wire, script))


async def test_what_is_no_model_server_is_named_for_what_it_is(http, wired, model, tmp_path):
    wire = wired("chat")
    page = b"<html><head><title>Sign in to the network</title></head>" + b"<p>" * 5000
    error = await failure(wire, Raw(page, "text/html"))
    assert str(error).endswith("did not answer with a stream, but: Sign in to the network.")
    error = await failure(wire, Raw(b'{"error": {"code": 429, "message": "Slow down"}}'))
    assert (error.status, error.passing) == (429, True)
    assert "--api" in str(await failure(wire, Status(404)))

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ModelError, match="nothing is listening") as raised:
            await http.fetch(replace(PROVIDER, base_url=f"http://{place}"), "/models", 30)
        assert raised.value.passing
        proxied = replace(PROVIDER, base_url=model.url, proxy=f"http://me:hunter2@{place}")
        with pytest.raises(ModelError, match=f"cannot reach the proxy {place},") as raised:
            await http.fetch(proxied, "/models", 30)
        assert "hunter2" not in str(raised.value)

    identity, context = Identity.generate(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (pem := tmp_path / "pem").write_bytes(identity.certificate + identity.key)
    context.load_cert_chain(pem)
    async with await asyncio.start_server(print, "127.0.0.1", 0, ssl=context) as server:
        url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        with pytest.raises(ModelError, match=r"certificate.*SSL_CERT_FILE") as raised:
            await http.fetch(replace(PROVIDER, base_url=url), "/models", 30)
    assert not raised.value.passing


async def test_a_refusal_tells_its_wait_or_an_overflow_through_every_format(api, wired):
    error = await failure(wired(api), Status(429, headers={"Retry-After": "2"}))
    assert (error.passing, error.wait, error.overflow) == (True, 2, False)
    too_long = {"type": "exceed_context_size_error", "message": "too much"}
    for script in (Status(400, too_long), [Fail("Your input exceeds the context window")]):
        error = await failure(wired(api), script)
        assert error.overflow and not error.passing


def judged(status, said="", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return refusal(PROVIDER, status, said.encode(), headers)


def test_waits_are_read_however_they_are_spelled():
    soon = time.time() + 3600
    assert judged(429, retry_after_ms="250", retry_after="1").wait == 0.25
    assert judged(429, "Please try again in 1m30.5s.").wait == 91
    used_up = {"x_ratelimit_remaining_tokens": "0", "x_ratelimit_reset_tokens": "6m0s"}
    assert judged(429, **used_up, x_ratelimit_reset_requests="9m").wait == 360
    for error in (
        judged(503, Retry_After=formatdate(soon, usegmt=True)),
        judged(429, f'{{"metadata":{{"headers":{{"X-RateLimit-Reset":"{soon * 1000:.0f}"}}}}}}'),
        judged(429, "You have reached your API usage limits", retry_after="3600"),
    ):
        assert error.passing and error.wait == pytest.approx(3600, abs=60)
    assert judged(429, retry_after="Wed, 21 Oct 2015 07:28:00 GMT").wait == 0
    assert [judged(429, retry_after=odd).wait for odd in ("-5", "nan", "soon")] == [None] * 3


def test_only_what_may_pass_is_tried_again():
    assert all(judged(status).passing for status in (408, 429, 500, 502, 503, 529))
    assert not any(judged(status).passing for status in (400, 401, 402, 403, 404, 413, 501))
    assert not judged(500, x_should_retry="false").passing
    spent = judged(429, '{"error": {"code": "insufficient_quota", "message": "No more"}}')
    assert not spent.passing and "Add credit" in str(spent)
    hosted = Provider("openai", PRESETS["openai"].base_url, preset=PRESETS["openai"])
    assert '"farhand connect openai".' in str(refusal(hosted, 401, b"", {}))


def test_a_full_window_is_told_from_a_limit_on_the_rate():
    for said in (
        "prompt is too long: 210000 tokens > 200000 maximum",
        "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000",
        "This model's maximum context length is 8192 tokens.",
        "Invalid request: Your request exceeded model token limit: 262144",
        "Range of input length should be [1, 129024]",
        "invalid params, context window exceeds limit",
        "Prompt exceeds max length",
        "Context size has been exceeded.",
    ):
        assert judged(400, said).overflow, said
    assert not judged(429, "Rate limit: reduce the length of the messages").overflow
    assert not judged(400, "max_tokens must be positive").overflow


DATE = st.lists(
    st.sampled_from(["Wed,", "21", "Oct", "9" * 12, "07:28", "+99", "\0", "\udc80", "-"])
)


@given(st.integers(100, 599), st.binary(), DATE.map(" ".join))
def test_any_refusal_makes_one_line_that_can_be_stored(status, body, header):
    error = refusal(PROVIDER, status, body, {"Retry-After": header, "Location": header})
    assert Notice(text=str(error)).ByteSize() < 3000
    assert not any(letter < " " for letter in str(error))
    assert error.wait is None or 0 <= error.wait <= 7 * 86400
