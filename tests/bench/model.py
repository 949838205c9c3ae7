"""A model that costs next to nothing: its replies are bytes made beforehand, and it parses nothing.

The tests' scripted model would add its own time to each step, and keep every request.
"""

import contextlib
import json
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from harness.model import APIS, render

_BURSTS_A_SECOND = 200


class Request(NamedTuple):
    at: float
    size: int
    # What the model's `gauge` read as the request came.
    reading: float


class InstantModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_address[1]}"
        self.url = f"{self.origin}/v1"
        self.script("chat")

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def script(self, api, *replies, rate=None, gauge=lambda: 0):
        """Begin afresh. Each reply is a list of parts; `rate` is how many go out in a second."""
        self.replies = deque(_chunks(api, parts) for parts in replies)
        self.rate, self.gauge = rate, gauge
        self.requests, self.last_body = [], b""


def _chunks(api, parts):
    return [b"%x\r\n%s\r\n" % (len(event), event) for event in [*render(api, parts), b""]]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        body = json.dumps({"data": [{"id": "one", "context_length": 100_000_000}]}).encode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))

    def do_POST(self):
        model, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        api = APIS.get(self.path.partition("?")[0].rpartition("/")[2])
        if api is None:
            self.send_error(404)
        # A request with no tools is on the side, such as for a title.
        elif model.replies and b'"tools":' in body and b'"tools":[]' not in body:
            model.requests.append(Request(time.perf_counter(), len(body), model.gauge()))
            model.last_body = body
            self._stream(model.replies.popleft(), model.rate)
        else:
            self._stream(_chunks(api, ["Aside"]), None)

    def _stream(self, chunks, rate):
        head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
        head += b"Transfer-Encoding: chunked\r\n\r\n"
        burst = max(1, rate // _BURSTS_A_SECOND) if rate else len(chunks)
        began = time.perf_counter()
        for sent in range(0, len(chunks), burst):
            if sent:
                time.sleep(max(0, began + sent / rate - time.perf_counter()))
            self.wfile.write((b"" if sent else head) + b"".join(chunks[sent : sent + burst]))
