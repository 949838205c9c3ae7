"""The engine as an MCP server on claude's own pipes."""

from collections.abc import Callable, Sequence

from farhand_proto.events_pb2 import ToolResult
from farhand_proto.version import VERSION
from farhand_server.agents.native.channel import Json
from farhand_server.agents.native.dialects import Dialect

# Or it would put a long result in a file of its own, outside the workspace.
_WHOLE = {"_meta": {"anthropic/maxResultSizeChars": 500_000}}


class ToolServer:
    def __init__(self, dialect: Dialect, send: Callable[[Json], None]) -> None:
        self._dialect, self._send = dialect, send
        # By a call's id: its result until claude asks for it, or the request until there is one.
        self._results: dict[str, ToolResult] = {}
        self.waiting: dict[str, Json] = {}

    def answer(self, results: Sequence[ToolResult]) -> None:
        self._results = {result.call_id: result for result in results}
        for call in list(self.waiting):
            self.serve(self.waiting.pop(call))

    def serve(self, message: Json) -> None:
        request = message["request"]
        response: Json = {"subtype": "success", "request_id": message["request_id"]}
        if request["subtype"] == "can_use_tool" and request["tool_name"] in self._dialect.tools:
            # This lets it only ask the engine, which judges the call.
            response["response"] = {"behavior": "allow", "updatedInput": request["input"]}
        elif request["subtype"] == "mcp_message":
            if (result := self._mcp_result(message)) is None:
                return
            answer = {"jsonrpc": "2.0", "id": request["message"].get("id", 0), "result": result}
            response["response"] = {"mcp_response": answer}
        else:
            response |= {"subtype": "error", "error": "Farhand does not allow that."}
        self._send({"type": "control_response", "response": response})

    def _mcp_result(self, message: Json) -> Json | None:
        asked = message["request"]["message"]
        match asked.get("method"):
            case "initialize":
                return {
                    "protocolVersion": asked["params"]["protocolVersion"],
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "farhand", "version": VERSION},
                }
            case "tools/list":
                return {"tools": [tool | _WHOLE for tool in self._dialect.described()]}
            case "tools/call":
                call = asked["params"]["_meta"]["claudecode/toolUseId"]
                if (result := self._results.pop(call, None)) is None:
                    self.waiting[call] = message
                    return None
                return {
                    "content": [{"type": "text", "text": result.text}],
                    "isError": result.failed,
                }
        return {}
