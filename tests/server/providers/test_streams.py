"""Streams that are split or cut at any byte, or have any value in any place."""

import contextlib
import json
from dataclasses import replace
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from farhand_proto.events_pb2 import Event, ToolResult
from farhand_server.providers.formats import FORMATS
from farhand_server.providers.model import ModelError, Provider
from farhand_server.providers.transcript import Concessions
from harness import validity
from harness.model import Call, Think, call, render
from harness.streams import sse
from harness.wire import TOOLS, Heard, calls_of, fold, message

TEXT = st.text(st.sampled_from('aé你😀 \n\r"\\:\u2028\x85'), min_size=1, max_size=6)
CALLS = st.lists(TEXT.map(lambda text: call("read", path=text)), max_size=3)
SAMPLE = [Think("Hm é."), "Two 😀", " files.", call("read", path="a"), call("read", path="你")]
WRONG = [None, True, -1, 2**70, 1e999, "", "\ud800\0", [], [None], [[]], {}, {"type": []}]


def unescaped(stream):
    """With UTF-8 in place of JSON's escapes, so that a split can fall inside a letter."""
    lines = stream.split(b"\n")
    for number, line in enumerate(lines):
        if line.startswith(b"data: {"):
            lines[number] = (
                b"data: " + json.dumps(json.loads(line[6:]), ensure_ascii=False).encode()
            )
    return b"\n".join(lines)


def content(reply):
    return reply.text, reply.reasoning, list(reply.calls), reply.native, reply.cut


@settings(max_examples=60)
@given(TEXT, st.lists(TEXT, max_size=4), CALLS, st.data())
def test_a_reply_is_the_same_however_it_is_framed_and_split(api, thought, texts, calls, data):
    stream = unescaped(b"".join(render(api, [Think(thought), *texts, *calls])))
    for plain, other in (
        (b"\ndata: ", b"\n: a comment\nid: 7\ndata:"),
        (b'data: {"', b'data: {\ndata: "'),
    ):
        stream = stream.replace(plain, other) if data.draw(st.booleans()) else stream
    stream = stream.replace(b"\n", data.draw(st.sampled_from([b"\n", b"\r\n", b"\r"])))
    stream = data.draw(st.sampled_from([b"", b"\xef\xbb\xbf"])) + stream
    places = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=40)))
    pieces = [stream[a:b] for a, b in zip([0, *places], [*places, None], strict=True)]
    reply = fold(api, pieces, live := Heard())
    assert (reply.text, reply.reasoning) == (live.text, live.reasoning) == ("".join(texts), thought)
    assert calls_of(reply) == [(each.name, each.arguments) for each in calls]
    assert (reply.usage.tokens_in, reply.usage.tokens_out) == (100, 10)


def check_every_cut(api, stream):
    """Returns the whole reply."""
    whole = fold(api, [stream])
    for framed in (stream, stream.replace(b"\n", b"\r\n")):
        assert fold(api, (bytes([byte]) for byte in framed)) == whole
    failures = 0
    for end in range(len(stream)):
        live = Heard()
        try:
            assert content(fold(api, [stream[:end]], live)) == content(whole)
        except ModelError as error:
            assert error.passing and "broke off" in str(error)
            failures += 1
        assert whole.text.startswith(live.text)
    assert failures > len(stream) / 2
    return whole


def test_a_stream_that_ends_at_any_byte_gives_the_whole_reply_or_none(api):
    assert len(check_every_cut(api, unescaped(b"".join(render(api, SAMPLE)))).calls) == 2


def test_events_with_no_blank_line_between_them_are_all_read(api):
    stream = b"".join(render(api, SAMPLE))
    assert fold(api, [stream.replace(b"\n\n", b"\n")]) == fold(api, [stream])


def variants(value):
    """`value` with each of its parts, in turn, left out or given each wrong value."""
    yield from WRONG
    if isinstance(value, dict):
        for name, part in value.items():
            yield {other: kept for other, kept in value.items() if other != name}
            yield from (value | {name: wrong} for wrong in variants(part))
    elif isinstance(value, list) and value:
        yield from ([wrong, *value[1:]] for wrong in variants(value[0]))


async def test_any_value_in_any_place_is_an_error_or_a_reply_that_can_go_back(api):
    events = list(render(api, [Think("Hm."), "Text.", Call("read", "{}")]))
    provider = Provider("mock", "http://127.0.0.1/v1", model="one", api=api)
    replies = {}
    for place, event in enumerate(events):
        if b"[DONE]" not in event:
            for wrong in variants(json.loads(event.partition(b"data: ")[2])):
                changed = b"data: %s\n\n" % json.dumps(wrong).encode()
                with contextlib.suppress(ModelError):
                    reply = fold(api, [*events[:place], changed, *events[place + 1 :]])
                    replies[reply.SerializeToString()] = reply
    assert len(replies) > 10
    for reply in replies.values():
        results = [Event(tool_result=ToolResult(call_id=c.id, text="Done")) for c in reply.calls]
        # Its maker may refuse its own odd reasoning, which is then left out.
        for taker in (provider, replace(provider, model="two")):
            transcript = FORMATS[api][0](taker, "Be brief.", TOOLS, Concessions())
            transcript.extend([message("Go"), Event(reply=reply), *results])
            request = validity.strict_json((await transcript.body()).decode())
        validity.check(api, request)


def test_reasoning_too_deep_for_some_parser_is_not_kept():
    deep = json.loads("[" * 200 + "]" * 200)
    detail = {"choices": [{"delta": {"content": "Hi", "reasoning_details": [{"data": deep}]}}]}
    reply = fold("chat", [sse(detail), b"data: [DONE]\n\n"])
    assert reply.text == "Hi" and not reply.HasField("native")


def test_captures_of_real_servers(pytestconfig):
    """Each *.sse file has its wire format in its name."""
    paths = sorted(Path(pytestconfig.getoption("captures")).glob("*.sse"))
    assert paths
    for path in paths:
        [api] = (api for api in FORMATS if api in path.name)
        reply = check_every_cut(api, path.read_bytes())
        assert reply.usage.tokens_in and reply.usage.tokens_out, path
        assert reply.calls if "tool" in path.name else reply.text, path
        assert all(isinstance(json.loads(each.arguments), dict) for each in reply.calls), path
