"""The engine as an MCP server on claude's own pipes. Its tools have the names that claude knows."""

import json
from collections.abc import Callable, Sequence

from farhand_proto.events_pb2 import ToolCall, ToolResult
from farhand_proto.version import VERSION
from farhand_server.agents.native.channel import Json
from farhand_server.agents.native.driver import outer_name
from farhand_server.providers.model import ToolSchema

# For each of Farhand's tools that it has a name for: that name, and its names for the arguments.
_FILE = {"path": "file_path"}
_KNOWN_AS: dict[str, tuple[str, dict[str, str]]] = {
    "bash": ("Bash", {"background": "run_in_background"}),
    "read": ("Read", _FILE),
    "write": ("Write", _FILE),
    "edit": ("Edit", _FILE),
    "grep": ("Grep", {}),
    "find": ("Glob", {}),
}


class ToolServer:
    def __init__(self, tools: Sequence[ToolSchema], send: Callable[[Json], None]) -> None:
        self._send = send
        self._tools = {_KNOWN_AS.get(t.name, (outer_name(t.name),))[0]: t for t in tools}
        # By a call's id: its result until claude asks for it, or the request until there is one.
        self._results: dict[str, ToolResult] = {}
        self.waiting: dict[str, Json] = {}

    def call_of(self, block: Json) -> ToolCall | None:
        """None for a tool that is not offered, which claude refuses itself."""
        if (tool := self._tools.get(block["name"])) is None:
            return None
        ours = {v: k for k, v in _KNOWN_AS.get(tool.name, ("", {}))[1].items()}
        arguments = {ours.get(key, key): value for key, value in block["input"].items()}
        if tool.name == "bash":  # A habit from its own tool.
            arguments.pop("description", None)
        return ToolCall(id=block["id"], name=tool.name, arguments=json.dumps(arguments))

    def answer(self, results: Sequence[ToolResult]) -> None:
        self._results = {result.call_id: result for result in results}
        for call in list(self.waiting):
            self.serve(self.waiting.pop(call))

    def serve(self, message: Json) -> None:
        request = message["request"]
        response: Json = {"subtype": "success", "request_id": message["request_id"]}
        if request["subtype"] == "can_use_tool" and request["tool_name"] in self._tools:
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
                return {"tools": [self._described(name) for name in self._tools]}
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

    def _described(self, name: str) -> Json:
        tool = self._tools[name]
        schema = {"type": "object", **tool.parameters}
        if theirs := _KNOWN_AS.get(tool.name, ("", {}))[1]:
            schema["properties"] = {
                theirs.get(k, k): v for k, v in tool.parameters["properties"].items()
            }
            schema["required"] = [theirs.get(key, key) for key in tool.parameters["required"]]
        # Or it would put a long result in a file of its own, outside the workspace.
        whole = {"anthropic/maxResultSizeChars": 500_000}
        return {
            "name": name,
            "description": tool.description,
            "inputSchema": schema,
            "_meta": whole,
        }
