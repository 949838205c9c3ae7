"""The OpenAI Responses wire format: the reply."""

from collections import Counter
from typing import Any

from farhand_server.providers.folding import Fold, as_arguments, error_in, openai_usage
from farhand_server.providers.model import Provider, Sink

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
        elif error := error_in(event):
            raise self.failure(error)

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
            call = self.begin_call(item.get("call_id"), item.get("name"))
            call.arguments.append(as_arguments(item.get("arguments") or ""))
        elif item["type"] == "message" and not (self.text.size or self.text.new):
            self.text.new.append(_text_of(item))

    def _end(self, kind: str, response: Any) -> None:
        if usage := response.get("usage"):
            self.counted = openai_usage(usage, "input_tokens", "output_tokens")
        if kind == "response.failed" or response.get("error"):
            raise self.failure(response.get("error") or "the reply failed")
        # Not every server tells of each item's end. They come in order within their kind.
        told = Counter(item["type"] for item in self._items)
        for item in response.get("output") or ():
            told[item["type"]] -= 1
            if told[item["type"]] < 0:
                self._take(item)
        self.cut = kind == "response.incomplete" or response.get("status") == "incomplete"
        self.stopped = self.ended = True


def _text_of(message: dict[str, Any]) -> str:
    parts = message.get("content") or ()
    return "".join(part.get("text") or part.get("refusal") or "" for part in parts)
