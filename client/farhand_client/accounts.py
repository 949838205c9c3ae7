"""What the command line and the chat both say about connected accounts."""

from typing import Any

from farhand_client.link.api import Api
from farhand_proto.accounts_pb2 import (
    Account,
    ConnectAccountRequest,
    DisconnectAccountReply,
    DisconnectAccountRequest,
)

GOOGLE, SLACK = "google", "slack"
ABOUT_CLIENT = (
    'Google needs an OAuth client of your own, of the type "Desktop app". '
    '"farhand manual accounts" has the steps.'
)
ABOUT_TOKEN = (
    "Slack needs the user token of an app of your own, which begins with xoxp-. "
    '"farhand manual accounts" has the steps.'
)
ABOUT_REVOKING = (
    "Its grant ends at Google, for all of your machines that use that OAuth client. "
    '"farhand disconnect google --keep-grant" leaves the others working.'
)
ABOUT_PASTING = (
    "A browser on another machine ends at a page on 127.0.0.1 that does not load. "
    "Paste that page's whole address here."
)


def connect(request: ConnectAccountRequest, api: Api) -> Account:
    request.environment.CopyFrom(api.environment)
    return api.accounts.Connect(request)


def connected(account: Account, machine: str) -> str:
    tools = ", ".join(account.tools)
    return f"Connected {account.name} ({account.who}) on {machine}. The agent has {tools}."


def disconnect(request: DisconnectAccountRequest, api: Api) -> DisconnectAccountReply:
    request.environment.CopyFrom(api.environment)
    return api.accounts.Disconnect(request)


def disconnected(name: str, reply: DisconnectAccountReply, machine: str) -> str:
    if reply.revoked:
        return f"Disconnected {name} on {machine}, and ended its grant at Google."
    grant = "The grant lasts until you end it at https://myaccount.google.com/connections."
    where = {
        GOOGLE: f"{reply.problem} {grant}".strip(),
        SLACK: "The token works until you revoke it on the app's page.",
    }.get(name, "The key works until you revoke it at the service.")
    return f"Disconnected {name} on {machine}. {where}"


def account_json(account: Account) -> dict[str, Any]:
    return {
        "name": account.name,
        "who": account.who,
        "tools": list(account.tools),
        "read_only": account.read_only,
        "device": account.device,
        "problem": account.problem or None,
        "warning": account.warning or None,
    }
