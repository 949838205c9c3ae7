"""The scripted model: a Chat Completions server on loopback whose replies are written here."""

import json
import re
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from farhand_client.cli.demo import project

NAME = "fixer"
# The reply stands still here until the link has been cut.
_CUT = "✂"
_WORD_SECONDS = 0.045


class _Step(NamedTuple):
    text: str
    tool: str = ""
    arguments: dict[str, str] | None = None


_STEPS = [
    _Step("I'll run the test first, to see how it fails.", "bash", {"command": "./check"}),
    _Step(
        f"Three shares of 333 make 999, so a cent has gone missing. {_CUT}"
        "I'll look at how the bill is divided.",
        "read",
        {"path": "bill.py"},
    ),
    _Step(
        "`//` throws the remainder away. The first few people can pay a cent more.",
        "edit",
        {"path": "bill.py", "old_string": project.WRONG, "new_string": project.RIGHT},
    ),
    _Step("Now the test again.", "bash", {"command": "./check"}),
]
_FIXED = _Step(
    "**Fixed.** `split` now hands out the cents that are left over, so 1000 cents become "
    "334, 333 and 333."
)
_NOT_FIXED = _Step("The test did not pass, and my script ends here.")


class ScriptedModel(ThreadingHTTPServer):
    """With `paced`, it writes about as fast as a person reads."""

    def __init__(self, cut: threading.Event, *, paced: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/v1"
        self._cut = cut
        self._pause = _WORD_SECONDS if paced else 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def choices(self, messages: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        results = [message["content"] for message in messages if message["role"] == "tool"]
        if len(results) < len(_STEPS):
            step = _STEPS[len(results)]
        else:
            step = _FIXED if project.PASSED in results[-1] else _NOT_FIXED
        time.sleep(12 * self._pause)
        for word in re.findall(rf"{_CUT}|[^ {_CUT}]+ ?", step.text):
            if word == _CUT:
                self._cut.wait()
            else:
                yield {"delta": {"content": word}}
                time.sleep(self._pause)
        if step.tool:
            function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
            call = {"index": 0, "id": f"call_{len(results)}", "type": "function"}
            yield {"delta": {"tool_calls": [call | {"function": function}]}}
        yield {"delta": {}, "finish_reason": "tool_calls" if step.tool else "stop"}

    def handle_error(self, *_: Any) -> None:
        """The engine hangs up when the demo is left early."""


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_GET(self) -> None:
        self._begin("application/json")
        self.wfile.write(json.dumps({"data": [{"id": NAME}]}).encode())

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._begin("text/event-stream")
        for choice in self.server.choices(request["messages"]):
            chunk = json.dumps({"choices": [{"index": 0, **choice}]})
            self.wfile.write(f"data: {chunk}\n\n".encode())
        self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_: Any) -> None:
        """It would land on the demo's screen."""

    def _begin(self, kind: str) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
