"""The Chat Completions wire format: folding a stream's chunks into one reply."""

import json
import math
from dataclasses import dataclass, field
from typing import Any

from farhand_proto.events_pb2 import Delta, Reply, ToolCall, Usage
from farhand_proto.wire import MIB, as_text, new_id
from farhand_server.providers.http import refusal
from farhand_server.providers.model import ModelError, Provider, Sink

_LONGEST_REPLY = 4 * MIB
_MOST_CALLS = 128

_decode = json.JSONDecoder().decode


@dataclass
class _Call:
    index: int | None
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class _Prose:
    """Text that arrives in pieces, some of which end between the halves of a surrogate pair."""

    def __init__(self, part: Delta.Part.ValueType) -> None:
        self.new: list[str] = []
        self._part = part
        self._sent: list[str] = []

    def send(self, live: Sink) -> int:
        text = "".join(self.new)
        self.new.clear()
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self.new[:] = text[:-1], text[-1]
        self._sent.append(as_text(text))
        live(self._part, self._sent[-1])
        return len(text)

    def whole(self) -> str:
        return as_text("".join(self._sent + self.new))


class ReplyBuilder:
    def __init__(self, provider: Provider, live: Sink) -> None:
        self._provider = provider
        self._live = live
        self._text = _Prose(Delta.PART_TEXT)
        self._reasoning = _Prose(Delta.PART_REASONING)
        self._calls: list[_Call] = []
        self._usage: Usage | None = None
        self._finish = ""
        self._size = 0

    def feed(self, events: list[bytes]) -> None:
        name = self._provider.name
        try:
            for data in events:
                if data == b"[DONE]":
                    self._finish = self._finish or "stop"
                elif data:
                    self._add(_decode(data.decode(errors="replace")), data)
            self._size += self._reasoning.send(self._live) + self._text.send(self._live)
        except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
            raise ModelError(f"{name} sent a chunk that cannot be read.", passing=True) from None
        if self._size > _LONGEST_REPLY or len(self._calls) > _MOST_CALLS:
            raise ModelError(
                f"The reply from {name} ran past {_LONGEST_REPLY // MIB} MB or {_MOST_CALLS} calls."
            )

    def finish(self) -> Reply:
        name = self._provider.name
        if self._finish in ("", "error"):
            raise ModelError(f"The reply from {name} broke off before its end.", passing=True)
        reply = Reply(text=self._text.whole(), reasoning=self._reasoning.whole(), usage=self._usage)
        reply.cut = self._finish in ("length", "content_filter") and not self._calls
        for call in self._calls:
            unique = call.id and all(call.id != earlier.id for earlier in reply.calls)
            reply.calls.append(
                ToolCall(
                    id=call.id if unique else f"call_{new_id(16)}",
                    name=call.name or "unnamed",
                    arguments=as_text("".join(call.arguments)),
                )
            )
        return reply

    def _add(self, chunk: Any, data: bytes) -> None:
        if error := chunk.get("error"):
            code = error.get("code") if isinstance(error, dict) else None
            raise refusal(self._provider, code if isinstance(code, int) else 500, data)
        if usage := chunk.get("usage"):
            self._usage = _usage(usage)
        if not (choices := chunk.get("choices")):
            return
        if finish := choices[0].get("finish_reason"):
            self._finish = str(finish)
        if not (delta := choices[0].get("delta")):
            return
        if text := delta.get("content") or delta.get("refusal"):
            self._text.new.append(text)
        if reasoning := delta.get("reasoning_content") or delta.get("reasoning"):
            self._reasoning.new.append(reasoning)
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece)

    def _add_to_call(self, piece: Any) -> None:
        function = piece.get("function") or {}
        index = piece.get("index")
        call_id, name = as_text(piece.get("id") or "")[:256], as_text(function.get("name") or "")
        call = next((c for c in reversed(self._calls) if index is None or c.index == index), None)
        # Some servers leave the index out, or give every call the same one.
        another = call and name and call.name and (call_id != call.id if call_id else index is None)
        if call is None or another:
            self._calls.append(call := _Call(index))
        call.id, call.name = call.id or call_id, call.name or name[:256]
        arguments = function.get("arguments") or ""
        call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        self._size += len(call.arguments[-1])


def _usage(usage: Any) -> Usage:
    details = usage.get("prompt_tokens_details") or {}
    cost = usage.get("cost")  # OpenRouter's, in credits, which are US dollars.
    return Usage(
        tokens_in=_count(usage.get("prompt_tokens")),
        tokens_out=_count(usage.get("completion_tokens")),
        tokens_cached=_count(details.get("cached_tokens")),
        cost_usd=cost if isinstance(cost, int | float) and 0 <= cost < math.inf else None,
    )


def _count(value: object) -> int:
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**32 else 0
