"""How MCP servers are put into words, in the chat and on the command line."""

from farhand_client.words import count, enum_word
from farhand_proto.tools_pb2 import McpServer, ToolsReply


def state(server: McpServer) -> str:
    return enum_word(McpServer.State, server.state)


def standing(server: McpServer) -> str:
    """Such as "running · 12 tools · npx …"."""
    has_listed = server.state in (McpServer.STATE_RUNNING, McpServer.STATE_IDLE)
    facts = [state(server), count(server.tools, "tool") * has_listed, server.target]
    return " · ".join(filter(None, [*facts, "sandboxed" * server.sandboxed]))


def how_to_add(reply: ToolsReply) -> str:
    text = f"There are no MCP servers. Add some to {reply.own_file}, or to a project's .mcp.json."
    if reply.other_files:
        found = ", ".join(reply.other_files)
        text += f' "farhand tools import FILE" copies those of another program. Found: {found}.'
    return text
