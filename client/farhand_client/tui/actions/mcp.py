"""The MCP servers of the workspace: their state, their tools, and trusting a project's."""

from functools import partial

from farhand_client import servers
from farhand_client.link.api import Api
from farhand_client.tui import entries
from farhand_client.tui.actions.needs import opened
from farhand_client.tui.lines import ACCENT, BAD, BLANK, BOLD, DIM, prose
from farhand_client.tui.menu import Item, Page
from farhand_client.tui.parts import Parts
from farhand_proto.events_pb2 import Question
from farhand_proto.tools_pb2 import McpServer, ToolsReply, ToolsRequest, TrustRequest
from farhand_proto.wire import new_id


@opened
def choose(parts: Parts, words: str) -> None:
    place, screen = parts.view.shown.workspace, parts.screen

    def trust(rule: str, command_id: str, api: Api) -> object:
        request = TrustRequest(command_id=command_id, place=place, rule=rule)
        request.environment.CopyFrom(api.environment)
        return api.tools.Trust(request)

    def review(reply: ToolsReply) -> None:
        # In the scrollback, where none of it can be cut off.
        question = Question(kind="trust", text=reply.trust_question)
        screen.show([BLANK, *entries.question_body(question, screen.width)])
        call = partial(trust, reply.trust_rule, new_id())
        agree = partial(parts.connection.ask, call, lambda _: choose(parts, ""))
        items = [Item("Not now", "", lambda: None), Item("Trust them", "", agree)]
        parts.menu.show(Page("Trust the servers that are shown above?", items))

    def show(reply: ToolsReply, server: McpServer) -> None:
        if server.state == McpServer.STATE_UNTRUSTED:
            return review(reply)
        width = screen.width
        tools = [(t.name, t.about) for t in reply.tools if t.server == server.name]
        rows = prose(f"{server.name} · {servers.standing(server)}", BOLD, width)
        rows += prose(f"From {server.source}", DIM, width)
        rows += prose(server.fault, BAD, width) if server.fault else []
        for name, about in tools:
            rows += [*prose(name, ACCENT, width), *prose(about, DIM, width, entries.INDENT)[:2]]
        return screen.show([BLANK, *rows, BLANK])

    def page(reply: ToolsReply) -> Page | None:
        if not reply.servers:
            screen.say("\n".join(reply.mistakes) or servers.how_to_add(reply))
            return None
        items = [Item(s.name, servers.standing(s), partial(show, reply, s)) for s in reply.servers]
        body = [row for text in reply.mistakes for row in prose(text, BAD, screen.width - 2)]
        return Page("MCP servers", items, "enter shows one", body)

    def fetch(api: Api) -> ToolsReply:
        return api.tools.List(ToolsRequest(place=place, environment=api.environment, start=True))

    parts.menu.fetch("Asking the MCP servers…", partial(parts.connection.link.call, fetch), page)
