"""A web site on loopback, which also stands in for a proxy or a search service."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl


@dataclass
class Page:
    """A dict is sent as JSON."""

    body: bytes | str | dict = ""
    kind: str = "text/plain"
    code: int = 200
    headers: dict = field(default_factory=dict)


# The request is taken, and the connection closed with no answer.
HANG_UP = Page(code=0)


def redirect(to):
    return Page(code=302, headers={"Location": to})


class Site(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_address[1]
        self.name = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.name}"
        # By path: a Page, a list of Pages to give in turn, or a function from the request to one.
        self.pages = {}
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        request = SimpleNamespace(
            method=self.command,
            path=path,
            query=dict(parse_qsl(query)),
            headers=self.headers,
            body=self.rfile.read(int(self.headers.get("Content-Length", 0))),
        )
        self.server.requests.append(request)
        page = self.server.pages.get(path, Page("No such page", code=404))
        page = page.pop(0) if isinstance(page, list) else page(request) if callable(page) else page
        if page is HANG_UP:
            return
        body = json.dumps(page.body) if isinstance(page.body, dict) else page.body
        body = body.encode() if isinstance(body, str) else body
        with contextlib.suppress(ConnectionError):
            self.send_response(page.code)
            headers = {"Content-Type": page.kind, "Content-Length": len(body), **page.headers}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_CONNECT = do_GET

    def log_message(self, *_):
        pass
