"""`farhand config`: the engine's settings, of its machine and of a project."""

import argparse
import contextlib
import tomllib
from typing import Any

from farhand_client.cli.output import DIM, print_json, report, say, styled
from farhand_client.cli.parser import Parser, did_you_mean
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure, Refused
from farhand_client.link.link import Link
from farhand_client.plain import literal, one_line
from farhand_proto.conversations_pb2 import Place
from farhand_proto.settings_pb2 import SetRequest, Setting, SettingsRequest
from farhand_proto.wire import new_id

_KEY = 'a setting, as "farhand config" lists it'


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand config set limits.daily_usd 20"
    parser.add_argument(
        "--project", action="store_true", help="the project's own file, and not the machine's"
    )
    parser.add_argument("--workspace", metavar="PATH", help="that project, if not the one here")
    parser.subcommand("list", "List every setting, with its meaning.", "farhand config list")
    get = parser.subcommand("get", "Print the value in force.", "farhand config get model")
    get.add_argument("key", nargs="?", default="", help=f"{_KEY}, or a table of them")
    change = parser.subcommand(
        "set",
        "Set a value. A list is replaced whole.",
        'farhand config set --project shell.prelude ". .venv/bin/activate"',
    )
    change.add_argument("key", help=_KEY)
    change.add_argument("value", nargs="*", help='bare words, or TOML such as \'["a", "b"]\'')
    unset = parser.subcommand(
        "unset", "Take a value out of its file.", "farhand config unset model"
    )
    unset.add_argument("key", help=_KEY)


def run(args: argparse.Namespace) -> int:
    key, value = getattr(args, "key", ""), None
    if args.action == "set":
        key, value = _assignment(key, args.value)
    key = key.strip().lower().replace("-", "_")
    target = resolve(args)
    link, place = target.link(), target.place(args.workspace)
    if args.action in ("set", "unset"):
        request = SetRequest(
            command_id=new_id(), key=key, value=value, place=place, project=args.project
        )
        _change(args, link, request)
    else:
        _show(args, _in_force(link, place), key)
    return 0


def _assignment(key: str, words: list[str]) -> tuple[str, str]:
    """KEY VALUE, and also KEY=VALUE and KEY = VALUE, as the list shows them."""
    key, equals, value = key.partition("=")
    if equals:
        return key, " ".join([value, *words])
    if not (words := words[1:] if words[:1] == ["="] else words):
        raise Failure(f'Give a value after "{key}". To remove one, use "farhand config unset".')
    return key, " ".join(words)


def _in_force(link: Link, place: Place) -> dict[str, Setting]:
    reply = link.call(lambda api: api.settings.Get(SettingsRequest(place=place)))
    return {setting.key: setting for setting in reply.settings}


def _show(args: argparse.Namespace, settings: dict[str, Setting], key: str) -> None:
    found = [each for name, each in settings.items() if f"{name}.".startswith(key and f"{key}.")]
    if not found:
        names = {name.rpartition(".")[2]: name for name in settings}
        hint = did_you_mean(names.get(key, key), settings) or ' "farhand config" lists them.'
        raise Failure(f'There is no setting "{key}".{hint}')
    if args.project and not (found := [each for each in found if each.in_project]):
        sentence = f"The project's own file does not set {key or 'anything'}."
        if key in settings:
            raise Failure(sentence)
        say(sentence)
    if key in settings:
        value = _value(found[0])
        report(args, _as_json(found[0]), value if isinstance(value, str) else found[0].value)
    elif args.json:
        print_json([_as_json(setting) for setting in found])
    else:
        for setting in found:
            print(literal(f"{setting.key} = {setting.value}"))
            print(styled(f"    # {one_line(setting.about)}", DIM))
            if setting.source:
                print(styled(f"    # set in {one_line(setting.source)}", DIM))


def _change(args: argparse.Namespace, link: Link, request: SetRequest) -> None:
    before = None
    with contextlib.suppress(Refused):  # A mistake in the file may be just what this mends.
        before = _in_force(link, request.place).get(request.key)
    now = link.call(lambda api: api.settings.Set(request))
    source = f"set in {now.source}" if now.source else "the default"
    lines = [f"{now.key} = {now.value} ({source} on {link.machine})"]
    if before and before.source and before.value != now.value:
        lines.append(f"It was {before.value}.")
    if now.in_project and not request.project:
        lines.append("The project's own file counts here. --project changes that one.")
    report(args, _as_json(now), "\n".join(lines))


def _value(setting: Setting) -> Any:
    return tomllib.loads(f"value = {setting.value}")["value"]


def _as_json(setting: Setting) -> dict[str, Any]:
    return {
        "key": setting.key,
        "value": _value(setting),
        "source": setting.source or None,
        "about": setting.about,
    }
