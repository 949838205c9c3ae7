"""The Anthropic Messages wire format: the reply."""

from dataclasses import dataclass, field
from typing import Any

from farhand_proto.events_pb2 import Usage
from farhand_server.providers.folding import Fold, as_arguments, error_in
from farhand_server.providers.model import ModelError, Provider, Sink
from farhand_server.providers.offers import count

_CUT = ("max_tokens", "model_context_window_exceeded")
_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


@dataclass
class _Block:
    start: dict[str, Any]
    pieces: list[str] = field(default_factory=list)
    signature: list[str] = field(default_factory=list)


class MessagesFold(Fold):
    def __init__(self, provider: Provider, live: Sink) -> None:
        super().__init__(provider, live)
        self._blocks: dict[object, _Block] = {}
        self._counts: dict[str, int] = {}

    def add(self, event: Any) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            block, delta = self._blocks[event["index"]], event["delta"]
            if text := delta.get("text"):
                self.text.new.append(text)
                block.pieces.append(text)
            else:
                self._add_to(block, delta)
        elif kind == "content_block_start":
            self._begin(event["index"], event["content_block"])
        elif kind == "message_start":
            self._count(event["message"].get("usage"))
        elif kind == "message_delta":
            self._count(event.get("usage"))
            if reason := event["delta"].get("stop_reason"):
                self._stop(reason)
        elif kind == "message_stop":
            self._stop("")
            self.ended = True
        elif error := error_in(event):
            raise self.failure(error)

    def native(self) -> Any:
        """The blocks in their order, with no more than a mark for each call."""
        blocks: list[dict[str, Any]] = []
        for block in self._blocks.values():
            kind, text = block.start["type"], "".join(block.pieces)
            if kind == "thinking":
                signature = "".join(block.signature)
                blocks.append({"type": kind, "thinking": text, "signature": signature})
            elif kind == "redacted_thinking":
                blocks.append({"type": kind, "data": block.start["data"]})
            elif kind == "tool_use":
                blocks.append({"type": kind})
            elif kind == "text" and text.strip():
                blocks.append({"type": kind, "text": text})
        thoughts = sum("thinking" in block["type"] for block in blocks)
        return blocks if thoughts and "thinking" not in blocks[-1]["type"] else None

    def _begin(self, index: object, start: dict[str, Any]) -> None:
        if index in self._blocks:
            raise ValueError("a block began twice")
        self._blocks[index] = block = _Block(start)
        if start["type"] == "tool_use":
            block.pieces = self.begin_call(start.get("id"), start.get("name")).arguments
        elif start["type"] == "thinking":
            self.reasoning.paragraph()
            self._add_to(block, start)
        elif start["type"] == "text":
            self.text.paragraph()
            block.pieces.append(start.get("text") or "")
            self.text.new += block.pieces

    def _add_to(self, block: _Block, delta: Any) -> None:
        if thinking := delta.get("thinking"):
            self.reasoning.new.append(thinking)
        if piece := thinking or delta.get("partial_json"):
            block.pieces.append(piece)
        if signature := delta.get("signature"):
            block.signature.append(signature)

    def _stop(self, reason: str) -> None:
        if reason == "model_context_window_exceeded" and not self._blocks:
            raise ModelError(f"The window of {self.provider.model} is full.", overflow=True)
        if reason == "refusal":
            self.stopped = False
            raise ModelError(
                f"{self.provider.model} declined to go on. Reword the request, or choose another "
                "model."
            )
        self.stopped, self.cut = True, self.cut or reason in _CUT
        for block in self._blocks.values():
            if block.start["type"] == "tool_use" and not block.pieces and not self.cut:
                block.pieces.append(as_arguments(block.start.get("input") or {}))

    def _count(self, usage: Any) -> None:
        """Counts are running totals, and a later event may leave some out."""
        if not usage:
            return
        self._counts |= {name: count(value) for name, value in usage.items() if count(value)}
        fresh, cached, written = (self._counts.get(name, 0) for name in _COUNTS)
        self.counted = Usage(
            tokens_in=fresh + cached + written,
            tokens_out=self._counts.get("output_tokens", 0),
            tokens_cached=cached,
            tokens_cache_written=written,
        )
