"""What each real API refuses. `check(api, body)` raises AssertionError on such a request."""

import base64
import json
import re

NAME = re.compile("[a-zA-Z0-9_-]{1,64}")
EFFORTS = (None, "low", "medium", "high", "xhigh", "max")
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
FIELDS = {
    "chat": "model stream stream_options messages tools reasoning_effort"
    " cache_control provider session_id",  # The last three are OpenRouter's.
    "messages": "model stream max_tokens messages system tools thinking output_config"
    " cache_control",
    "responses": "model stream store input instructions tools reasoning include prompt_cache_key",
}


def check(api, body):
    """`body` is the request's bytes, or its JSON value."""
    request = strict_json(body.decode()) if isinstance(body, bytes) else body
    unknown = request.keys() - set(FIELDS[api].split())
    assert not unknown, f"unknown fields: {unknown}"
    assert has_text(request.get("model")), "no model"
    assert request.get("stream") is True, "not streamed"
    assert request.get("tools") != [], "an empty list of tools"
    try:
        {"chat": _chat, "messages": _messages, "responses": _responses}[api](request)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise AssertionError(f"a part has the wrong shape: {error!r}") from error


def strict_json(text):
    try:
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except ValueError as error:
        raise AssertionError(f"not JSON: {error}") from error
    return value


def has_text(value):
    return isinstance(value, str) and bool(value.strip())


class _Calls:
    """Each call has an id of its own, and one result before anything else is said."""

    def __init__(self, id_pattern):
        self._pattern, self._seen, self.open = id_pattern, set(), set()

    def made(self, call_id, name, arguments):
        assert re.fullmatch(self._pattern, call_id), f"the call id {call_id!r} is not allowed"
        assert call_id not in self._seen, f"the call id {call_id!r} is used twice"
        assert NAME.fullmatch(name), f"the tool name {name!r} is not allowed"
        assert isinstance(arguments, dict), "arguments are not an object"
        self._seen.add(call_id)
        self.open.add(call_id)

    def answered(self, call_id, text):
        assert call_id in self.open, f"the result for {call_id!r} answers no open call"
        assert has_text(text), "an empty result"
        self.open.remove(call_id)

    def settled(self):
        assert not self.open, f"calls without a result: {self.open}"


def _tools(tools, schema):
    names = [tool["name"] for tool in tools]
    assert all(map(NAME.fullmatch, names)) and len(set(names)) == len(names), f"tool names: {names}"
    assert all(tool[schema]["type"] == "object" for tool in tools), "a schema is not an object's"


def _image(kind, data):
    assert kind in IMAGE_TYPES and base64.b64decode(data, validate=True), "not an image"


def _image_url(url):
    _image(*url.removeprefix("data:").split(";base64,"))


def _openai_content(content, text_type, url_of):
    for part in content if isinstance(content, list) else [{"type": text_type, "text": content}]:
        if part["type"] == text_type:
            assert has_text(part["text"]), "an empty message"
        else:
            _image_url(url_of(part))
    assert content, "an empty message"


def _chat(request):
    assert request.get("reasoning_effort") in EFFORTS, "no such effort"
    assert all(tool["type"] == "function" for tool in request.get("tools", [])), "not a function"
    _tools([tool["function"] for tool in request.get("tools", [])], "parameters")
    calls, messages = _Calls(".{1,40}"), request["messages"]
    messages = messages[1:] if messages[0]["role"] == "system" else messages
    assert messages[0]["role"] == "user", "the user does not begin"
    assert messages[-1]["role"] != "assistant", "the assistant has the last word"
    for message in messages:
        if message["role"] == "tool":
            calls.answered(message["tool_call_id"], message["content"])
            continue
        calls.settled()
        if message["role"] == "user":
            _openai_content(message["content"], "text", lambda part: part["image_url"]["url"])
            continue
        assert message["role"] == "assistant", f"the role {message['role']} is out of place"
        assert message.get("tool_calls") != [], "an empty list of calls"
        assert has_text(message["content"]) or message.get("tool_calls"), "an empty reply"
        for call in message.get("tool_calls", []):
            assert call["type"] == "function", "not a function call"
            function = call["function"]
            calls.made(call["id"], function["name"], strict_json(function["arguments"]))
    calls.settled()


def _messages(request):
    assert request["max_tokens"] >= 1, "no room for a reply"
    assert request.get("output_config", {}).get("effort") in EFFORTS, "no such effort"
    assert all(has_text(block["text"]) for block in request.get("system", [])), "empty system text"
    _tools(request.get("tools", []), "input_schema")
    calls, messages = _Calls("[a-zA-Z0-9_-]+"), request["messages"]
    roles = [message["role"] for message in messages]
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], f"roles: {roles}"
    marked = [request, *request.get("system", []), *(b for m in messages for b in m["content"])]
    assert sum("cache_control" in each for each in marked) <= 4, "too many cache marks"
    for message in messages:
        assert message["content"], "an empty message"
        from_user = message["role"] == "user"
        if not from_user:
            calls.settled()
            assert "thinking" not in message["content"][-1]["type"], "a reply ends in thinking"
        for block in message["content"]:
            _block(block, from_user, calls, "tools" in request)
    calls.settled()


def _block(block, from_user, calls, has_tools):
    kind = block["type"]
    allowed = (
        ("tool_result", "image") if from_user else ("tool_use", "thinking", "redacted_thinking")
    )
    assert kind in ("text", *allowed), f"a {kind} block is out of place"
    assert has_tools or not kind.startswith("tool_"), "tool blocks without tools"
    if kind == "tool_result":
        calls.answered(block["tool_use_id"], block["content"])
    elif from_user:
        calls.settled()
    if kind == "text":
        assert has_text(block["text"]), "an empty text block"
    elif kind == "image":
        _image(block["source"]["media_type"], block["source"]["data"])
    elif kind == "tool_use":
        calls.made(block["id"], block["name"], block["input"])
    elif kind == "thinking":
        assert isinstance(block["thinking"], str) and block["signature"], "unsigned thinking"


def _responses(request):
    assert request["store"] is False, "the provider would keep the conversation"
    assert request.get("reasoning", {}).get("effort") in EFFORTS, "no such effort"
    tools = request.get("tools", [])
    assert all(tool["type"] == "function" and tool["strict"] is False for tool in tools), "strict"
    _tools(tools, "parameters")
    calls, items, answering = _Calls(".{1,64}"), request["input"], False
    assert items[0].get("role") == "user", "the user does not begin"
    assert items[-1].get("role") != "assistant", "the assistant has the last word"
    ids = [item["id"] for item in items if "id" in item]
    assert len(set(ids)) == len(ids), "an item's id is used twice"
    for item, following in zip(items, [*items[1:], {}], strict=True):
        kind = item["type"]
        if kind == "function_call_output":
            calls.answered(item["call_id"], item["output"])
        elif answering or item.get("role") == "user":
            calls.settled()
        answering = kind == "function_call_output"
        if kind == "function_call":
            calls.made(item["call_id"], item["name"], strict_json(item["arguments"]))
        elif kind == "reasoning":
            assert item["id"] and isinstance(item["summary"], list), "reasoning lacks a field"
            assert item.get("encrypted_content") or item.get("content"), "reasoning is not stored"
            leads = following.get("type") in ("reasoning", "function_call")
            assert leads or following.get("role") == "assistant", "reasoning leads to nothing"
        elif kind == "message":
            text_type = {"user": "input_text", "assistant": "output_text"}[item["role"]]
            _openai_content(item["content"], text_type, lambda part: part["image_url"])
        else:
            assert answering, f"an unknown item: {kind}"
    calls.settled()
