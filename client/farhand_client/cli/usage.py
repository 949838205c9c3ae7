"""`farhand usage`: how much of each subscription's windows is used."""

import argparse

from farhand_client import usage
from farhand_client.cli.output import print_json, report
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import resolve
from farhand_client.plain import one_line
from farhand_client.words import timestamp
from farhand_proto.agents_pb2 import AgentState


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand usage --continue"
    parser.add_argument(
        "--continue", dest="go_on", action="store_true", help="end a pause for usage now"
    )


def run(args: argparse.Namespace) -> int:
    link = resolve(args).link()
    if args.go_on:
        agents = usage.go_on(link)
        report(args, {"continued": agents}, usage.gone_on(agents))
    elif args.json:
        print_json(list(map(_value, usage.states(link))))
    else:
        for name, words in usage.rows(usage.states(link)):
            print(one_line(name).ljust(7), one_line(words))
    return 0


def _value(agent: AgentState) -> dict[str, object]:
    return {
        "name": agent.name,
        "path": agent.path or None,
        "version": agent.version or None,
        "problem": agent.problem or None,
        "subscribed": agent.subscribed,
        "paused": agent.paused,
        "windows": [
            {"name": each.name, "percent": each.percent, "resets": timestamp(each.resets)}
            for each in agent.windows
        ],
    }
