"""Calls to Slack's Web API, which says most failures with HTTP 200 and `"ok": false`."""

import json
from dataclasses import dataclass
from typing import Any

from yarl import URL

from farhand_server.accounts.account import Account
from farhand_server.accounts.line import UNKNOWN, Answer, Line
from farhand_server.outside import json_line
from farhand_server.tools.tool import Failure

_LAPSES = ("invalid_auth", "token_revoked", "token_expired", "account_inactive")
# Slack's reference says of the first two that part of the call may have been done.
_DOUBTS = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
_HINTS = {
    "channel_not_found": "slack_list_channels lists those that the token can see.",
    "not_in_channel": "The token's user or bot must join that channel first.",
    "not_allowed_token_type": "That needs a user token, which begins with xoxp-.",
    "thread_not_found": "Give the ts of the thread's first message.",
}
_MOST_NAMES = 5000


@dataclass(frozen=True)
class Slack:
    account: Account
    line: Line

    async def get(self, method: str, **query: str | int) -> dict[str, Any]:
        return await self.checked(await self.fetch(method, **query))

    async def fetch(self, method: str, **query: str | int) -> Answer:
        url = self._url(method).with_query({name: each for name, each in query.items() if each})
        return await self.line.read(url, self._headers)

    async def post(self, method: str, **fields: object) -> dict[str, Any]:
        headers = self._headers | {"Content-Type": "application/json; charset=utf-8"}
        answer = await self.line.send(
            "POST", self._url(method), headers, json.dumps(fields).encode()
        )
        said = answer.json()
        if said.get("error") in _DOUBTS or (answer.status < 400 and "ok" not in said):
            raise Failure(f"Slack failed with {json_line(said.get('error', '?'))}. {UNKNOWN}")
        return await self.checked(answer, " Nothing was sent.")

    async def checked(self, answer: Answer, outcome: str = "") -> dict[str, Any]:
        if (said := answer.json()).get("ok"):
            return said
        error = str(said.get("error", f"HTTP {answer.status}"))[:200]
        if answer.status == 429 or error in ("ratelimited", "rate_limited"):
            raise Failure(f"Slack's rate limit was reached.{outcome} {answer.later}")
        if error in _LAPSES:
            problem = f"Slack does not take the token ({error})."
            await self.account.lapse(problem)
            raise Failure(f"{problem}{outcome} {self.account.again}")
        hint = _HINTS.get(error, "")
        if error == "missing_scope":
            hint = f"The token needs the scope {json_line(str(said.get('needed'))[:200])}."
        raise Failure(f"Slack refused with {json_line(error)}.{outcome} {hint}".strip())

    async def name_of(self, key: str) -> str:
        """A person's or a conversation's, by its id. Empty if the token may not know."""
        try:
            return await (self._person(key) if key[0] in "UW" else self._conversation(key))
        except Failure:
            return ""

    async def _person(self, key: str) -> str:
        if "users:read" not in self.account.terms["scopes"].split():
            return ""
        if key not in (names := self.account.names):
            user = (await self.get("users.info", user=key))["user"]
            if len(names) >= _MOST_NAMES:
                names.clear()
            names[key] = f"{user.get('real_name', '')} @{user.get('name', '')}".strip()[:200]
        return names[key]

    async def _conversation(self, key: str) -> str:
        """Never remembered: a channel may have been renamed, or shared with strangers, since."""
        found = (await self.get("conversations.info", channel=key))["channel"]
        name = f"#{found.get('name')}"[:200]
        if found.get("is_im"):
            name = f"a direct message to {await self.name_of(found['user']) or found['user']}"
        return name + ", shared with another organisation" * bool(found.get("is_ext_shared"))

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.account.secrets['key']}"}

    def _url(self, method: str) -> URL:
        return URL(f"{self.account.row.url}/{method}")
