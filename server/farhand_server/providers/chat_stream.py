"""The Chat Completions wire format: the reply."""

from typing import Any

from farhand_server.providers.folding import Call, Fold, as_arguments, error_in, openai_usage
from farhand_server.providers.model import ModelError, Provider, Sink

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
        choices = event.get("choices")
        if error := event.get("error") if choices else error_in(event):
            raise self.failure(error)
        if not choices:
            return
        choice = choices[0]
        if delta := choice.get("delta"):
            text = delta.get("content") or delta.get("refusal")
            if isinstance(text, list):
                self._add_parts(text)
            elif text:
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
            raise self.failure(choice.get("error") or f"the reply ended with {finish}")
        if finish == "model_context_window_exceeded" and not self.flowing and not self.text.new:
            raise ModelError(f"The window of {self.provider.model} is full.", overflow=True)
        if usage := choice.get("usage"):  # Where Moonshot puts it.
            self._count(usage)
        self.stopped, self.cut = True, self.cut or finish in _CUT

    def _add_parts(self, parts: list[Any]) -> None:
        """Mistral's reasoning models send their content so."""
        for part in parts:
            self.reasoning.new += (each.get("text") or "" for each in part.get("thinking") or ())
            self.text.new.append(part.get("text") or "")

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
        arguments = as_arguments(function.get("arguments") or "")
        if not (call_id or name or arguments or piece.get("extra_content")):
            return
        call = self._indexed.get(index)
        if index is None and call_id:
            call = next((each for each in reversed(self.calls) if each.id == call_id), call)
        if call is None or _is_another(call, call_id, name, arguments, indexed=index is not None):
            call = self.begin_call()
        self._indexed[index] = self._indexed[None] = call
        call.id, call.name = call.id or call_id, call.name or name
        if arguments:
            call.arguments.append(arguments)
        if extra := piece.get("extra_content"):
            self._extras[next(i for i, each in enumerate(self.calls) if each is call)] = extra

    def _count(self, usage: Any) -> None:
        self.counted = openai_usage(usage, "prompt_tokens", "completion_tokens")


def _is_another(call: Call, call_id: str, name: str, arguments: str, *, indexed: bool) -> bool:
    """Some servers give every call the same index, or none. Others name a call in each piece."""
    if not (name and call.name):
        return False
    if call_id and call.id:
        if call_id != call.id:
            return True
        if indexed:
            return False
    if name != call.name:
        return True
    if not call.arguments:
        return not (indexed or arguments)
    begins = not arguments or arguments.replace(" ", "").startswith(('{"', "{}", "{\n"))
    return begins and call.arguments[-1].rstrip().endswith("}")
