"""A PKCE browser sign-in (RFC 7636), as OpenRouter offers it.

The browser comes back to the client, and the engine trades the code for the key. So it works on
every road, and the key is never on the client's machine.
"""

import base64
import hashlib
import os
import secrets
import subprocess
import sys
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlencode, urljoin, urlsplit

from farhand_proto.providers_pb2 import ConnectRequest


class SignIn:
    """One attempt. A code comes from the browser or from the person, whichever is first."""

    def __init__(self, base_url: str) -> None:
        self._page = urljoin(base_url, "/auth")
        self._verifier = secrets.token_urlsafe(48)
        self._listener: Listener | None = None

    @property
    def url(self) -> str:
        """For a browser on any machine. Its page shows a code to paste."""
        return self._url(key_label="Farhand")

    def open_browser(self, on_code: Callable[[str], None]) -> bool:
        """Whether there is one to open here. It calls `on_code`, from another thread."""
        if not has_browser():
            return False
        self._listener = Listener(on_code, _code_in)
        return open_page(self._url(callback_url=f"http://localhost:{self._listener.place}"))

    def complete(self, request: ConnectRequest, given: str) -> None:
        """`given` is the code, or the whole address that the browser was sent back to."""
        request.sign_in_code = _code_in(given) or given.strip()
        request.sign_in_verifier = self._verifier

    def close(self) -> None:
        if listener := self._listener:
            self._listener = None
            listener.close()

    def _url(self, **fields: str) -> str:
        digest = hashlib.sha256(self._verifier.encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
        query = {"code_challenge": challenge, "code_challenge_method": "S256", **fields}
        return f"{self._page}?{urlencode(query)}"


def open_page(url: str) -> bool:
    """Whether there is a browser to open it in."""
    if not has_browser():
        return False
    # In a process of its own, because browsers print, and some hold on to the terminal.
    null = subprocess.DEVNULL
    opener = subprocess.Popen(
        [sys.executable, "-I", "-m", "webbrowser", url],
        stdin=null,
        stdout=null,
        stderr=null,
        start_new_session=True,
    )
    threading.Thread(target=opener.wait, daemon=True).start()
    return True


class Listener(ThreadingHTTPServer):
    """Where a browser comes back to. `on_code` gets what `pick` finds in its address."""

    def __init__(self, on_code: Callable[[str], None], pick: Callable[[str], str]) -> None:
        # Any web page can call a loopback port, so only this path is believed.
        self.path = f"/callback/{secrets.token_urlsafe(16)}"
        self.on_code, self.pick = on_code, pick
        super().__init__(("127.0.0.1", 0), _Callback)
        self.place = f"{self.server_port}{self.path}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: Any) -> None:
        """A browser that hangs up is no matter, and a traceback would land on the screen."""


class _Callback(BaseHTTPRequestHandler):
    server: Listener
    timeout = 10

    def do_GET(self) -> None:
        if urlsplit(self.path).path != self.server.path:
            self._answer(404, "There is nothing here.")
        elif code := self.server.pick(self.path):
            try:
                self._answer(200, "Farhand has the answer. You can go back to the terminal.")
            finally:
                self.server.on_code(code)
        else:
            self._answer(400, "The sign-in gave no code. Go back to the terminal to try again.")

    def log_message(self, *_: Any) -> None:
        """The request's line holds the code."""

    def _answer(self, status: int, sentence: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(sentence)))
        self.end_headers()
        self.wfile.write(sentence.encode())


def _code_in(address: str) -> str:
    return parse_qs(address.strip().partition("?")[2]).get("code", [""])[0]


def has_browser() -> bool:
    if os.environ.get("BROWSER"):
        return True
    # In an ssh login, a browser would open on a screen that the person is not at.
    screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return not os.environ.get("SSH_CONNECTION") and bool(screen or sys.platform == "darwin")
