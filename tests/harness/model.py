"""A scripted model: a server on loopback that speaks all three wire formats.

`model.script(reply, ...)` queues one reply for each request. A reply is a part or a list of parts:
a string is a text delta, `call(...)` a tool call, a `Gate` holds the stream until it is opened, a
dict is a chunk sent as it is, and bytes go out raw. `Status` is an HTTP error, `CUT` drops the
connection, and a function is given the request and returns the reply.

`Think` is reasoning, `Tokens` sets the counts, `Fail` is an error inside the stream, and `LENGTH`
ends the reply at the output limit. A request that the real API would refuse fails the test.
"""

import contextlib
import json
import queue
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from harness import validity
from harness.streams import STREAMS, sse
from harness.streams import delta as delta
from harness.waiting import PATIENCE

CUT = object()
LENGTH = object()
APIS = {"completions": "chat", "messages": "messages", "responses": "responses"}
USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


@dataclass
class Call:
    name: str
    arguments: str


def call(tool, **arguments):
    return Call(tool, json.dumps(arguments))


@dataclass
class Think:
    text: str


@dataclass
class Tokens:
    """`cached` and `written` are parts of `sent`."""

    sent: int = USAGE["prompt_tokens"]
    received: int = USAGE["completion_tokens"]
    cached: int = 0
    written: int = 0


@dataclass
class Fail:
    message: str = "scripted failure"


@dataclass
class Status:
    code: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """A whole answer, byte for byte."""

    body: bytes
    kind: str = "text/event-stream"
    code: int = 200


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


class ScriptedModel(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/v1"
        # Names or whole rows. Or a Status, or a function from the path to the whole answer.
        self.models = ["one"]
        self.listed = []
        # For each request: its body, its headers, when it came, and its wire format.
        self.bodies, self.headers, self.times, self.apis = [], [], [], []
        self.checks_requests = True
        # Sent with each streamed reply.
        self.reply_headers = {}
        # For each path that is no model's, a function from the request to the answer.
        self.routes = {}
        # The same for a GET, from the query.
        self.pages = {}
        # If set, any other key gets a 401, except on the `public` paths.
        self.key, self.public = None, set()
        # The reply when the script has run out.
        self.otherwise = Status(400, "the script has run out")
        self._replies = queue.SimpleQueue()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, failure, *_):
        self.shutdown()
        self.server_close()
        # Afterwards, so that checking takes no time from a step that is being measured.
        if self.checks_requests and not failure:
            for api, body in zip(self.apis, self.bodies, strict=False):
                validity.check(api, body)

    def offer(self, name="one", *, window=None, price=None, **row):
        """List a model, before it is first used. `price` is dollars a million tokens (in, out)."""
        row |= {"id": name, "context_length": window}
        if price:
            row["pricing"] = {"prompt": str(price[0] / 1e6), "completion": str(price[1] / 1e6)}
        self.models = [each for each in map(_row, self.models) if each["id"] != name] + [row]

    def forget(self):
        """For the next test, where several share one model."""
        self.bodies, self.headers, self.times, self.apis = [], [], [], []
        self._replies, self.reply_headers = queue.SimpleQueue(), {}

    def script(self, *replies):
        for reply in replies:
            self._replies.put(reply)

    @property
    def requests(self):
        return [json.loads(body) for body in self.bodies]

    def messages(self, role=None, request=-1):
        """The contents of one request's messages, as Chat Completions would have them."""
        found = messages_of(json.loads(self.bodies[request]))
        return [content for whose, content in found if role in (None, whose)]

    def next_reply(self, body):
        try:
            reply = self._replies.get_nowait()
        except queue.Empty:
            reply = self.otherwise
        return reply(json.loads(body)) if callable(reply) else reply


def messages_of(request):
    """(role, content) for each message of a request in any wire format."""
    if "input" in request:
        return [("system", request["instructions"]), *_from_responses(request["input"])]
    if "max_tokens" in request:
        system = [("system", block["text"]) for block in request.get("system", [])]
        return [*system, *_from_messages(request["messages"])]
    return [(message["role"], message["content"]) for message in request["messages"]]


