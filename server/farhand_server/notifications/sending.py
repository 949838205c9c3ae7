"""One try at handing a notification to a desktop, to ntfy or to a webhook."""

import asyncio
import base64
import html
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from farhand_proto.notifications_pb2 import Notification, NotificationTarget
from farhand_proto.version import VERSION
from farhand_relay.address import proxy_for
from farhand_server.late import import_apart
from farhand_server.notifications.routes import Route
from farhand_server.providers.refusals import seconds_until
from farhand_server.tools import process

SECONDS = 15
# ntfy allows one more request every five seconds, and names no time when it refuses one.
_AFTER_TOO_MANY = 5
# The message itself is at fault, so the same again would only hold up the next.
_HOPELESS = (400, 413, 422)
_URGENT = (Notification.KIND_QUESTION, Notification.KIND_FAILURE)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_APPLESCRIPT = (
    *("-e", "on run argv"),
    *("-e", "display notification (item 2 of argv) with title (item 1 of argv)"),
    *("-e", "end run"),
)


class Undelivered(Exception):
    """Its sentence holds no URL and nothing that a server said, which may repeat a secret."""

    def __init__(self, cause: str, *, wait: float = 0, hopeless: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.hopeless = hopeless


async def send(
    target: NotificationTarget, route: Route, whole: Notification, proxies: Mapping[str, str]
) -> None:
    """Raises Undelivered."""
    told = whole
    if not target.content:
        told = Notification(
            id=whole.id, time=whole.time, kind=whole.kind, headline=whole.headline, task=whole.task
        )
    try:
        async with asyncio.timeout(SECONDS):
            if target.kind == "desktop":
                await _show(route, told)
            else:
                form = _for_ntfy if target.kind == "ntfy" else _for_webhook
                await _post(route, *form(told), proxy_for(route.url, proxies))
    except TimeoutError:
        raise Undelivered(f"{route.place} did not answer within {SECONDS} s.") from None


def desktop_command(program: str, told: Notification) -> list[str]:
    title, body = f"Farhand · {told.headline}", _content(told)
    if Path(program).name == "osascript":
        return [program, *_APPLESCRIPT, "--", title, body]
    # notify-send reads backslashes in a body as C does, and the desktop then reads it as markup.
    body = html.escape(body, quote=False).replace("\\", "\\\\")
    return [program, "--app-name=Farhand", "--", title, body]


async def _show(route: Route, told: Notification) -> None:
    said = bytearray()
    words = [word.encode(errors="surrogateescape") for word in desktop_command(route.program, told)]
    try:
        status = await process.run(words, Path("/"), route.variables, said.extend)
    except OSError as error:
        raise Undelivered(f"Cannot run {route.place}: {error.strerror}.") from None
    if status:
        cause = " ".join(said[:200].decode(errors="replace").split())
        raise Undelivered(f"{route.place} ended with status {status}. {cause}".strip())


def _for_ntfy(told: Notification) -> tuple[dict[str, str], str]:
    content = _content(told)
    title = told.headline if content else "Farhand"
    if not title.isascii():
        title = f"=?UTF-8?B?{base64.b64encode(title.encode()).decode()}?="
    headers = {
        "Content-Type": "text/plain; charset=utf-8",
        "X-Title": title,
        "X-Priority": "high" if told.kind in _URGENT else "default",
        "X-Tags": _word(told),
    }
    return headers, content or told.headline


def _for_webhook(told: Notification) -> tuple[dict[str, str], str]:
    time = datetime.fromtimestamp(told.time // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    # Chat services post `text` as markup, so it holds only Farhand's own words.
    body = {"id": told.id, "time": time, "kind": _word(told), "task": told.task or None}
    body["text"] = told.headline
    content = {"title": told.title, "detail": told.text, "project": told.project}
    body |= {name: words for name, words in content.items() if words}
    return {"Content-Type": "application/json"}, json.dumps(body)


async def _post(route: Route, headers: dict[str, str], body: str, proxy: str | None) -> None:
    await import_apart("aiohttp")
    from http.client import responses

    import aiohttp

    headers["User-Agent"] = f"farhand/{VERSION}"
    if route.token:
        headers["Authorization"] = f"Bearer {route.token}"
    try:
        # A redirect would take the message to a host that the user never named.
        async with aiohttp.request(
            "POST",
            route.url,
            data=body.encode(),
            headers=headers,
            proxy=proxy,
            allow_redirects=False,
        ) as response:
            status, after = response.status, response.headers.get("Retry-After", "")
    except aiohttp.ClientConnectorError as error:
        why = error.os_error.strerror or "its certificate or its handshake is not sound"
        if isinstance(error.os_error, ConnectionRefusedError):
            why = "nothing is listening there"
        place = (
            "the proxy" if isinstance(error, aiohttp.ClientProxyConnectionError) else route.place
        )
        raise Undelivered(f"Cannot reach {place}: {why}.") from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise Undelivered(
            f"The request to {route.place} failed ({type(error).__name__})."
        ) from None
    if status // 100 != 2:
        answer = f"{status} {responses.get(status, '')}".strip()
        raise Undelivered(
            f"{route.place} answered {answer}.",
            wait=seconds_until(after) or _AFTER_TOO_MANY * (status == 429),
            hopeless=status in _HOPELESS,
        )


def _content(told: Notification) -> str:
    return _CONTROL.sub("", f"{told.title}\n{told.text}").strip()


def _word(told: Notification) -> str:
    return Notification.Kind.Name(told.kind).removeprefix("KIND_").lower()
