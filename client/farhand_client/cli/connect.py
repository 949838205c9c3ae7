"""`farhand connect`: store a model provider, a search service or an account on the engine."""

import argparse
import sys
from collections.abc import Sequence

from farhand_client.cli.output import ask, can_ask, report, say
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import resolve
from farhand_client.cli.typed import secret
from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.plain import one_line
from farhand_client.words import count
from farhand_proto.providers_pb2 import (
    ConnectReply,
    ConnectRequest,
    DiscoverReply,
    DiscoverRequest,
    Preset,
)
from farhand_proto.wire import as_text, new_id


def configure(parser: Parser) -> None:
    parser.epilog = (
        "Examples:\n  farhand connect openrouter\n"
        "  farhand connect work --base-url https://llm.example.com/v1 --key-stdin\n"
        "  farhand connect searxng --base-url http://localhost:8888\n"
        "  farhand connect google --client client_secret.json\n"
        "  farhand connect linear --base-url https://api.linear.app --header Authorization"
    )
    add = parser.add_argument
    add("provider", nargs="?", help="a preset, google, slack, or any name with --base-url")
    add("--base-url", metavar="URL", default="", help="the URL of a server that is no preset")
    add("--api", choices=["chat", "responses", "messages"], help="its wire format (default: chat)")
    add("--model", default="", help="its model to use unless another is named")
    add("--key-stdin", action="store_true", help="read the key from standard input")
    add("--browser", action="store_true", help="get a key by signing in (OpenRouter)")
    add("--client", metavar="FILE", default="", help="for google: your OAuth client's JSON, or id")
    add("--header", default="", help='a service\'s key goes in this, as "Authorization: Bearer"')
    add("--read-only", action="store_true", help="an account that sends and creates nothing")
    add("--service-url", metavar="URL", default="", help="for google or slack: another API host")
    add("--list", action="store_true", help="list the accounts")


def run(args: argparse.Namespace) -> int:
    if args.browser and args.key_stdin:
        raise Failure("Give --browser or --key-stdin, not both.")
    if args.base_url and not args.provider:
        raise Failure('Give the server a name, as in "farhand connect NAME --base-url URL".')
    link = resolve(args).link()
    name = as_text(args.provider or "").strip().lower()
    # With a base URL and no header, even these are names for a model provider.
    is_known = name in ("google", "slack") and not args.base_url
    if is_known or any((args.list, args.client, args.header, args.read_only, args.service_url)):
        from farhand_client.cli.connect_account import show, store

        return show(args, link) if args.list else store(args, link, name)
    request = ConnectRequest(
        name=name,
        base_url=as_text(args.base_url),
        api=args.api,
        model=as_text(args.model),
    )
    known = _discover(link, presets_only=bool(request.name))
    if not request.name:
        _choose_provider(link, known, request)
    presets = (*known.presets, *known.search_services)
    preset = next((each for each in presets if each.name == request.name), Preset())
    _add_key(args, preset, request)
    reply = _connect(link, request)
    if reply.models and can_ask() and not request.sign_in_code:
        typed = _pick("Which model (Enter to choose later)?", reply.models)
        if typed != "":
            request.model = reply.models[typed] if isinstance(typed, int) else typed
            reply = _connect(link, request)
    _report(args, link.machine, reply)
    return 0


def _discover(link: Link, *, presets_only: bool) -> DiscoverReply:
    def rpc(api: Api) -> DiscoverReply:
        request = DiscoverRequest(environment=api.environment, presets_only=presets_only)
        return api.providers.Discover(request)

    return link.call(rpc)


def _connect(link: Link, request: ConnectRequest) -> ConnectReply:
    def rpc(api: Api) -> ConnectReply:
        request.environment.CopyFrom(api.environment)
        return api.providers.Connect(request)

    request.command_id = new_id()
    return link.call(rpc)


