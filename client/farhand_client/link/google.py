"""The browser's step of a sign-in to Google, which happens where the person is.

The engine makes the page's address and keeps the PKCE verifier, so no token is ever here.
"""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import parse_qs

from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.link.sign_in import Listener, open_page
from farhand_proto.accounts_pb2 import SignInRequest

_GOOGLE = "https://accounts.google.com"
_LARGEST_FILE = 16_384


def is_client_id(typed: str) -> bool:
    return typed.strip().endswith(".apps.googleusercontent.com")


def client_in(typed: str) -> str:
    """A client's id or JSON as it is, and otherwise what the file of that name holds."""
    typed = typed.strip()
    if is_client_id(typed) or typed.startswith("{"):
        return typed
    # A file that is dropped on a terminal comes quoted, or with its spaces escaped.
    path = Path(typed.strip("\"'").replace("\\ ", " ")).expanduser()
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE)
    except OSError as error:
        raise Failure(
            f"That is neither an OAuth client's id nor its JSON file here: {error.strerror}."
        ) from None
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return data.decode("utf-16" if is_wide else "utf-8-sig", "replace")


class GoogleSignIn:
    """`on_return` gets the address that the browser came back to, from another thread."""

    def __init__(self, request: SignInRequest, on_return: Callable[[str], None]) -> None:
        self._request = request
        self._listener = Listener(on_return, _answered)
        request.redirect_uri = f"http://127.0.0.1:{self._listener.place}"
        self.url = ""

    def begin(self, api: Api) -> None:
        url = api.accounts.SignIn(self._request).url
        if not url.startswith(f"{self._request.url.strip().rstrip('/') or _GOOGLE}/"):
            raise Failure(
                "The engine named a sign-in page that is not Google's. It was not opened."
            )
        self.url = url

    def open(self) -> str:
        """Opens the page, if there is a browser. Returns what to say before its address."""
        if open_page(self.url):
            return "Sign in to Google in the browser that opens. If none does, open this page:"
        return "To sign in to Google, open this page:"

    def close(self) -> None:
        self._listener.close()


def _answered(address: str) -> str:
    said = parse_qs(address.partition("?")[2])
    return address if "code" in said or "error" in said else ""
