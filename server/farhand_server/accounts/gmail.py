"""The tools that search, read and send mail."""

import asyncio
import base64
import html
import re
from email.header import Header
from email.mime.text import MIMEText
from email.policy import compat32
from pathlib import Path
from typing import Any

from pydantic import Field

from farhand_proto.wire import MIB
from farhand_proto.words import count
from farhand_server.accounts.addresses import bare
from farhand_server.accounts.google import MAIL, READ_MAIL, SEND_MAIL, Gone, Google
from farhand_server.accounts.line import Line
from farhand_server.accounts.telling import listing, piece, without
from farhand_server.accounts.tool import AccountTool, consent, one_line
from farhand_server.outside import json_line
from farhand_server.permissions.access import Access
from farhand_server.tools.readers.child import read_bytes_apart
from farhand_server.tools.tool import Result

_ID = "[0-9A-Za-z_-]"
_LISTED = ["From", "To", "Date", "Subject"]
# Gmail takes in mail of up to 50 MB, which grows by a third as Base64.
_LARGEST = 70 * MIB
_MESSAGE_ID = re.compile("<[!-;=?-~]{1,250}>")
_MOST_REFERENCES = 20


async def _headed(google: Google, key: str, names: list[str]) -> dict[str, Any]:
    """A message without its body, and with those headers, in lower case, among its fields."""
    found = await google.get(f"{MAIL}/messages/{key}", format="metadata", metadataHeaders=names)
    headers = found.get("payload", {}).get("headers", ())
    return {each["name"].lower(): each.get("value", "") for each in headers} | found


class GmailSearch(AccountTool):
    """Search the user's Gmail, newest first."""

    name = "gmail_search"
    scopes = (READ_MAIL,)

    query: str = Field("", max_length=2000, description="As in Gmail: from:ada newer_than:7d")
    limit: int = Field(10, ge=1, le=50)
    page: str = Field("", max_length=2000)

    @property
    def subject(self) -> str:
        return self.query

    async def _use(self, line: Line) -> Result:
        google = Google(self.account, line)

        async def row(key: str) -> dict[str, object]:
            try:
                found = await _headed(google, key, _LISTED)
            except Gone:  # It was deleted just now.
                return {}
            return {
                "id": key,
                **{name.lower(): found.get(name.lower()) for name in _LISTED},
                "unread": "UNREAD" in found.get("labelIds", ()),
                "snippet": html.unescape(found.get("snippet", "")),
            }

        hits = await google.get(
            f"{MAIL}/messages", q=self.query, maxResults=self.limit, pageToken=self.page
        )
        fetching = [asyncio.create_task(row(hit["id"])) for hit in hits.get("messages", ())]
        try:
            rows = await asyncio.gather(*fetching)
        finally:
            for task in fetching:
                task.cancel()
        return listing([*filter(None, rows)], "message", hits.get("nextPageToken"))


class GmailRead(AccountTool):
    """Read one message of the user's Gmail. Attachments are only listed."""

    name = "gmail_read"
    scopes = (READ_MAIL,)

    id: str = Field(pattern=f"^{_ID}{{1,100}}$")
    offset: int = Field(0, ge=0, description="Where to go on, as the last piece said")

    @property
    def subject(self) -> str:
        return self.id

    async def _use(self, line: Line) -> Result:
        google = Google(self.account, line)
        answer = await google.fetch(f"{MAIL}/messages/{self.id}", {"format": "raw"}, _LARGEST)
        mail = await read_bytes_apart("mail", answer.body, f"The message {self.id}")
        text = await asyncio.to_thread(without, self.account.keys, mail.pop("text"))
        return Result(piece(mail, text, self.offset), summary=count(len(text), "character"))


class GmailSend(AccountTool):
    """Send plain-text mail as the user, who is shown it and asked first."""

    name = "gmail_send"
    read_only = False
    scopes = (SEND_MAIL,)

    to: list[str] = Field(min_length=1, max_length=50, description="One address each")
    title: str = Field(alias="subject", max_length=500)
    body: str = Field(max_length=50_000)
    cc: list[str] = Field([], max_length=50)
    bcc: list[str] = Field([], max_length=50)
    reply_to: str = Field(
        "",
        pattern=f"^{_ID}{{0,100}}$",
        description="The id of a message that this answers. Keep its subject, after Re:",
    )

    @property
    def subject(self) -> str:
        return ", ".join(self.to)[:200]

    @property
    def _headers(self) -> dict[str, str]:
        people = {"To": self.to, "Cc": self.cc, "Bcc": self.bcc}
        headers = {name: ", ".join(bare(each)) for name, each in people.items() if each}
        return headers | {"Subject": one_line(self.title, "The subject")}

    @property
    def _text(self) -> str:
        return re.sub("\r\n?", "\n", self.body)

    def access(self, workspace: Path) -> Access:
        people = count(len(bare([*self.to, *self.cc, *self.bcc])), "address", "addresses")
        facts = {"From": self.account.row.who, **self._headers, "In reply to": self.reply_to}
        return consent(f"Send this mail to {people}?", facts, self._text)

    async def _use(self, line: Line) -> Result:
        google, headers, request = Google(self.account, line), self._headers, {}
        if self.reply_to:
            earlier = await _headed(google, self.reply_to, ["Message-ID", "References"])
            own = _MESSAGE_ID.findall(earlier.get("message-id", ""))[:1]
            chain = [*_MESSAGE_ID.findall(earlier.get("references", "")), *own]
            headers["In-Reply-To"] = "".join(own)
            headers["References"] = " ".join(chain[-_MOST_REFERENCES:])
            request["threadId"] = earlier["threadId"]
        request["raw"] = base64.urlsafe_b64encode(_letter(headers, self._text)).decode()
        sent = await google.post(f"{MAIL}/messages/send", request)
        return Result(f"Sent. Its id is {json_line(sent['id'])}.", summary="sent")


def _letter(headers: dict[str, str], text: str) -> bytes:
    """Not EmailMessage, which decodes "=?…?=" in a subject that it is given."""
    letter = MIMEText(text.replace("\n", "\r\n"), "plain", "utf-8")
    for name, value in headers.items():
        is_plain = value.isascii() and value.isprintable() and "=?" not in value
        if name == "Subject" and not is_plain:
            letter[name] = Header(value, "utf-8", header_name=name)  # type: ignore[assignment]
        elif value:
            letter[name] = value
    return letter.as_bytes(policy=compat32.clone(linesep="\r\n"))
