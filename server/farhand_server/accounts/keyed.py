"""The one tool of a keyed service, which reaches nothing but what is under its base URL."""

import asyncio
import json
import re
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from pydantic import Field, field_validator
from yarl import URL

from farhand_server.accounts.line import Answer, Line
from farhand_server.accounts.telling import piece, without
from farhand_server.accounts.tool import AccountTool, consent
from farhand_server.outside import json_line
from farhand_server.permissions.access import Access
from farhand_server.tools.readers.charsets import decoded
from farhand_server.tools.tool import BadCall, Result

HEADER_NAME = "[A-Za-z][A-Za-z0-9_-]{0,79}"
# These could send a request elsewhere, turn a read into a write, or cut an echoed key in pieces.
RESERVED = re.compile(
    "(?i)host|connection|upgrade|te|trailer|expect|range|destination|forwarded|accept.(encoding|"
    "charset)|(content|transfer).(length|encoding)|proxy.*|x.(forwarded|original|rewrite|host).*|"
    ".*method.*"
)
_HEADER = re.compile(f"({HEADER_NAME}): *([ -~]{{0,2000}})")
_SHOWN = re.compile("(?i)content-type|location|link|retry-after|etag|.*(rate.?limit|page|total).*")
_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REDIRECTS = 5


def within(base: str, typed: str) -> URL:
    """`typed` is a path below `base`, or a whole URL that is. Raises BadCall."""
    outside = BadCall(f"Give a path below {base}. This tool can reach nothing else.")
    if re.search(r"[\x00-\x1f\x7f\\]", typed) or typed.startswith("//"):
        raise outside
    is_whole = re.match(r"[A-Za-z][\w+.-]*://", typed)
    text = typed if is_whole else base + ("" if typed[:1] in "/?" else "/") + typed
    # A server, or a proxy before it, may decode a path more than once.
    path = re.split("[?#]", text)[0]
    for _ in range(3):
        path = unquote(path)
    if any(step.partition(";")[0].strip() == ".." for step in re.split(r"[/\\]", path)):
        raise outside
    try:
        url, top = URL(text).with_fragment(None), URL(base)
        is_there = (url.scheme, url.raw_host, url.port) == (top.scheme, top.raw_host, top.port)
    except ValueError:
        raise outside from None
    is_below = f"{url.raw_path}/".startswith(f"{top.raw_path.rstrip('/')}/")
    if not (is_there and is_below) or "@" in url.raw_authority:
        raise outside
    return url


class Request(AccountTool):
    """Call the API at {url}. Its key is added for you. {sending}"""

    # A GET can have effects too, so none is run beside other calls, or again after a crash.
    read_only = False

    path: str = Field(max_length=8000, description="Below that URL, with any query")
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    body: str = Field("", max_length=50_000, description="JSON, unless a header says otherwise")
    headers: list[str] = Field([], max_length=20, description='Each as "Name: value"')
    offset: int = Field(0, ge=0, description="Where to go on in a GET's answer")

    @field_validator("method", mode="before")
    @classmethod
    def _in_capitals(cls, method: Any) -> Any:
        return method.strip().upper() if isinstance(method, str) else method

    @field_validator("body", mode="before")
    @classmethod
    def _as_text(cls, body: Any) -> Any:
        return json.dumps(body, ensure_ascii=False) if isinstance(body, dict | list) else body

    @property
    def subject(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def _url(self) -> URL:
        return within(self.account.row.url, self.path.strip())

    @property
    def _reads(self) -> bool:
        return self.method in ("GET", "HEAD") and not self.body and not _overrides(self._url)

    @property
    def _headers(self) -> dict[str, str]:
        headers = {"Content-Type": "application/json"} if self.body else {}
        own = self.account.terms["header"].title(), "Authorization", "Cookie"
        for typed in self.headers:
            found = _HEADER.fullmatch(typed.strip(" "))
            if not found or RESERVED.fullmatch(found[1]) or found[1].title() in own:
                raise BadCall(f"The header {json_line(typed[:80])} cannot be sent.")
            headers[found[1].title()] = found[2]
        return headers

    def access(self, workspace: Path) -> Access:
        row, headers = self.account.row, self._headers
        if self._reads:
            return super().access(workspace)
        if row.read_only:
            raise BadCall(f"{row.name} was connected to be read only: GET or HEAD, with no body.")
        if self.offset:
            raise BadCall("An offset would send the request again. It is for a GET alone.")
        lines = {f"Header {name}": value or '""' for name, value in headers.items()}
        facts = {self.method: str(self._url), **lines}
        return consent(f"Send this request to {row.name}?", facts, self.body)

    async def _use(self, line: Line) -> Result:
        terms, url = self.account.terms, self._url
        headers = self._headers | {terms["header"]: terms["lead"] + self.account.secrets["key"]}
        if not self._reads:
            answer = await line.send(self.method, url, headers, self.body.encode() or None)
            return await self._told(answer)
        for _ in range(_MOST_REDIRECTS + 1):
            answer = await line.read(url, headers, method=self.method)
            if not (onward := self._onward(url, answer)):
                break
            url = onward
        return await self._told(answer)

    def _onward(self, url: URL, answer: Answer) -> URL | None:
        if answer.status not in _REDIRECTS or "Location" not in answer.headers:
            return None
        try:
            onward = within(self.account.row.url, str(url.join(URL(answer.headers["Location"]))))
        except (BadCall, ValueError):
            return None
        return None if _overrides(onward) else onward

    async def _told(self, answer: Answer) -> Result:
        # Before anything is cut, which could leave half of a key.
        keys, status = self.account.keys, answer.status
        text = await asyncio.to_thread(_text, answer, keys)
        shown = [(name, value) for name, value in answer.headers.items() if _SHOWN.fullmatch(name)]
        head = [without(keys, f"{name}: {value}") for name, value in shown]
        lead = f"HTTP {status}."
        if status in _REDIRECTS:
            lead += " The redirect was not followed."
        if not self._reads and status < 400:
            lead += " The request was sent: do not repeat it to see more."
        told = piece({"headers": head}, text, self.offset)
        return Result(f"{lead}\n{told}", failed=status >= 400, summary=f"HTTP {status}")


def _overrides(url: URL) -> bool:
    """Many frameworks let a query name another method."""
    return any(re.search(r"(?i)\A[_. ]method\Z|http.?method", name) for name in url.query)


def _text(answer: Answer, keys: set[str]) -> str:
    text = decoded(answer.body, answer.charset, is_markup=False)
    if "\0" in text[:8000]:
        return f"[{len(answer.body):,} bytes that are not text]"
    # JSON may spell any letter as an escape, and a key would pass unseen in them.
    text = without(keys, text)
    spelled_out = re.sub(r"\\u00([2-7][0-9a-fA-F])|\\(/)|\\.", _unescaped, text)
    return text if (cleaned := without(keys, spelled_out)) == spelled_out else cleaned


def _unescaped(found: re.Match[str]) -> str:
    letter = chr(int(found[1], 16)) if found[1] else found[2]
    return json.dumps(letter)[1:-1] if letter else found[0]
