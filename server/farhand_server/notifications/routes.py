"""How a target is reached, and the checks on what a person gives for that."""

import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from farhand_proto.notifications_pb2 import ConnectTargetRequest
from farhand_proto.wire import as_text
from farhand_server.errors import Invalid, Refusal
from farhand_server.providers.model import MACHINE
from farhand_server.providers.variables import checked_key

_EXAMPLES = {"ntfy": "https://ntfy.sh/TOPIC", "webhook": "https://example.com/hook"}
_LONGEST_URL = 2000
_TOPIC = re.compile(r".*/[-_A-Za-z0-9]{1,64}")
# What leads notify-send to the person's session.
_SESSION = ("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "DISPLAY", "XAUTHORITY", "HOME", "LANG")


@dataclass(frozen=True, repr=False)
class Route:
    """The URL is a secret too: an ntfy topic is a password, and so is the path of most webhooks."""

    url: str = ""
    token: str = ""
    program: str = ""
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def place(self) -> str:
        """As much as may be shown."""
        return as_text(self.program) or urlsplit(self.url).netloc.rpartition("@")[2]


def route_of(kind: str, request: ConnectTargetRequest, variables: Mapping[str, str]) -> Route:
    if kind == "desktop":
        if request.url or request.token:
            raise Invalid("The desktop takes no URL and no token.")
        return _desktop(variables)
    if kind not in _EXAMPLES:
        raise Invalid(f'A target is desktop, ntfy or webhook, not "{kind[:40]}".')
    return _web(kind, request.url.strip(), checked_key(request.token, "The token"))


def _desktop(variables: Mapping[str, str]) -> Route:
    name = "osascript" if sys.platform == "darwin" else "notify-send"
    if not (program := shutil.which(name, path=variables.get("PATH", ""))):
        raise Refusal(
            f"{MACHINE} has no {name} on PATH. If it has a desktop, install libnotify-bin or "
            "libnotify. If not, connect ntfy."
        )
    session = {name: variables[name] for name in _SESSION if name in variables}
    return Route(program=str(Path(program).absolute()), variables=session)


def _web(kind: str, typed: str, token: str) -> Route:
    url = typed if "://" in typed else f"https://{typed}"
    if len(url) > _LONGEST_URL:
        raise Invalid(f"A target's URL may have {_LONGEST_URL:,} characters.")
    wrong = Invalid(f"{kind} needs a URL such as {_EXAMPLES[kind]}.")
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise wrong from None
    if not is_web or " " in url or not url.isprintable():
        raise wrong
    if token and "@" in parts.netloc:
        raise Invalid("Give a token, or a user and a password in the URL, but not both.")
    if kind == "ntfy":
        parts = parts._replace(path=parts.path.rstrip("/"))
        if not _TOPIC.fullmatch(parts.path):
            raise Invalid(f"{wrong} A topic has up to 64 letters, digits, - and _.")
    return Route(parts.geturl(), token)
