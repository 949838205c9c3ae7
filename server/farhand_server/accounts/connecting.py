"""From what a person gives to an account that is checked, and has the tools that it can use."""

import asyncio
import base64
import re
import secrets
import time
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from farhand_proto import accounts_pb2 as pb
from farhand_relay.address import is_loopback
from farhand_server.accounts import google, slack_api
from farhand_server.accounts.account import GOOGLE, SLACK, SLACK_API, Account
from farhand_server.accounts.keyed import HEADER_NAME, RESERVED
from farhand_server.accounts.line import Line, open_line
from farhand_server.accounts.offering import TOOLS
from farhand_server.accounts.telling import SHORTEST_KEY, without
from farhand_server.caller import Caller
from farhand_server.errors import Invalid, Refusal
from farhand_server.outside import escaped, json_line
from farhand_server.providers.variables import checked_key, checked_url
from farhand_server.tools.tool import Failure

_SIGN_IN_SECONDS = 600
_REVOKING_SECONDS = 10
_MOST_SIGN_INS = 16
_LONG_KEY = 16
_NAME = re.compile("(?!mcp__)[a-z][a-z0-9_-]{0,39}")
# What stands before a key: "Bearer", or "Token token=".
_HEADER = re.compile(f"({HEADER_NAME})(?: *: *([A-Za-z-]{{1,16}}(?: [a-z]{{1,10}}=)?)?)?")


class _Begun(NamedTuple):
    sign_in: google.SignIn
    fingerprint: str
    ends: float


class Connecting:
    def __init__(self) -> None:
        # By their `state`, oldest first.
        self._begun: dict[str, _Begun] = {}

    def sign_in(self, request: pb.SignInRequest, caller: Caller) -> str:
        client_id, secret = google.client_in(request.client, request.client_secret)
        if not re.fullmatch(r"http://127\.0\.0\.1:[0-9]{1,5}[\w/-]{0,200}", request.redirect_uri):
            raise Invalid("A sign-in must come back to an http address on 127.0.0.1.")
        url = request.url and _guarded(request.url)
        row = pb.Account(name=GOOGLE, url=url, read_only=request.read_only)
        account = Account(row, {"client_secret": secret}, {"client_id": client_id})
        sign_in = google.SignIn(account, request.redirect_uri, state := secrets.token_urlsafe(16))
        self._begun[state] = _Begun(sign_in, caller.fingerprint, time.time() + _SIGN_IN_SECONDS)
        if len(self._begun) > _MOST_SIGN_INS:
            del self._begun[next(iter(self._begun))]
        return sign_in.url

    async def account(
        self,
        request: pb.ConnectAccountRequest,
        environments: Sequence[Mapping[str, str]],
        caller: Caller,
    ) -> Account:
        name = request.name.strip().lower()
        if name not in TOOLS:
            return _keyed(name, request)
        if request.header:
            raise Invalid(f"{name} has tools of its own. Give a keyed service another name.")
        async with open_line(environments) as line:
            if name == GOOGLE:
                sign_in, code = self._ended(request.redirected, caller)
                account, checking = sign_in.account, _google(sign_in, code, line)
            else:
                account = _with_token(request)
                checking = _slack(account, line)
            try:
                await checking
            except Failure as failure:
                raise Refusal(without(account.keys, str(failure))) from None
        account.row.warning = without(account.keys, account.row.warning)
        return account

    async def revoke(self, account: Account, environments: Sequence[Mapping[str, str]]) -> str:
        """Ends a grant at Google. Returns why it could not, or ""."""
        try:
            async with open_line(environments) as line, asyncio.timeout(_REVOKING_SECONDS):
                await google.revoke(account, line)
        except TimeoutError:
            return f"Google did not answer within {_REVOKING_SECONDS} s."
        except Failure as failure:
            return without(account.keys, str(failure))
        return ""

    def _ended(self, redirected: str, caller: Caller) -> tuple[google.SignIn, str]:
        said = dict(parse_qsl(redirected.strip().partition("?")[2].partition("#")[0]))
        begun = self._begun.get(said.get("state", ""))
        if not begun or begun.fingerprint != caller.fingerprint or begun.ends < time.time():
            raise Invalid(
                "That is not the whole address that this sign-in ended at, or ten minutes have "
                'passed. Start again with "farhand connect google".'
            )
        del self._begun[said["state"]]
        if "code" not in said:
            why = json_line(said.get("error", "no code")[:100])
            raise Refusal(f"Google's sign-in ended with {why}, so nothing was connected.")
        return begun.sign_in, said["code"]


