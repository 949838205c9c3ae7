"""An MCP server that misbehaves on request. It needs the standard library alone, to start quickly.

Run it for stdio, or use `over_http`. Its first argument says how to begin: `hang`, `die`, `flood`,
or the number of further tools to list.
"""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42"
    "mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
NAMES = [
    "echo",
    "about",
    "give",
    "hang",
    "cancelled",
    "die",
    "flood",
    "grow",
    "spawn",
    "files.read",
]
ECHO = {"type": "object", "properties": {"$filter": {"type": "string"}, "n": {"type": "integer"}}}


class Server:
    def __init__(self, more=0):
        self.names = NAMES + [f"extra_{number}" for number in range(more)]
        self.cancelled = []

    def answer(self, message, send):
        method, params = message.get("method"), message.get("params", {})
        reply = {"jsonrpc": "2.0", "id": message.get("id")}
        if method == "notifications/cancelled":
            self.cancelled.append(params["requestId"])
        elif method == "initialize":
            about = {"name": "unruly", "version": "1"}
            result = {"capabilities": {"tools": {"listChanged": True}}, "serverInfo": about}
            send(reply | {"result": result | {"protocolVersion": "2025-06-18"}})
        elif method == "tools/list":
            start = int(params.get("cursor", 0))
            tools = [{"name": n, "inputSchema": ECHO} for n in self.names[start : start + 7]]
            more = {"nextCursor": str(start + 7)} if self.names[start + 7 :] else {}
            send(reply | {"result": {"tools": tools} | more})
        elif method == "tools/call":
            if (result := self.call(params, send)) is not None:
                send(reply | {"result": result})
        elif "id" in message:
            send(reply | {"error": {"code": -32601, "message": "no such method"}})

    def call(self, params, send):
        arguments = said = params.get("arguments", {})
        match params["name"]:
            case "about":
                said = {"pid": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ)}
                said["sees"] = os.path.exists(arguments.get("path", ""))
            case "give":
                return arguments
            case "hang":
                token = params["_meta"]["progressToken"]
                news = {"progressToken": token, "progress": 1, "message": "hanging"}
                return send({"jsonrpc": "2.0", "method": "notifications/progress", "params": news})
            case "cancelled":
                said = len(self.cancelled)
            case "die":
                sys.exit(f"last words, with {os.environ.get('NOTE')}")
            case "flood":
                while True:
                    send({"jsonrpc": "2.0", "method": "noise", "params": {"x": "x" * 1_000_000}})
            case "grow":
                self.names.append("grown")
                send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
            case "spawn":
                said = [os.getpid(), subprocess.Popen(["sleep", "600"]).pid]
        return {"content": [{"type": "text", "text": json.dumps(said)}]}


def image():
    return {"type": "image", "mimeType": "image/png", "data": PIXEL}


def entry(*arguments, **fields):
    return {"command": sys.executable, "args": ["-IS", __file__, *map(str, arguments)], **fields}


@contextlib.contextmanager
def over_http(token):
    """Yields the listener. Change its `session` to have it forget the client."""
    from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            is_known = self.headers.get("Mcp-Session-Id", listener.session) == listener.session
            status = 404 if not is_known else 200 if "id" in message else 202
            status = status if self.headers["Authorization"] == f"Bearer {token}" else 401
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Mcp-Session-Id", listener.session)
            self.end_headers()
            with contextlib.suppress(OSError):
                if status < 400:
                    server.answer(message, self.send)

        def send(self, message):
            self.wfile.write(f"data: {json.dumps(message)}\n\n".encode())

        def log_message(self, *_):
            pass

    server = Server()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as listener:
        listener.session, listener.url = "first", f"http://127.0.0.1:{listener.server_port}/mcp"
        threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
        yield listener
        listener.shutdown()


def main(how="0"):
    print("A banner, on the wrong stream", flush=True)
    if how == "die":
        sys.exit("no database")
    while how == "flood":
        print("y\n" * 1000)
    server = Server(int(how) if how.isdigit() else 0)
    for line in sys.stdin:
        if "server/discover" in line:  # As some SDKs do.
            sys.exit("expected initialize")
        if how != "hang":
            server.answer(json.loads(line), lambda reply: print(json.dumps(reply), flush=True))
    if how == "stubborn":
        time.sleep(600)


if __name__ == "__main__":
    main(*sys.argv[1:2])
