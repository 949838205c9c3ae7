"""The editor's MCP servers, as the engine reads them."""

import json
from collections.abc import Sequence

from acp import schema

Server = schema.McpServerStdio | schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer


def as_mcp_json(servers: Sequence[Server]) -> str:
    written: dict[str, object] = {}
    for each in servers:
        if isinstance(each, schema.McpServerStdio):
            variables = {pair.name: pair.value for pair in each.env}
            written[each.name] = {"command": each.command, "args": each.args, "env": variables}
        elif not isinstance(each, schema.AcpMcpServer):
            headers = {pair.name: pair.value for pair in each.headers}
            written[each.name] = {"type": each.type, "url": each.url, "headers": headers}
    return json.dumps({"mcpServers": written})
