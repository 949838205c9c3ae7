"""`farhand tools`: the tools that the model gets, and the MCP servers behind some of them."""

import argparse
from functools import partial

from farhand_client import servers
from farhand_client.cli.output import ask, can_ask, columns, print_json, print_table, report, say
from farhand_client.cli.parser import Parser
from farhand_client.cli.target import resolve
from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.plain import literal, plain
from farhand_proto.conversations_pb2 import Place
from farhand_proto.tools_pb2 import ImportRequest, ToolsReply, ToolsRequest, TrustRequest
from farhand_proto.wire import new_id
from farhand_proto.words import clipped


def configure(parser: Parser) -> None:
    parser.epilog = "Example: farhand tools --host devbox:app"
    parser.add_argument("--workspace", metavar="PATH", help="that workspace, if not the one here")
    parser.subcommand("list", "List every tool that the model would get.", "farhand tools list")
    parser.subcommand("servers", "List the MCP servers and their state.", "farhand tools servers")
    trust = parser.subcommand("trust", "Review and trust a .mcp.json.", "farhand tools trust")
    trust.add_argument("--yes", action="store_true", help="trust it without being asked")
    copy = parser.subcommand(
        "import", "Copy another program's MCP servers.", "farhand tools import ~/.claude.json"
    )
    copy.add_argument("file", help="its JSON file, or Codex's TOML, on the engine's machine")


def run(args: argparse.Namespace) -> int:
    target = resolve(args)
    link = target.link()
    if args.action == "import":
        return _import(args, link, target.path(args.file))
    place = target.place(args.workspace)
    reply = link.call(partial(_list, place, args.action != "trust"))
    for mistake in reply.mistakes:
        say(mistake)
    if args.action == "trust":
        return _trust(args, link, place, reply)
    if args.action != "servers":
        _print_tools(args, reply)
    if args.action == "servers" or not args.json:
        _print_servers(args, reply)
    for fault in filter(None, (server.fault for server in reply.servers)):
        say(fault)
    if reply.trust_rule:
        say('To review the project\'s servers and trust them, run "farhand tools trust".')
    return 0


def _list(place: Place, start: bool, api: Api) -> ToolsReply:
    return api.tools.List(ToolsRequest(place=place, environment=api.environment, start=start))


def _print_tools(args: argparse.Namespace, reply: ToolsReply) -> None:
    if args.json:
        fields = ("name", "about", "family", "on_demand", "server")
        print_json([{field: getattr(tool, field) for field in fields} for tool in reply.tools])
        return
    room = (columns() or 1000) - 14 - max((len(tool.name) for tool in reply.tools), default=0)
    room = max(20, room)
    rows = [
        (tool.name, "on demand" if tool.on_demand else "always", clipped(tool.about, room))
        for tool in reply.tools
    ]
    print_table(("TOOL", "OFFERED", "ABOUT"), rows)
    print(flush=True)


def _print_servers(args: argparse.Namespace, reply: ToolsReply) -> None:
    if args.json:
        fields = ("name", "source", "transport", "target", "tools", "fault", "sandboxed")
        rows = [{field: getattr(each, field) for field in fields} for each in reply.servers]
        states = map(servers.state, reply.servers)
        print_json([row | {"state": state} for row, state in zip(rows, states, strict=True)])
    elif reply.servers:
        table = [(each.name, servers.standing(each), each.source) for each in reply.servers]
        print_table(("MCP SERVER", "STATE", "FROM"), table)
    elif not reply.mistakes:
        print(plain(servers.how_to_add(reply)))
    print(end="", flush=True)


def _trust(args: argparse.Namespace, link: Link, place: Place, reply: ToolsReply) -> int:
    result = {"workspace": reply.workspace, "trusted": reply.trust_rule or None}
    if not reply.trust_rule:
        if reply.mistakes:
            raise Failure("Nothing was trusted. Mend that first.")
        report(args, result, f"No MCP server of {reply.workspace} waits for trust.")
        return 0
    say(literal(reply.trust_question))
    if not args.yes and not can_ask():
        raise Failure("Nothing was trusted, as there is no terminal to ask on. Add --yes.")
    if not args.yes and ask("Trust them? [y/N]").lower() not in ("y", "yes"):
        raise Failure("Nothing was trusted.")
    request = TrustRequest(command_id=new_id(), place=place, rule=reply.trust_rule)

    def trust(api: Api) -> object:
        request.environment.CopyFrom(api.environment)
        return api.tools.Trust(request)

    link.call(trust)
    report(args, result, 'Trusted. "farhand permissions" lists that rule, and can drop it.')
    return 0


def _import(args: argparse.Namespace, link: Link, path: str) -> int:
    request = ImportRequest(command_id=new_id(), path=path)
    reply = link.call(lambda api: api.tools.Import(request))
    for sentence in reply.left_out:
        say(f"Left out: {sentence}")
    result = {"file": reply.own_file, "added": [*reply.added], "left_out": [*reply.left_out]}
    report(args, result, f"Added {', '.join(reply.added) or 'no server'} to {reply.own_file}.")
    return 0
