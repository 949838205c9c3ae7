"""What `doctor` says of MCP servers. It starts those whose tools are not known."""

from farhand_proto.conversations_pb2 import Place
from farhand_proto.tools_pb2 import ToolsRequest
from farhand_proto.upkeep_pb2 import CheckRequest, Finding
from farhand_proto.words import count
from farhand_server.caller import Caller
from farhand_server.conversations.toolbox import Toolbox
from farhand_server.errors import Refusal

_OK, _WARNING, _FAULT = Finding.LEVEL_OK, Finding.LEVEL_WARNING, Finding.LEVEL_FAULT


async def findings(toolbox: Toolbox, request: CheckRequest, caller: Caller) -> list[Finding]:
    place = Place(directory=request.directory)
    try:
        listed = await toolbox.list(
            ToolsRequest(place=place, environment=request.environment, start=True), caller
        )
    except Refusal:  # The check of the settings tells what is wrong with the place.
        return []
    found = [(mistake, _FAULT, "Mend that line.") for mistake in listed.mistakes]
    for server in listed.servers:
        if server.fault:
            found.append((server.fault, _FAULT, f"Check its entry in {server.source}."))
        elif server.state == server.STATE_UNTRUSTED:
            text = f"{server.name}, in {server.source}, is not trusted."
            found.append((text, _WARNING, 'Review it with "farhand tools trust".'))
        elif server.state == server.STATE_STARTING:
            found.append((f"{server.name} is still starting.", _WARNING, 'See "farhand tools".'))
        elif server.state != server.STATE_DISABLED:
            found.append((f"{server.name} lists {count(server.tools, 'tool')}.", _OK, ""))
    return [
        Finding(area="mcp", text=text, level=level, fix=fix)
        for text, level, fix in found or [("No server is in use.", _OK, "")]
    ]
