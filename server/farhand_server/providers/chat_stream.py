"""The Chat Completions wire format: the reply."""

from typing import Any

from farhand_server.providers.folding import Call, Fold, as_arguments, openai_usage
from farhand_server.providers.model import ModelError, Provider, Sink
from farhand_server.providers.offers import count, dollars
from farhand_server.providers.refusals import refusal_in_stream

_FAILED = ("error", "network_error", "insufficient_system_resource")
_CUT = ("length", "content_filter", "sensitive", "model_context_window_exceeded")
# The field in which each kind of OpenRouter's reasoning details arrives in pieces.
_PIECES = {"reasoning.text": "text", "reasoning.summary": "summary"}


class ChatFold(Fold):
    def __init__(self, provider: Provider, live: Sink) -> None:
        super().__init__(provider, live)
        self._indexed: dict[object, Call] = {}
        self._reasoning_field = ""
        self._details: list[tuple[dict[str, Any], list[str]]] = []
        # By a call's position. Gemini's thought signatures come this way.
        self._extras: dict[int, Any] = {}

    def add(self, event: Any) -> None:
        if usage := event.get("usage"):
            self._count(usage)
        if error := event.get("error"):
            raise refusal_in_stream(self.provider, error)
        if not (choices := event.get("choices")):
            return
        choice = choices[0]
        if delta := choice.get("delta"):
            if text := delta.get("content") or delta.get("refusal"):
                self.text.new.append(text)
            if len(delta) > 1 or not text:
                self._add_the_rest(delta)
        if finish := choice.get("finish_reason"):
            self._stop(finish, choice)

    def done(self) -> None:
        self.stopped = self.ended = True

    def native(self) -> Any:
        details = [
            detail | ({_PIECES[detail["type"]]: "".join(pieces)} if pieces else {})
            for detail, pieces in self._details
        ]
        native = {"field": self._reasoning_field, "details": details, "extras": self._extras}
        return {name: value for name, value in native.items() if value}

    def _stop(self, finish: object, choice: Any) -> None:
        if finish in _FAILED:
            why = choice.get("error") or f"the reply ended with {finish}"
            raise refusal_in_stream(self.provider, why)
        if finish == "model_context_window_exceeded" and not self.flowing and not self.text.new:
            raise ModelError(f"The window of {self.provider.model} is full.", overflow=True)
        if usage := choice.get("usage"):  # Where Moonshot puts it.
            self._count(usage)
        self.stopped, self.cut = True, finish in _CUT

    def _add_the_rest(self, delta: Any) -> None:
        for name in ("reasoning_content", "reasoning"):
            if reasoning := delta.get(name):
                self.reasoning.new.append(reasoning)
                self._reasoning_field = name
                break
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece)

    def _add_detail(self, new: dict[str, Any]) -> None:
        field = _PIECES.get(new.get("type", ""))
        detail, pieces = self._details[-1] if self._details else ({}, [])
        same = all(detail.get(name) == new.get(name) for name in ("type", "index"))
        if not (field and same) or (detail.get("signature") and new.get(field)):
            self._details.append((detail := {}, pieces := []))
        detail |= {name: value for name, value in new.items() if value or name not in detail}
        if field:
            pieces.append(new.get(field) or "")

    def _add_to_call(self, piece: Any) -> None:
        function = piece.get("function") or {}
        index, call_id, name = piece.get("index"), piece.get("id") or "", function.get("name") or ""
        call = self._indexed.get(index)
        # Some servers leave the index out, or give every call the same one.
        another = call and name and call.name and (call_id != call.id if call_id else index is None)
        if call is None or another:
            self.calls.append(call := Call())
        self._indexed[index] = self._indexed[None] = call
        call.id, call.name = call.id or call_id, call.name or name
        call.arguments.append(as_arguments(function.get("arguments") or ""))
        if extra := piece.get("extra_content"):
            self._extras[next(i for i, each in enumerate(self.calls) if each is call)] = extra

    def _count(self, usage: Any) -> None:
        self.counted = counted = openai_usage(
            usage.get("prompt_tokens"),
            usage.get("completion_tokens"),
            usage.get("prompt_tokens_details"),
        )
        elsewhere = usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens")
        counted.tokens_cached = counted.tokens_cached or count(elsewhere)
        # OpenRouter's credits are US dollars. With the user's own key for a host, it is only a fee.
        if (own := dollars(usage.get("cost"))) is not None:
            details = usage.get("is_byok") and usage.get("cost_details")
            upstream = dollars(details.get("upstream_inference_cost")) if details else None
            counted.cost_usd = own + (upstream or 0)
