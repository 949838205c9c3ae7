"""The scripted model's replies as each wire format streams them."""

import itertools
import json

_numbers = itertools.count(1)


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": None}]}


def sse(chunk):
    name = f"event: {chunk['type']}\n".encode() if "type" in chunk else b""
    return name + b"data: " + json.dumps(chunk).encode() + b"\n\n"


def signature(thought):
    return f"signed:{thought.encode().hex()[:64]}"


class ChatStream:
    def __init__(self, tokens):
        self.tokens, self.calls = tokens, 0

    def begin(self):
        return []

    def text(self, text):
        return [delta(content=text)]

    def think(self, text):
        return [delta(reasoning_content=text)]

    def call(self, name, arguments):
        function = {"name": name, "arguments": arguments}
        made = {"index": self.calls, "id": f"call_{next(_numbers)}", "function": function}
        self.calls += 1
        return [delta(tool_calls=[made])]

    def fail(self, message):
        return [{"error": {"code": 500, "message": message}}]

    def end(self, cut):
        reason = "length" if cut else "tool_calls" if self.calls else "stop"
        last = {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
        if tokens := self.tokens:
            last["usage"] = {"prompt_tokens": tokens.sent, "completion_tokens": tokens.received}
            details = {"cached_tokens": tokens.cached, "cache_write_tokens": tokens.written}
            last["usage"]["prompt_tokens_details"] = details
        return [last, b"data: [DONE]\n\n"]


class MessagesStream:
    def __init__(self, tokens):
        self.tokens, self.index, self.open, self.called = tokens, -1, None, False

    def begin(self):
        usage = self.tokens and {
            "input_tokens": self.tokens.sent - self.tokens.cached - self.tokens.written,
            "cache_read_input_tokens": self.tokens.cached,
            "cache_creation_input_tokens": self.tokens.written,
            "output_tokens": 1,
        }
        message = {"type": "message", "role": "assistant", "content": [], "usage": usage}
        message["id"] = f"msg_{next(_numbers)}"
        return [{"type": "message_start", "message": message}, {"type": "ping"}]

    def text(self, text):
        start = [] if self.open == "text" else self._start(type="text", text="")
        return [*start, self._delta(type="text_delta", text=text)]

    def think(self, text):
        return [
            *self._start(type="thinking", thinking="", signature=""),
            self._delta(type="thinking_delta", thinking=text),
            self._delta(type="signature_delta", signature=signature(text)),
        ]

    def call(self, name, arguments):
        self.called = True
        start = self._start(type="tool_use", id=f"toolu_{next(_numbers)}", name=name, input={})
        pieces = ("", arguments[:3], arguments[3:])
        return start + [self._delta(type="input_json_delta", partial_json=p) for p in pieces]

    def fail(self, message):
        return [{"type": "error", "error": {"type": "api_error", "message": message}}]

    def end(self, cut):
        reason = "max_tokens" if cut else "tool_use" if self.called else "end_turn"
        usage = self.tokens and {"output_tokens": self.tokens.received}
        last = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        return [*self._stop(), last, {"type": "message_stop"}]

    def _start(self, **block):
        stop = self._stop()
        self.index, self.open = self.index + 1, block["type"]
        return [*stop, {"type": "content_block_start", "index": self.index, "content_block": block}]

    def _stop(self):
        return [{"type": "content_block_stop", "index": self.index}] if self.open else []

    def _delta(self, **fields):
        return {"type": "content_block_delta", "index": self.index, "delta": fields}


class ResponsesStream:
    def __init__(self, tokens):
        self.tokens, self.output, self.said = tokens, [], None

    def begin(self):
        return [{"type": "response.created", "response": {"status": "in_progress"}}]

    def text(self, text):
        start = []
        if self.said is None:
            start, self.said = [self._added(type="message", role="assistant", content=[])], []
        self.said.append(text)
        return [*start, {"type": "response.output_text.delta", "delta": text}]

    def think(self, text):
        summary = [{"type": "summary_text", "text": text}]
        return [
            *self._close_message(),
            self._added(type="reasoning", summary=[]),
            {"type": "response.reasoning_summary_part.added", "summary_index": 0},
            {"type": "response.reasoning_summary_text.delta", "delta": text},
            self._done(summary=summary, encrypted_content=signature(text)),
        ]

    def call(self, name, arguments):
        return [
            *self._close_message(),
            self._added(type="function_call", call_id=f"call_{next(_numbers)}", name=name),
            {"type": "response.function_call_arguments.delta", "delta": arguments},
            self._done(arguments=arguments, status="completed"),
        ]

    def fail(self, message):
        error = {"code": "server_error", "message": message}
        return [{"type": "response.failed", "response": {"status": "failed", "error": error}}]

    def end(self, cut):
        closing, status = self._close_message(), "incomplete" if cut else "completed"
        usage = self.tokens and {
            "input_tokens": self.tokens.sent,
            "output_tokens": self.tokens.received,
            "total_tokens": self.tokens.sent + self.tokens.received,
            "input_tokens_details": {
                "cached_tokens": self.tokens.cached,
                "cache_write_tokens": self.tokens.written,
            },
        }
        response = {"id": "resp_1", "status": status, "output": self.output, "usage": usage}
        return [*closing, {"type": f"response.{status}", "response": response}]

    def _added(self, **item):
        self.output.append({"id": f"item_{next(_numbers)}", **item})
        return {"type": "response.output_item.added", "item": self.output[-1]}

    def _done(self, **fields):
        self.output[-1] = self.output[-1] | fields
        return {"type": "response.output_item.done", "item": self.output[-1]}

    def _close_message(self):
        if self.said is None:
            return []
        part, self.said = {"type": "output_text", "text": "".join(self.said)}, None
        return [self._done(content=[part | {"annotations": []}], status="completed")]


STREAMS = {"chat": ChatStream, "messages": MessagesStream, "responses": ResponsesStream}
