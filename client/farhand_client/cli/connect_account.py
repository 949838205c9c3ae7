"""The forms of `farhand connect` that store an account, and list them."""

import argparse
import sys
from functools import partial

from farhand_client import accounts
from farhand_client.accounts import GOOGLE, SLACK
from farhand_client.cli.browser import Return
from farhand_client.cli.output import ask, can_ask, print_json, print_table, report, say
from farhand_client.cli.typed import secret
from farhand_client.errors import Failure
from farhand_client.link.link import Link
from farhand_proto.accounts_pb2 import (
    Account,
    ConnectAccountRequest,
    ListAccountsRequest,
    SignInRequest,
)
from farhand_proto.wire import as_text, new_id


def listed(link: Link) -> list[Account]:
    return list(link.call(lambda api: api.accounts.List(ListAccountsRequest())).accounts)


def show(args: argparse.Namespace, link: Link) -> int:
    found = listed(link)
    if args.json:
        print_json([*map(accounts.account_json, found)])
    elif found:
        rows = [(each.name, each.who, each.problem or ", ".join(each.tools)) for each in found]
        print_table(("ACCOUNT", "WHOSE", "TOOLS"), rows)
    else:
        say(f'{link.machine} has no accounts. "farhand connect google" or "slack" adds one.')
    return 0


def store(args: argparse.Namespace, link: Link, name: str) -> int:
    _check_options(args, name)
    request = ConnectAccountRequest(
        command_id=new_id(),
        name=name,
        url=as_text(args.base_url or args.service_url),
        header=as_text(args.header),
        read_only=args.read_only,
    )
    if name == GOOGLE and not args.header:
        request.redirected = _sign_in(args, link)
    elif name == SLACK and not args.header:
        request.key = _secret(args, "Slack's token", accounts.ABOUT_TOKEN)
    else:
        request.key = _secret(args, f"The key for {name}")
    account = link.call(partial(accounts.connect, request))
    report(args, accounts.account_json(account), accounts.connected(account, link.machine))
    if account.warning:
        say(account.warning)
    return 0


def _check_options(args: argparse.Namespace, name: str) -> None:
    if args.api or args.model or (args.browser and name != GOOGLE):
        raise Failure("--api, --model and --browser are for a model provider, not for an account.")
    if args.client and name != GOOGLE:
        raise Failure('--client is for "farhand connect google".')
    is_keyed = bool(name and args.base_url and args.header and not args.service_url)
    if not is_keyed and (args.base_url or args.header or name not in (GOOGLE, SLACK)):
        raise Failure(
            'An account is google, slack, or "NAME --base-url URL --header HEADER" for any other '
            "service. --service-url is for the first two."
        )


def _secret(args: argparse.Namespace, what: str, about: str = "") -> str:
    if not (args.key_stdin or can_ask()):
        raise Failure(f"{what} is needed: pipe it with --key-stdin. {about}".strip())
    if about and sys.stdin.isatty():
        say(about)
    return secret(f"{what}:")


def _sign_in(args: argparse.Namespace, link: Link) -> str:
    from farhand_client.link.google import GoogleSignIn, client_in, is_client_id

    if not (typed := args.client):
        if not can_ask():
            raise Failure(f"Name the client's JSON file with --client. {accounts.ABOUT_CLIENT}")
        say(accounts.ABOUT_CLIENT)
        typed = ask("The client's JSON file, or its id:")
    request = SignInRequest(
        client=as_text(client_in(typed)), read_only=args.read_only, url=as_text(args.service_url)
    )
    if is_client_id(typed):
        request.client_secret = _secret(args, "The client's secret")
    back = Return()
    sign_in = GoogleSignIn(request, back.give)
    try:
        link.call(sign_in.begin)
        say(f"{sign_in.open()}\n\n{sign_in.url}\n\n{accounts.ABOUT_PASTING}")
        return back.wait()
    finally:
        sign_in.close()
