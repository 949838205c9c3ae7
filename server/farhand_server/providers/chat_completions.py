"""The Chat Completions wire format: the request."""

import asyncio
import contextlib
import json
import re
from collections.abc import Sequence
from typing import Any

from farhand_proto.events_pb2 import Event, Reply, ToolCall, UserMessage
from farhand_server.providers.attachments import image_url, text_with_paths
from farhand_server.providers.chat_stream import ReplyBuilder
from farhand_server.providers.http import Http
from farhand_server.providers.model import ModelError, Provider, Sink, ToolSchema

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class ChatCompletions:
    """One conversation's requests. Each entry is encoded once, so their start never changes."""

    def __init__(
        self, http: Http, provider: Provider, system: str, tools: Sequence[ToolSchema]
    ) -> None:
        self._http = http
        self.provider = provider
        head = {
            "model": provider.model,
            "stream": True,
            "stream_options": {"include_usage": True},
            "tools": [{"type": "function", "function": _function(tool)} for tool in tools],
            "messages": [{"role": "system", "content": system}],
        }
        self._head = _encode(head).removesuffix("]}").encode()
        self._messages: list[bytes] = []
        self._sees_images = True
        self._has_images = False

    async def reply(self, entries: Sequence[Event], live: Sink) -> Reply:
        new = entries[len(self._messages) :]
        if len(new) > 50 or any(entry.user_message.attachments for entry in new):
            self._messages += await asyncio.to_thread(self._encode_all, new)
        else:
            self._messages += self._encode_all(new)
        body = b"".join([self._head, *self._messages, b"]}"])
        builder = ReplyBuilder(self.provider, live)
        events = self._http.events(self.provider, "/chat/completions", body)
        try:
            async with contextlib.aclosing(events):
                async for batch in events:
                    builder.feed(batch)
        except ModelError as error:
            if not (self._has_images and _may_be_about_images(error)):
                raise
            # The API has no way to ask whether a model can see.
            self._messages, self._sees_images, self._has_images = [], False, False
            raise ModelError(
                f"{error} The model will get the images' paths only.", passing=True, wait=0
            ) from None
        return builder.finish()

    def _encode_all(self, entries: Sequence[Event]) -> list[bytes]:
        return [b"," + _encode(self._message(entry)).encode() for entry in entries]

    def _message(self, entry: Event) -> dict[str, Any]:
        if entry.HasField("user_message"):
            return {"role": "user", "content": self._content(entry.user_message)}
        if entry.HasField("tool_result"):
            result = entry.tool_result
            return {"role": "tool", "tool_call_id": result.call_id, "content": result.text}
        reply = entry.reply
        if reply.calls:
            calls = [_call(call) for call in reply.calls]
            return {"role": "assistant", "content": reply.text or None, "tool_calls": calls}
        # Some providers refuse an empty message.
        text = f"{reply.text}\n[cut short]".lstrip() if reply.cut else reply.text or "[no reply]"
        return {"role": "assistant", "content": text}

    def _content(self, message: UserMessage) -> str | list[dict[str, Any]]:
        text = text_with_paths(message)
        urls = [*filter(None, map(image_url, message.attachments))] if self._sees_images else []
        if not urls:
            return text
        self._has_images = True
        images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        return [{"type": "text", "text": text}, *images]


def _function(tool: ToolSchema) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def _call(call: ToolCall) -> dict[str, Any]:
    # Servers that parse past calls to fill a template would refuse this history for ever.
    try:
        is_object = isinstance(json.loads(call.arguments), dict)
    except (ValueError, RecursionError):
        is_object = False
    function = {"name": call.name, "arguments": call.arguments if is_object else "{}"}
    return {"id": call.id, "type": "function", "function": function}


def _may_be_about_images(error: ModelError) -> bool:
    named = re.search("image|vision|multimodal", str(error), re.IGNORECASE)
    return error.status in (400, 413, 415, 422) or bool(error.status and named)