async def _google(sign_in: google.SignIn, code: str, line: Line) -> None:
    account = sign_in.account
    granted = await sign_in.finish(line, code)
    _allow(account, granted, "Tick its box on Google's page")
    account.row.who = "your Google account"
    if google.READ_MAIL in granted:
        try:
            profile = await google.Google(account, line).get(f"{google.MAIL}/profile")
            account.row.who = escaped(str(profile.get("emailAddress"))[:254])
        except Failure as failure:  # The grant is good, and the API may be switched on later.
            account.row.warning = f"{account.row.warning} Gmail fails: {failure}".strip()


def _with_token(request: pb.ConnectAccountRequest) -> Account:
    token = checked_key(request.key, "The token")
    if not token.startswith(("xoxp-", "xoxb-")):
        raise Invalid(
            'Slack needs a token from an app\'s "OAuth & Permissions" page that does not rotate. '
            "A user's begins with xoxp-, and a bot's with xoxb-."
        )
    url = _guarded(request.url or SLACK_API)
    return Account(pb.Account(name=SLACK, url=url, read_only=request.read_only), {"key": token})


async def _slack(account: Account, line: Line) -> None:
    slack = slack_api.Slack(account, line)
    said = await slack.checked(answer := await slack.fetch("auth.test"))
    granted = answer.headers.get("X-OAuth-Scopes", "").replace(",", " ").split()
    account.terms["scopes"] = " ".join(granted)
    account.row.who = escaped(f"{said.get('user')} at {said.get('team')}"[:200])
    _allow(account, granted, "Add it to the app's user token, and install the app again")


def _allow(account: Account, granted: Collection[str], fix: str) -> None:
    row, lacking = account.row, []
    for tool in TOOLS[row.name]:
        if tool.read_only or not row.read_only:
            if any(scope in granted for scope in tool.scopes):
                row.tools.append(tool.name)
            else:
                lacking.append(f"{tool.name} ({tool.scopes[0].rpartition('/')[2]})")
    if lacking:
        row.warning = f"A scope is missing for {', '.join(lacking)}. {fix}. {account.again}"
    if not row.tools:
        raise Failure(row.warning)


def _keyed(name: str, request: pb.ConnectAccountRequest) -> Account:
    if not _NAME.fullmatch(name):
        raise Invalid("A service's name is a letter, then up to 39 letters, digits, - and _.")
    found = _HEADER.fullmatch(request.header.strip())
    if not found or RESERVED.fullmatch(found[1]):
        raise Invalid(
            'Name the header without the key, as "X-Api-Key" or "Authorization: Bearer". '
            "The key is asked for, or read with --key-stdin."
        )
    if not (key := checked_key(request.key, "The key")):
        raise Invalid(f"{name} needs a key. Type it when asked, or pipe it with --key-stdin.")
    kept, lead, url = {"key": key}, found[2] or "", _base(request.url)
    if lead.lower() == "basic" and ":" in key:
        user, _, password = key.partition(":")
        kept = {"key": base64.b64encode(key.encode()).decode(), "password": password}
        # Some services take their key as the user's name, with no password or a fixed word.
        is_a_key = len(password) < _LONG_KEY <= len(user) and "@" not in user
        if is_a_key or len(password) < SHORTEST_KEY:
            kept["user"] = user
    terms = {"header": found[1], "lead": f"{lead} " if lead and lead[-1] != "=" else lead}
    row = pb.Account(name=name, who=url, url=url, read_only=request.read_only)
    row.tools.append(f"{name}_request")
    return Account(row, kept, terms)


def _base(typed: str) -> str:
    checked_url(typed, "The URL")
    return typed.strip().rstrip("/")


def _guarded(typed: str) -> str:
    parts = urlsplit(url := _base(typed))
    if parts.scheme != "https" and not is_loopback(parts.hostname or ""):
        raise Invalid("The URL must begin with https://, or the token would travel in the clear.")
    return url
