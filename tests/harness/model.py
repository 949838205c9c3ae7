"""A scripted model: a Chat Completions server on loopback.

`model.script(reply, ...)` queues one reply for each request. A reply is a part or a list of parts:
a string is a text delta, `call(...)` a tool call, a `Gate` holds the stream until it is opened, a
dict is a chunk sent as it is, and bytes go out raw. `Status` is an HTTP error, `CUT` drops the
connection, and a function is given the request and returns the reply.
"""

import contextlib
import itertools
import json
import queue
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.waiting import PATIENCE

CUT = object()
USAGE = {"prompt_tokens": 100, "completion_tokens": 10}

_call_numbers = itertools.count(1)


@dataclass
class Call:
    name: str
    arguments: str


def call(tool, **arguments):
    return Call(tool, json.dumps(arguments))


@dataclass
class Status:
    code: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


class Gate:
    def __init__(self):
        self._reached = threading.Event()
        self._opened = threading.Event()

    def wait(self):
        """Until the model has sent all that comes before the gate."""
        assert self._reached.wait(PATIENCE), "the model never reached the gate"

    def open(self):
        self._opened.set()

    def hold(self):
        self._reached.set()
        self._opened.wait(10 * PATIENCE)


def delta(**fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": None}]}


def sse(chunk):
    return b"data: " + json.dumps(chunk).encode() + b"\n\n"


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/v1"
        self.models = ["one"]
        # For each request: its body, its headers, and when it came.
        self.bodies, self.headers, self.times = [], [], []
        # The reply when the script has run out.
        self.otherwise = Status(400, "the script has run out")
        self._replies = queue.SimpleQueue()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def script(self, *replies):
        for reply in replies:
            self._replies.put(reply)

    @property
    def requests(self):
        return [json.loads(body) for body in self.bodies]

    def messages(self, role=None, request=-1):
        """The contents of one request's messages."""
        found = json.loads(self.bodies[request])["messages"]
        return [message["content"] for message in found if role in (None, message["role"])]

    def next_reply(self, body):
        try:
            reply = self._replies.get_nowait()
        except queue.Empty:
            reply = self.otherwise
        return reply(json.loads(body)) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 64 * 1024

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def finish(self):
        with contextlib.suppress(ConnectionError):
            super().finish()

    def do_GET(self):
        self._send_json(200, {"data": [{"id": name} for name in self.server.models]}, {})

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(length)) < length:
            return
        self.server.times.append(time.perf_counter())
        self.server.headers.append(self.headers)
        self.server.bodies.append(body)
        reply = self.server.next_reply(body)
        if isinstance(reply, Status):
            self._send_json(reply.code, {"error": {"message": reply.message}}, reply.headers)
        else:
            self._stream(reply if isinstance(reply, list) else [reply])

    def _send_json(self, code, value, headers):
        body = json.dumps(value).encode()
        self.send_response(code)
        for name, text in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, text)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, parts):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        calls = 0
        for part in parts:
            if part is CUT:
                self.close_connection = True
                return
            if isinstance(part, Gate):
                self.wfile.flush()
                part.hold()
                continue
            if isinstance(part, Call):
                function = {"name": part.name, "arguments": part.arguments}
                made = {"index": calls, "id": f"call_{next(_call_numbers)}", "function": function}
                part, calls = delta(tool_calls=[made]), calls + 1
            if isinstance(part, str):
                part = delta(content=part)
            self._chunk(part if isinstance(part, bytes) else sse(part))
        finish = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if calls else "stop"}
        has_usage = any(isinstance(part, dict) and "usage" in part for part in parts)
        last = {"choices": [finish]} | ({} if has_usage else {"usage": USAGE})
        self._chunk(sse(last) + b"data: [DONE]\n\n")
        self._chunk(b"")

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
