"""Google's side of an account: the sign-in, its tokens, and calls to its APIs."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from oauthlib.oauth2 import OAuth2Error, WebApplicationClient
from yarl import URL

from farhand_server.accounts.account import Account
from farhand_server.accounts.line import MOST_BYTES, UNKNOWN, Answer, Line, is_passing
from farhand_server.errors import Invalid
from farhand_server.outside import json_line
from farhand_server.tools.tool import Failure

_SCOPES = "https://www.googleapis.com/auth/"
READ_MAIL, SEND_MAIL = f"{_SCOPES}gmail.readonly", f"{_SCOPES}gmail.send"
READ_EVENTS = f"{_SCOPES}calendar.events.owned.readonly"
CHANGE_EVENTS = f"{_SCOPES}calendar.events.owned"

MAIL = "https://gmail.googleapis.com/gmail/v1/users/me"
EVENTS = "https://www.googleapis.com/calendar/v3/calendars/primary/events"
_SIGN_IN = "https://accounts.google.com/o/oauth2/v2/auth"
_TOKEN = "https://oauth2.googleapis.com/token"
_REVOKE = "https://oauth2.googleapis.com/revoke"

_FORM = {"Content-Type": "application/x-www-form-urlencoded"}
# Google says these with 403 as well as with 429.
_LIMITS = ("rateLimitExceeded", "userRateLimitExceeded")
_SECONDS_TO_SPARE = 60
_CLIENT_GONE = "Google does not take the client: it is deleted or off, or its secret is wrong."
_LAPSES = {
    "invalid_grant": "Google's grant was revoked or has expired. One lasts seven days while the "
    'OAuth app\'s status is "Testing".',
    "admin_policy_enforced": "Your Google Workspace's administrator bars the OAuth client.",
    "invalid_client": _CLIENT_GONE,
    "deleted_client": _CLIENT_GONE,
    "disabled_client": _CLIENT_GONE,
    "unauthorized_client": _CLIENT_GONE,
}
_DESKTOP = 'Make an OAuth client of the type "Desktop app" in Google\'s console'


def client_in(typed: str, secret: str) -> tuple[str, str]:
    """The id and the secret. The addresses in a downloaded file are not used."""
    client_id: object = typed.removeprefix("\ufeff").strip()
    found_secret: object = secret.strip()
    if str(client_id).startswith("{"):
        try:
            desktop = json.loads(str(client_id)).get("installed")
        except (ValueError, RecursionError):
            raise Invalid("The client's file is not whole JSON. Download it again.") from None
        if not isinstance(desktop, dict):
            raise Invalid(f"That file is not a desktop client's. {_DESKTOP}, and download it.")
        client_id, found_secret = desktop.get("client_id"), desktop.get("client_secret", "")
    if not re.fullmatch(r"[\w-]{1,200}\.apps\.googleusercontent\.com", str(client_id), re.ASCII):
        raise Invalid(f"That is not a client's id or file. {_DESKTOP}.")
    if not isinstance(found_secret, str) or not re.fullmatch("[!-~]{1,500}", found_secret):
        raise Invalid("Google wants the client's secret too. It is in the client's JSON file.")
    return str(client_id), found_secret


def _placed(account: Account, address: str) -> str:
    stand_in = account.row.url
    return re.sub(r"\Ahttps://[^/]+", lambda _: stand_in, address) if stand_in else address


def _at(account: Account, address: str) -> URL:
    return URL(_placed(account, address))


class SignIn:
    """One attempt, with PKCE (RFC 7636)."""

    def __init__(self, account: Account, redirect_uri: str, state: str) -> None:
        self.account = account
        self._redirect_uri = redirect_uri
        self._client = client = WebApplicationClient(account.terms["client_id"])
        self._verifier = client.create_code_verifier(96)
        reading = account.row.read_only
        page = client.prepare_request_uri(
            _SIGN_IN,
            redirect_uri,
            [READ_MAIL, READ_EVENTS] if reading else [READ_MAIL, SEND_MAIL, CHANGE_EVENTS],
            state,
            client.create_code_challenge(self._verifier, "S256"),
            "S256",
            # Without these, a second sign-in may bring no refresh token.
            access_type="offline",
            prompt="consent",
        )
        self.url = _placed(account, page)

    async def finish(self, line: Line, code: str) -> list[str]:
        """The scopes that the person left ticked."""
        account = self.account
        form = self._client.prepare_request_body(
            code,
            self._redirect_uri,
            code_verifier=self._verifier,
            client_secret=account.secrets["client_secret"],
        )
        try:
            token = await _token(account, line, form)
        except OAuth2Error as error:
            is_gone = _LAPSES.get(str(error.error)) == _CLIENT_GONE
            why = _CLIENT_GONE if is_gone else _refusal(error)
            raise Failure(f"{why} {account.again}") from None
        if not isinstance(lasting := token.get("refresh_token"), str):
            raise Failure(f"Google gave no lasting grant. {account.again}")
        account.secrets["refresh_token"] = lasting
        return list(token.get("scope", ()))


async def _token(account: Account, line: Line, form: str) -> Mapping[str, Any]:
    answer = await line.read(_at(account, _TOKEN), _FORM, method="POST", body=form.encode())
    if is_passing(answer) or not (said := answer.json()):
        raise Failure(f"Google's sign-in answered HTTP {answer.status}. {answer.later}")
    client = WebApplicationClient(account.terms["client_id"])
    token = client.parse_request_body_response(json.dumps(said))
    account.token = str(token["access_token"])
    account.token_ends = time.time() + token.get("expires_in", 0) - _SECONDS_TO_SPARE
    return token


async def revoke(account: Account, line: Line) -> None:
    form = urlencode({"token": account.secrets["refresh_token"]}).encode()
    answer = await line.read(_at(account, _REVOKE), _FORM, method="POST", body=form)
    # A grant that is over already gets "invalid_token".
    if answer.status != 200 and answer.json().get("error") != "invalid_token":
        raise Failure(f"Google answered HTTP {answer.status}.")


def _refusal(error: OAuth2Error) -> str:
    return f"Google refused the sign-in: {json_line(f'{error.error}: {error.description}'[:300])}."


@dataclass(frozen=True)
class Google:
    account: Account
    line: Line

    async def get(self, address: str, **query: str | int | list[str]) -> dict[str, Any]:
        if not (said := (await self.fetch(address, query)).json()):
            raise Failure("Google gave an answer that cannot be read.")
        return said

    async def fetch(
        self, address: str, query: Mapping[str, str | int | list[str]], most: int = MOST_BYTES
    ) -> Answer:
        url = _at(self.account, address).with_query({k: v for k, v in query.items() if v})
        refused = ""
        while True:
            token = await self._access(refused)
            headers = {"Authorization": f"Bearer {token}"}
            answer = await self.line.read(url, headers, most=most, may_pass=_may_pass)
            if answer.status != 401 or refused:
                return _checked(answer)
            refused = token

    async def post(self, address: str, value: object, **query: str) -> dict[str, Any]:
        url, refused = _at(self.account, address).with_query(query), ""
        while True:
            token = await self._access(refused)
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            answer = await self.line.send("POST", url, headers, json.dumps(value).encode())
            # With 401 it is known that nothing was done.
            if answer.status != 401 or refused:
                break
            refused = token
        if "id" not in (made := _checked(answer, " Nothing was done.").json()):
            raise Failure(f"Google gave an answer that cannot be read. {UNKNOWN}")
        return made

    async def _access(self, refused: str) -> str:
        account = self.account
        async with account.renewing:
            if account.token != refused and time.time() < account.token_ends:
                return account.token
            client_id = account.terms["client_id"]
            form = WebApplicationClient(client_id).prepare_refresh_body(
                refresh_token=account.secrets["refresh_token"],
                client_id=client_id,
                client_secret=account.secrets["client_secret"],
            )
            try:
                await _token(account, self.line, form)
            except OAuth2Error as error:
                if error.error not in _LAPSES:
                    raise Failure(_refusal(error)) from None
                await account.lapse(_LAPSES[error.error])
                raise Failure(f"{_LAPSES[error.error]} Tell the user: {account.again}") from None
            return account.token


def _error(answer: Answer) -> dict[str, Any]:
    error = answer.json().get("error")
    return error if isinstance(error, dict) else {}


def _is_limit(answer: Answer) -> bool:
    if answer.status != 403:
        return answer.status == 429
    return any(each.get("reason") in _LIMITS for each in _error(answer).get("errors", ()))


def _may_pass(answer: Answer) -> bool:
    return is_passing(answer) or _is_limit(answer)


class Gone(Failure):
    """There is no such message or event."""


def _checked(answer: Answer, outcome: str = "") -> Answer:
    if 200 <= answer.status < 300:
        return answer
    if _is_limit(answer):
        raise Failure(f"Google's rate limit was reached.{outcome} {answer.later}")
    said = json_line(str(_error(answer).get("message", ""))[:1000])
    kind = Gone if answer.status == 404 else Failure
    raise kind(f"Google answered HTTP {answer.status}: {said}.{outcome}")
