"""The tools that search, read and post in Slack."""

import asyncio
import html
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

from pydantic import Field

from farhand_server.accounts.line import Line, open_line
from farhand_server.accounts.slack_api import Slack
from farhand_server.accounts.telling import listing
from farhand_server.accounts.tool import AccountTool, consent
from farhand_server.outside import json_line
from farhand_server.permissions.access import Access, Consent
from farhand_server.tools.tool import BadCall, Context, Result

_ID = re.compile("[CDGUW][A-Z0-9]{2,30}")
_NAME = re.compile(r"#?[\w.-]{1,80}")
_LINK = re.compile(r"https://[^/\s]+/archives/(\w+)(?:/p([0-9]+)([0-9]{6}))?(?:\?\S*)?")
_TS = r"^([0-9]{1,12}\.[0-9]{6})?$"
_KINDS = {"channels:read": "public_channel", "groups:read": "private_channel"}
_MOST_LOOKED_UP = 20


def _cursor(said: dict[str, Any]) -> object:
    return said.get("response_metadata", {}).get("next_cursor")


def _thread_in(link: str) -> str:
    return parse_qs(urlsplit(link).query).get("thread_ts", [""])[0]


def _message(message: dict[str, Any], author: str = "") -> dict[str, object]:
    # What an app posts is often in its attachments alone.
    attached = (each.get("text") or each.get("fallback") for each in message.get("attachments", ()))
    text = "\n".join(filter(None, [message.get("text"), *attached]))
    return {
        "ts": message["ts"],
        "time": f"{datetime.fromtimestamp(float(message['ts']), UTC):%Y-%m-%d %H:%M} UTC",
        "from": author or message.get("username") or message.get("bot_profile", {}).get("name"),
        "user": message.get("user"),
        "text": re.sub("&(?:amp|lt|gt);", lambda found: html.unescape(found[0]), text),
        "files": [each.get("name") for each in message.get("files", ())],
        "replies": message.get("reply_count"),
    }


class SlackSearch(AccountTool):
    """Search the messages of the user's Slack."""

    name = "slack_search"
    scopes = ("search:read",)

    query: str = Field(min_length=1, max_length=1000, description="As in Slack: in:#dev from:@ada")
    limit: int = Field(20, ge=1, le=100)
    page: int = Field(1, ge=1, le=100)

    @property
    def subject(self) -> str:
        return self.query

    async def _use(self, line: Line) -> Result:
        said = await Slack(self.account, line).get(
            "search.messages", query=self.query, count=self.limit, page=self.page
        )
        found = said.get("messages", {})
        rows = [
            {
                "channel": each.get("channel", {}).get("id"),
                "channel_name": each.get("channel", {}).get("name"),
                **_message(each),
                "thread_ts": _thread_in(each.get("permalink", "")),
            }
            for each in found.get("matches", ())
        ]
        has_more = self.page < found.get("paging", {}).get("pages", 0)
        return listing(rows, "message", has_more and self.page + 1)


class SlackReadThread(AccountTool):
    """Read a Slack thread, oldest first. With no ts: a channel's messages, newest first."""

    name = "slack_read_thread"
    scopes = ("channels:history", "groups:history", "im:history", "mpim:history")

    channel: str = Field(max_length=500, description="Its id, or a link to a message")
    ts: str = Field("", pattern=_TS, description="Of the thread's first message")
    limit: int = Field(50, ge=1, le=100)
    page: str = Field("", max_length=2000)

    @property
    def subject(self) -> str:
        return f"{self.channel} {self.ts}".strip()

    async def _use(self, line: Line) -> Result:
        slack, channel, ts = Slack(self.account, line), self.channel.strip(), self.ts
        if link := _LINK.fullmatch(channel):
            own = f"{link[2]}.{link[3]}" if link[2] else ""
            channel, ts = link[1], ts or _thread_in(channel) or own
        if not _ID.fullmatch(channel):
            raise BadCall("Give the channel's id, such as C0123ABC. slack_list_channels has them.")
        method = "conversations.replies" if ts else "conversations.history"
        said = await slack.get(method, channel=channel, ts=ts, limit=self.limit, cursor=self.page)
        messages = said.get("messages", ())
        users = [*{each["user"]: 0 for each in messages if each.get("user")}][:_MOST_LOOKED_UP]
        names = dict(zip(users, await asyncio.gather(*map(slack.name_of, users)), strict=True))
        rows = [_message(each, names.get(each.get("user"), "")) for each in messages]
        return listing(rows, "message", _cursor(said))


class SlackListChannels(AccountTool):
    """List the channels of the user's Slack."""

    name = "slack_list_channels"
    scopes = tuple(_KINDS)

    page: str = Field("", max_length=2000)

    @property
    def subject(self) -> str:
        return ""

    async def _use(self, line: Line) -> Result:
        granted = self.account.terms["scopes"].split()
        said = await Slack(self.account, line).get(
            "conversations.list",
            # A kind that the token has no scope for would fail the whole call.
            types=",".join(kind for scope, kind in _KINDS.items() if scope in granted),
            exclude_archived="true",
            limit=200,
            cursor=self.page,
        )
        rows = [
            {
                "id": each.get("id"),
                "name": each.get("name"),
                "private": each.get("is_private"),
                "joined": each.get("is_member"),
                "purpose": each.get("purpose", {}).get("value"),
            }
            for each in said.get("channels", ())
        ]
        return listing(rows, "channel", _cursor(said))


class SlackSend(AccountTool):
    """Post plain text in Slack: no markup, and no mention notifies. The user is asked first."""

    name = "slack_send"
    read_only = False
    scopes = ("chat:write",)

    channel: str = Field(max_length=100, description="#name, or a channel's or a person's id")
    # Slack may split or cut a longer one.
    text: str = Field(min_length=1, max_length=4000)
    thread_ts: str = Field("", pattern=_TS, description="To reply in that thread")

    @property
    def subject(self) -> str:
        return self.channel

    @property
    def _channel(self) -> str:
        if not _NAME.fullmatch(channel := self.channel.strip()):
            raise BadCall("Give one channel, as #name or an id, or one person's id.")
        return channel if _ID.fullmatch(channel) else f"#{channel.removeprefix('#')}"

    def _consent(self, name: str = "") -> Consent:
        facts = {
            "From": self.account.row.who,
            "To": f"{name} ({self._channel})" if name else self._channel,
            "In the thread": self.thread_ts,
        }
        return consent("Post this in Slack?", facts, self.text)

    def access(self, workspace: Path) -> Access:
        return self._consent()

    async def worded(self, context: Context, question: str) -> str:
        """An id tells a person nothing, and the model's word for it would prove nothing."""
        if not _ID.fullmatch(self._channel):
            return question
        async with open_line([context.environment]) as line:
            return self._consent(await Slack(self.account, line).name_of(self._channel)).question

    async def _use(self, line: Line) -> Result:
        sent = await Slack(self.account, line).post(
            "chat.postMessage",
            channel=self._channel,
            text=html.escape(self.text, quote=False),
            mrkdwn=False,
            parse="none",
            link_names=False,
            # Slack would fetch a link, and so tell its site whatever the link holds.
            unfurl_links=False,
            unfurl_media=False,
            **({"thread_ts": self.thread_ts} if self.thread_ts else {}),
        )
        where = json_line({"channel": sent.get("channel"), "ts": sent.get("ts")})
        return Result(f"Posted: {where}", summary="sent")
