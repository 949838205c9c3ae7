"""Accounts as families of tools, and the two tools that list and load them."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from pydantic import ConfigDict, Field

from farhand_proto.words import count
from farhand_server.accounts.account import GOOGLE, SLACK, USE_SERVICE, Account, label
from farhand_server.accounts.calendar import CalendarCreate, CalendarList
from farhand_server.accounts.gmail import GmailRead, GmailSearch, GmailSend
from farhand_server.accounts.keyed import Request
from farhand_server.accounts.slack import SlackListChannels, SlackReadThread, SlackSearch, SlackSend
from farhand_server.accounts.tool import AccountTool
from farhand_server.outside import json_line
from farhand_server.tools.families import Family
from farhand_server.tools.tool import Context, Failure, HarmlessTool, Result, Tool

TOOLS: dict[str, tuple[type[AccountTool], ...]] = {
    GOOGLE: (GmailSearch, GmailRead, GmailSend, CalendarList, CalendarCreate),
    SLACK: (SlackSearch, SlackReadThread, SlackListChannels, SlackSend),
}
_ABOUT = {GOOGLE: "the user's mail and calendar", SLACK: "the user's Slack"}


class _Overview(HarmlessTool):
    model_config = ConfigDict(defer_build=True)

    read_only = True
    # Those of this turn.
    accounts: ClassVar[Sequence[Account]]


class Services(_Overview):
    """List the user's connected accounts."""

    name = "services"

    @property
    def subject(self) -> str:
        return ""

    async def _perform(self, context: Context) -> Result:
        lines = [
            f"{each.row.name} ({json_line(each.row.who)}): {_state(each, context)}"
            for each in self.accounts
        ]
        return Result("\n".join(lines), summary=count(len(lines), "account"))


class UseService(_Overview):
    """Get the tools of one of the user's connected accounts."""

    name = USE_SERVICE

    service: str = Field(alias="name", max_length=200)

    @property
    def subject(self) -> str:
        return self.service.strip().lower().removeprefix(label(""))

    async def _perform(self, context: Context) -> Result:
        by_name = {each.row.name: each for each in self.accounts}
        if not (account := by_name.get(self.subject)):
            raise Failure(f"There is no such account here. There are: {', '.join(by_name)}.")
        if label(self.subject) not in context.capabilities:
            raise Failure(_state(account, context))
        return Result(f"You now have these tools: {_state(account, context)}.", summary="loaded")


def _state(account: Account, context: Context) -> str:
    if account.row.problem:
        return f"It has stopped working. {account.row.problem} Tell the user: {account.again}"
    tools = context.capabilities.get(label(account.row.name), ())
    return ", ".join(tools) or "The user's rules deny all of its tools."


def families_of(accounts: Iterable[Account]) -> list[Family]:
    given = tuple(accounts)
    return [_overview(given), *(_family(each) for each in given if not each.row.problem)]


@functools.lru_cache(4)
def _overview(accounts: tuple[Account, ...]) -> Family:
    return Family("services", tuple(_with(t, accounts=accounts) for t in (Services, UseService)))


def _family(account: Account) -> Family:
    row = account.row
    if not account.family:
        if row.name in TOOLS:
            tools = [_with(t, account=account) for t in TOOLS[row.name] if t.name in row.tools]
        else:
            sending = "GET only." if row.read_only else "The user is asked before all but a GET."
            about = str(Request.__doc__).format(url=row.url, sending=sending)
            tools = [_with(Request, account=account, name=row.tools[0], __doc__=about)]
        account.family = Family(label(row.name), tuple(tools), _ABOUT.get(row.name, "its API"))
    return account.family


def _with(tool: type[Tool], **members: Any) -> type[Tool]:
    return type(tool.__name__, (tool,), {"__doc__": tool.__doc__, "__module__": __name__} | members)
