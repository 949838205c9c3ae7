"""Who may come in: a link that works once, the cookie that it becomes, and the key for the API."""

import secrets
from collections.abc import Mapping

# A page can set no other header on a WebSocket. It offers this name, and then the key.
KEY_HEADER = "Sec-WebSocket-Protocol"
PROTOCOL = "farhand"


class Door:
    def __init__(self, port: int) -> None:
        self.host = f"127.0.0.1:{port}"
        self.origin = f"http://{self.host}"
        # Cookies take no notice of ports, so that of another run would replace this one.
        self.cookie_name = f"farhand-{port}"
        self.cookie = secrets.token_urlsafe(32)
        self.key = secrets.token_urlsafe(32)
        self._token = ""

    def new_link(self) -> str:
        """It voids any earlier link."""
        self._token = secrets.token_urlsafe(32)
        return f"{self.origin}/?token={self._token}"

    def redeem(self, token: str) -> bool:
        if is_good := _is(token, self._token):
            self._token = ""
        return is_good

    def is_addressed(self, headers: Mapping[str, str]) -> bool:
        """A name that a stranger's DNS points at loopback fails here, as does another site."""
        origin = headers.get("Origin", self.origin)
        return headers.get("Host") == self.host and origin == self.origin

    def has_cookie(self, cookies: Mapping[str, str]) -> bool:
        return _is(cookies.get(self.cookie_name, ""), self.cookie)

    def has_key(self, headers: Mapping[str, str]) -> bool:
        offered = headers.get(KEY_HEADER, "").rpartition(",")[2].strip()
        return headers.get("Origin") == self.origin and _is(offered, self.key)


def _is(given: str, secret: str) -> bool:
    return bool(secret) and given.isascii() and secrets.compare_digest(given, secret)
