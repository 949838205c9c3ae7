"""The OpenAI Responses wire format: the request. Nothing is stored at the provider."""

from typing import Any

from farhand_proto.events_pb2 import Reply
from farhand_server.providers.model import ToolSchema
from farhand_server.providers.transcript import IMAGE_DATA, PastCall, Transcript, encode, in_order


class ResponsesTranscript(Transcript):
    path = "/responses"
    _comma = ""

    def head(self, conversation: str) -> str:
        provider = self.provider
        head: dict[str, Any] = {"model": provider.model, "stream": True, "store": False}
        reasoning = {} if provider.effort == "auto" else {"effort": provider.effort}
        if not self.concessions.lean:
            head |= {"include": ["reasoning.encrypted_content"], "prompt_cache_key": conversation}
            reasoning["summary"] = "auto"
        if reasoning:
            head["reasoning"] = reasoning
        if self.tools:
            head["tools"] = [_function(tool) for tool in self.tools]
        return encode(head | {"instructions": self.system, "input": []}).removesuffix("]}")

    def user(self, text: str, images: list[str]) -> str:
        urls = (f"data:{kind};base64,{IMAGE_DATA}" for kind in images)
        parts = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in urls]
        content = [{"type": "input_text", "text": text}, *parts]
        return self._add([_message("user", content if images else text)])

    def assistant(self, reply: Reply, text: str, calls: list[PastCall], native: Any) -> str:
        made = [
            {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.arguments}
            for c in calls
        ]
        said = [_message("assistant", text)] if text else []
        return self._add(in_order(native, "function_call", made) or said + made)

    def result(self, call_id: str, text: str, *, failed: bool) -> str:
        return self._add([{"type": "function_call_output", "call_id": call_id, "output": text}])

    def nudge(self) -> str:
        return self.user("Go on.", [])

    def _add(self, items: list[dict[str, Any]]) -> str:
        comma, self._comma = self._comma, ","
        return comma + encode(items)[1:-1]


def _message(role: str, content: object) -> dict[str, Any]:
    return {"type": "message", "role": role, "content": content}


def _function(tool: ToolSchema) -> dict[str, Any]:
    named = {"type": "function", "name": tool.name, "description": tool.description}
    # Left unsaid, strict mode makes every optional argument a required one.
    return named | {"parameters": tool.parameters, "strict": False}
