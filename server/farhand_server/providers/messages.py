"""The Anthropic Messages wire format: the request."""

import json
from typing import Any

from farhand_proto.events_pb2 import Reply
from farhand_server.providers.transcript import IMAGE_DATA, PastCall, Transcript, encode, in_order

_CACHE = {"cache_control": {"type": "ephemeral"}}


class MessagesTranscript(Transcript):
    """The last message stays open, so that results and messages in a row join it as blocks.

    Some servers refuse tool blocks in a request that has no tools, so there they become text.
    """

    path = "/messages"
    end = b"]}]}"
    _role = ""

    def head(self, conversation: str) -> str:
        provider, offer = self.provider, self.provider.offer
        cache = {} if self.concessions.lean else _CACHE
        # The prompt and the longest reply have to fit the window together.
        room = max(offer.window // 5, 2048) if offer.window else 64000
        most = min(offer.longest_reply or 32000, room, 64000)
        # At the top, the cache mark follows the last block without any block being rewritten.
        head: dict[str, Any] = {"model": provider.model, "stream": True, "max_tokens": most} | cache
        if offer.thinks_adaptively:
            head["thinking"] = {"type": "adaptive", "display": "summarized"}
        if provider.effort != "auto":
            head["output_config"] = {"effort": provider.effort}
        if self.tools:
            head["tools"] = [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": tool.parameters,
                }
                for tool in self.tools
            ]
        if self.system.strip():
            head["system"] = [_text(self.system) | cache]
        return encode(head | {"messages": []}).removesuffix("]}")

    def user(self, text: str, images: list[str]) -> str:
        sources = ({"type": "base64", "media_type": kind, "data": IMAGE_DATA} for kind in images)
        return self._add("user", [_text(text), *({"type": "image", "source": s} for s in sources)])

    def assistant(self, reply: Reply, text: str, calls: list[PastCall], native: Any) -> str:
        said = [_text(text)] if text else []
        if not self.tools:
            told = [_text(f"[Called {call.name} with {call.arguments}]") for call in calls]
            return self._add("assistant", said + told)
        uses = [
            {"type": "tool_use", "id": c.id, "name": c.name, "input": json.loads(c.arguments)}
            for c in calls
        ]
        return self._add("assistant", in_order(native, "tool_use", uses) or said + uses)

    def result(self, call_id: str, text: str, *, failed: bool) -> str:
        if not self.tools:
            return self._add("user", [_text(f"[Result of the call]\n{text}")])
        block: dict[str, Any] = {"type": "tool_result", "tool_use_id": call_id, "content": text}
        return self._add("user", [block | ({"is_error": True} if failed else {})])

    def nudge(self) -> str:
        return _opening("user", first=False) + encode(_text("Go on."))

    def _add(self, role: str, blocks: list[dict[str, Any]]) -> str:
        lead = "," if role == self._role else _opening(role, first=not self._role)
        self._role = role
        return lead + encode(blocks)[1:-1]


def _opening(role: str, *, first: bool) -> str:
    return ("" if first else "]},") + f'{{"role":"{role}","content":['


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}
