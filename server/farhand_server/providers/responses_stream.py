"""The OpenAI Responses wire format: the reply."""

from typing import Any

from farhand_server.providers.folding import Call, Fold, as_arguments, openai_usage
from farhand_server.providers.model import Provider, Sink
from farhand_server.providers.offers import dollars
from farhand_server.providers.refusals import refusal_in_stream

_TEXT = ("response.output_text.delta", "response.refusal.delta")
_REASONING = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
_ENDS = ("response.completed", "response.incomplete", "response.failed")


class ResponsesFold(Fold):
    """Text is taken from the deltas, and all else from the finished items, which are whole."""

    def __init__(self, provider: Provider, live: Sink) -> None:
        super().__init__(provider, live)
        self._items: list[dict[str, Any]] = []
        self._open = ""

    @property
    def flowing(self) -> bool:
        # Reasoning is hidden, and minutes can pass between its summaries.
        return self._open != "reasoning" and (bool(self._open) or super().flowing)

    def add(self, event: Any) -> None:
        kind = event.get("type")
        if kind in _TEXT:
            self.text.new.append(event["delta"])
        elif kind in _REASONING:
            self.reasoning.new.append(event["delta"])
        elif kind == "response.reasoning_summary_part.added":
            self.reasoning.paragraph()
        elif kind == "response.output_item.added":
            self._open = event["item"]["type"]
            if self._open == "message":
                self.text.paragraph()
        elif kind == "response.output_item.done":
            self._open = ""
            self._take(event["item"])
        elif kind in _ENDS:
            self._end(kind, event["response"])
        elif kind == "error" or event.get("error"):
            raise refusal_in_stream(self.provider, event.get("error") or event)

    def native(self) -> Any:
        """The items in their order, with no more than a mark for each call."""
        kept: list[dict[str, Any]] = []
        for item in self._items:
            kind = item["type"]
            if kind == "function_call":
                kept.append({name: item[name] for name in ("type", "id") if name in item})
            elif kind == "message" and _text_of(item):
                kept.append(item)
            # With nothing stored at the provider, an id alone would name nothing.
            elif kind == "reasoning" and (item.get("encrypted_content") or item.get("content")):
                kept.append({name: value for name, value in item.items() if value is not None})
        while kept and kept[-1]["type"] == "reasoning":  # It is refused with nothing after it.
            kept.pop()
        return kept if any(i["type"] == "reasoning" or i.get("phase") for i in kept) else None

    def _take(self, item: dict[str, Any]) -> None:
        self._items.append(item)
        if item["type"] == "function_call":
            arguments = as_arguments(item.get("arguments") or "")
            self.calls.append(Call(item.get("call_id") or "", item.get("name") or "", [arguments]))
        elif item["type"] == "message" and not (self.text.size or self.text.new):
            self.text.new.append(_text_of(item))

    def _end(self, kind: str, response: Any) -> None:
        if usage := response.get("usage"):
            counts = usage.get("input_tokens"), usage.get("output_tokens")
            self.counted = openai_usage(*counts, usage.get("input_tokens_details"))
            if (own := dollars(usage.get("cost"))) is not None:
                self.counted.cost_usd = own
        if kind == "response.failed" or response.get("error"):
            raise refusal_in_stream(self.provider, response.get("error") or "the reply failed")
        for item in (response.get("output") or [])[len(self._items) :]:
            self._take(item)
        self.cut = kind == "response.incomplete" or response.get("status") == "incomplete"
        self.stopped = self.ended = True


def _text_of(message: dict[str, Any]) -> str:
    parts = message.get("content") or ()
    return "".join(part.get("text") or part.get("refusal") or "" for part in parts)
