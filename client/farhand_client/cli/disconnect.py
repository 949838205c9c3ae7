"""`farhand disconnect`: have the engine forget a provider or an account, and its key."""

import argparse
from contextlib import suppress

from farhand_client import accounts
from farhand_client.cli.connect_account import listed
from farhand_client.cli.output import report
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure, Refused
from farhand_client.link.link import Link
from farhand_proto.accounts_pb2 import DisconnectAccountRequest
from farhand_proto.providers_pb2 import DisconnectRequest
from farhand_proto.wire import as_text, new_id


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand disconnect openrouter"
    parser.add_argument("provider", help="the name that it was connected by")
    parser.add_argument(
        "--account", action="store_true", help="the account, where a provider has the same name"
    )
    parser.add_argument(
        "--keep-grant", action="store_true", help="google: leave its grant, for other machines"
    )


def run(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    name = as_text(args.provider).strip().lower()
    if not (args.account or args.keep_grant):
        request = DisconnectRequest(command_id=new_id(), name=name)
        try:
            link.call(lambda api: api.providers.Disconnect(request))
        except Refused:
            if not _is_an_account(link, name):
                raise
        else:
            report(args, {"name": name}, f"Disconnected {name} on {link.machine}.")
            return 0
    forget = DisconnectAccountRequest(command_id=new_id(), name=name, keep_grant=args.keep_grant)
    reply = link.call(lambda api: accounts.disconnect(forget, api))
    told = {"name": name, "revoked": reply.revoked, "problem": reply.problem or None}
    report(args, told, accounts.disconnected(name, reply, link.machine))
    return 0


def _is_an_account(link: Link, name: str) -> bool:
    with suppress(Failure):  # An older engine has no accounts, and a lesser device sees none.
        return any(account.name == name for account in listed(link))
    return False
