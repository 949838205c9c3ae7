"""`farhand permissions`: what is allowed and denied in a workspace."""

import argparse

from farhand_client.cli.output import BOLD, print_json, report, styled
from farhand_client.cli.parser import Parser, did_you_mean
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure
from farhand_client.plain import literal, plain
from farhand_proto.settings_pb2 import DropRuleRequest, RulesReply, RulesRequest
from farhand_proto.wire import new_id


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand permissions --host devbox:app"
    parser.add_argument("--workspace", metavar="PATH", help="that workspace, if not the one here")
    parser.subcommand("list", "List the rules in force.", "farhand permissions list")
    drop = parser.subcommand("drop", "Remove a rule.", 'farhand permissions drop "run npm test"')
    drop.add_argument("rule", nargs="+", help="the rule, as it is listed")


def run(args: argparse.Namespace) -> int:
    target = resolve(args)
    link, place = target.link(), target.place(args.workspace)
    rules = link.call(lambda api: api.permissions.List(RulesRequest(place=place)))
    if args.action == "drop":
        rule = _named(" ".join(args.rule), rules)
        request = DropRuleRequest(command_id=new_id(), place=place, rule=rule)
        link.call(lambda api: api.permissions.Drop(request))
        result = {"dropped": rule, "workspace": rules.workspace}
        report(args, result, literal(f'Dropped "{rule}" in {rules.workspace}.'))
    elif args.json:
        kinds = {"allow": rules.allowed, "deny": rules.denied}
        rows = ({"rule": rule, "kind": kind} for kind, each in kinds.items() for rule in each)
        print_json([row | {"workspace": rules.workspace} for row in rows])
    else:
        _print(rules)
    return 0


def _named(typed: str, rules: RulesReply) -> str:
    # A control character in a rule is listed spelled out, and so that is how it is typed.
    listed = {_shown(rule): rule for rule in (*rules.allowed, *rules.denied)}
    if rule := listed.get(_shown(typed)) or listed.get(_shown(typed).strip()):
        return rule
    hint = did_you_mean(typed, listed) or ' "farhand permissions" lists them.'
    raise Failure(f'{rules.workspace} has no rule "{typed}".{hint}')


def _shown(rule: str) -> str:
    return literal(rule).replace("\n", "\\n")


def _print(rules: RulesReply) -> None:
    inside = f"commands run in the sandbox ({rules.sandbox}) without asking."
    outside = f"there is no sandbox, so commands ask. {rules.sandbox_fix}"
    print(plain(f"In {rules.workspace}, {inside if rules.sandbox else outside}"))
    for title, each, none in (
        ("Always allowed", rules.allowed, 'answering "always" adds a rule'),
        ("Denied", rules.denied, "the setting permissions.deny holds these"),
    ):
        print(f"\n{styled(title, BOLD)}")
        print(*(f"  {_shown(rule)}" for rule in each or [f"(none: {none})"]), sep="\n")