def _from_messages(messages):
    found = []
    for message in messages:
        if message["role"] == "assistant":
            texts = [block["text"] for block in message["content"] if block["type"] == "text"]
            found.append(("assistant", "\n\n".join(texts) or None))
            continue
        for block in message["content"]:
            if block["type"] == "image":
                url = "data:{media_type};base64,{data}".format(**block["source"])
                found.append(("user", _with_image(found.pop()[1], url)))
            elif block["type"] == "text":
                found.append(("user", block["text"]))
            else:
                found.append(("tool", block["content"]))
    return found


def _from_responses(items):
    found = []
    for item in items:
        content = item.get("content")
        if item["type"] == "function_call_output":
            found.append(("tool", item["output"]))
        elif item["type"] == "function_call" and found[-1][0] != "assistant":
            found.append(("assistant", None))
        elif item["type"] == "message":
            text, *images = [{"text": content}] if isinstance(content, str) else content
            content = text["text"]
            for image in images:
                content = _with_image(content, image["image_url"])
            found.append((item["role"], content))
    return found


def _with_image(content, url):
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [*parts, {"type": "image_url", "image_url": {"url": url}}]


def _row(model):
    return {"id": model} if isinstance(model, str) else model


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
        if self._turned_away():
            return
        path, _, query = self.path.partition("?")
        if page := self.server.pages.get(path):
            self._answer(page(dict(parse_qsl(query))))
            return
        self.server.listed.append(self.path)
        models = self.server.models
        if isinstance(models, list):
            models = {"data": [_row(model) for model in models]}
        self._answer(models(self.path) if callable(models) else models)

    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(body := self.rfile.read(length)) < length:
            return
        if self._turned_away():
            return
        if route := self.server.routes.get(self.path):
            self._answer(route(json.loads(body)))
            return
        api = APIS[self.path.partition("?")[0].rpartition("/")[2]]
        self.server.apis.append(api)
        self.server.times.append(time.perf_counter())
        self.server.headers.append(self.headers)
        self.server.bodies.append(body)
        reply = self.server.next_reply(body)
        if isinstance(reply, Status | Raw):
            self._answer(reply)
        else:
            self._stream(api, reply if isinstance(reply, list) else [reply])

    def _turned_away(self):
        given = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.server.key in (None, given) or self.path.partition("?")[0] in self.server.public:
            return False
        self._answer(Status(401, f"Incorrect API key provided: {given}"))
        return True

    def _answer(self, value):
        if isinstance(value, Raw):
            self._send(value.code, value.body, {"Content-Type": value.kind})
        elif isinstance(value, Status):
            error = {"message": value.message} if isinstance(value.message, str) else value.message
            self._send_json(value.code, {"error": error}, value.headers)
        else:
            self._send_json(200, value, {})

    def _send_json(self, code, value, headers):
        self._send(code, json.dumps(value).encode(), headers)

    def _send(self, code, body, headers):
        self.send_response(code)
        for name, text in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, text)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _stream(self, api, parts):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        for name, text in self.server.reply_headers.items():
            self.send_header(name, text)
        self.end_headers()
        for piece in render(api, parts):
            if piece is CUT:
                self.close_connection = True
                return
            if isinstance(piece, Gate):
                self.wfile.flush()
                piece.hold()
            else:
                self._chunk(piece)
        self._chunk(b"")

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


def render(api, parts):
    """A reply's bytes, event by event, with each Gate and CUT in its place."""
    own_usage = any(isinstance(part, dict) and "usage" in part for part in parts)
    tokens = next((part for part in parts if isinstance(part, Tokens)), Tokens())
    stream = STREAMS[api](None if own_usage else tokens)

    def events():
        yield from stream.begin()
        for part in parts:
            if isinstance(part, str):
                yield from stream.text(part)
            elif isinstance(part, Think):
                yield from stream.think(part.text)
            elif isinstance(part, Call):
                yield from stream.call(part.name, part.arguments)
            elif isinstance(part, Fail):
                yield from stream.fail(part.message)
                return
            elif part is not LENGTH and not isinstance(part, Tokens):
                yield part
        yield from stream.end(LENGTH in parts)

    return (sse(event) if isinstance(event, dict) else event for event in events())
