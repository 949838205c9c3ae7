"""The Chat Completions wire format: the request."""

import re
from typing import Any

from farhand_proto.events_pb2 import Reply
from farhand_server.providers.model import ToolSchema
from farhand_server.providers.transcript import IMAGE_DATA, PastCall, Transcript, encode

_CACHE = {"cache_control": {"type": "ephemeral"}}


class ChatTranscript(Transcript):
    path = "/chat/completions"
    # Kimi models do worse when their own ids, such as functions.read:0, come back changed.
    valid_id = re.compile("[a-zA-Z0-9_.:-]{1,40}")

    def head(self, conversation: str) -> str:
        provider, lean = self.provider, self.concessions.lean
        head: dict[str, Any] = {"model": provider.model, "stream": True}
        system: Any = self.system
        if not lean:
            head["stream_options"] = {"include_usage": True}
        if provider.effort != "auto":
            head["reasoning_effort"] = provider.effort
        if provider.preset.name == "openrouter":
            head["session_id"] = conversation  # Keeps it on one host, whose cache is warm.
            if provider.routing != "simple":
                head["provider"] = {"sort": provider.routing}
            if provider.model.lstrip("~").startswith("anthropic/") and not lean:
                head |= _CACHE
                system = [{"type": "text", "text": system} | _CACHE]
        if self.tools:
            head["tools"] = [{"type": "function", "function": _function(t)} for t in self.tools]
        head["messages"] = [{"role": "system", "content": system}]
        return encode(head).removesuffix("]}")

    def user(self, text: str, images: list[str]) -> str:
        parts: list[dict[str, Any]] = [{"type": "text", "text": text}]
        for kind in images:
            url = f"data:{kind};base64,{IMAGE_DATA}"
            parts.append({"type": "image_url", "image_url": {"url": url}})
        return "," + encode({"role": "user", "content": parts if images else text})

    def assistant(self, reply: Reply, text: str, calls: list[PastCall], native: Any) -> str:
        message: dict[str, Any] = {"role": "assistant", "content": text or None}
        native = native or {}
        if self.concessions.filled:
            message["reasoning_content"] = " "
        if "details" in native:
            message["reasoning_details"] = native["details"]
        elif "field" in native:
            message[native["field"]] = reply.reasoning
        if calls:
            extras = native.get("extras", {})
            message["tool_calls"] = [_call(c, extras.get(str(i))) for i, c in enumerate(calls)]
        return "," + encode(message)

    def result(self, call_id: str, text: str, *, failed: bool) -> str:
        return "," + encode({"role": "tool", "tool_call_id": call_id, "content": text})

    def nudge(self) -> str:
        return self.user("Go on.", [])


def _function(tool: ToolSchema) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, "parameters": tool.parameters}


def _call(call: PastCall, extra: Any) -> dict[str, Any]:
    function = {"name": call.name, "arguments": call.arguments}
    made = {"id": call.id, "type": "function", "function": function}
    return made | ({"extra_content": extra} if extra else {})
