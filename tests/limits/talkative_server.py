"""An MCP server that logs, before each result, `lines` messages of `size` bytes."""

import json
import runpy
import sys
from pathlib import Path

Server = runpy.run_path(str(Path(__file__).parents[1] / "harness" / "mcp_server.py"))["Server"]


class Talkative(Server):
    def call(self, params, send):
        log = {"level": "debug", "data": "x" * params["arguments"]["size"]}
        for _ in range(params["arguments"]["lines"]):
            send({"jsonrpc": "2.0", "method": "notifications/message", "params": log})
        return {"content": [{"type": "text", "text": "Said."}]}


for line in sys.stdin:
    Talkative().answer(json.loads(line), lambda reply: print(json.dumps(reply), flush=True))