def _choose_provider(link: Link, known: DiscoverReply, request: ConnectRequest) -> None:
    titles = {preset.name: preset.title for preset in known.presets}
    if not can_ask():
        running = "".join(
            f' {titles[server.name]} is running on {link.machine}: "{server.command}" uses it.'
            for server in known.running
        )
        raise Failure(f"Name a provider: {', '.join(titles)}, or another with --base-url.{running}")
    choices = [
        (f"{titles[s.name]}, running at {s.base_url} with {count(len(s.models), 'model')}", s)
        for s in known.running
    ]
    hosted = [preset for preset in known.presets if preset.needs_key]
    labels = [*(label for label, _ in choices), *(p.title for p in hosted), "Another server"]
    typed = _pick(f"Which provider should {link.machine} use (Enter for 1)?", labels) or 0
    if isinstance(typed, str):
        by_title = {title.lower(): name for name, title in titles.items()}
        request.name = by_title.get(typed.lower(), typed.lower())
    elif typed < len(choices):
        request.name, request.base_url = choices[typed][1].name, choices[typed][1].base_url
    elif typed < len(labels) - 1:
        request.name = hosted[typed - len(choices)].name
    else:
        request.base_url = as_text(ask("Its URL, such as http://localhost:1234/v1:"))
        request.name = as_text(ask("A name for it (Enter for custom):")).lower() or "custom"


def _pick(question: str, labels: Sequence[str]) -> int | str:
    """The place of the one whose number was typed, or else the words that were."""
    for number, label in enumerate(labels, 1):
        say(f"{number:>3}  {one_line(label)}")
    while (typed := ask(question)).isdecimal():
        if len(typed) < 9 and 1 <= int(typed) <= len(labels):
            return int(typed) - 1
        say(f"Type a number from 1 to {len(labels)}.")
    return as_text(typed)


def _add_key(args: argparse.Namespace, preset: Preset, request: ConnectRequest) -> None:
    if args.browser:
        if not preset.browser_sign_in:
            raise Failure(f"{request.name} has no browser sign-in. Give it a key.")
        _sign_in(preset, request)
    elif args.key_stdin and not sys.stdin.isatty():
        request.key = secret("")
    elif args.key_stdin or (can_ask() and (preset.needs_key if preset.name else request.base_url)):
        empty = "to sign in with a browser" if preset.browser_sign_in else "for none"
        hint = f" (Enter {empty})" if preset.browser_sign_in or request.base_url else ""
        prompt = one_line(f"API key for {preset.title or request.name}{hint}:")
        request.key = secret(prompt)
        if preset.browser_sign_in and not request.key.strip():
            _sign_in(preset, request)


def _sign_in(preset: Preset, request: ConnectRequest) -> None:
    from farhand_client.cli.browser import Return
    from farhand_client.link.sign_in import SignIn

    sign_in = SignIn(request.base_url or preset.base_url)
    back = Return()
    try:
        opened = sign_in.open_browser(back.give)
        lead = "Sign in in the browser that opens. If none does, open" if opened else "Open"
        say(f"{lead} this page on any device:\n\n{sign_in.url}\n\nThen paste its code here:")
        sign_in.complete(request, back.wait(listening=opened))
    finally:
        sign_in.close()


def _report(args: argparse.Namespace, machine: str, reply: ConnectReply) -> None:
    done = "Stored" if reply.warning else "Connected"
    sentence = f"{done} {reply.name} on {machine}, at {reply.base_url}."
    if reply.api == "search":
        sentence += " The agent searches the web with it."
    elif reply.in_force:
        sentence += f" New conversations still get {reply.in_force}, chosen by {reply.chosen_by}."
    elif reply.model:
        sentence += f" The model is {reply.model}."
    else:
        sentence += f' Name its model with --model {reply.name}/MODEL: see "farhand models".'
    value = {
        "name": reply.name,
        "base_url": reply.base_url,
        "api": reply.api,
        "model": reply.model or None,
        "warning": reply.warning or None,
    }
    report(args, value, sentence)
    if reply.warning:
        say(reply.warning)
