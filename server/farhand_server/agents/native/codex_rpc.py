"""One connection to `codex app-server`, on which one request is made at a time."""

from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from farhand_proto.version import VERSION
from farhand_proto.wire import as_text
from farhand_server.agents.native.channel import Channel, Json
from farhand_server.providers.model import MACHINE, ModelError, Native


class Rpc:
    def __init__(self, native: Native) -> None:
        variables = native.variables
        # There is a key only if keys are billed. It is held in memory, beside the saved sign-in.
        self._key = variables.get("CODEX_API_KEY") or variables.get("OPENAI_API_KEY")
        in_memory = ["-c", "cli_auth_credentials_store=ephemeral"] * bool(self._key)
        self.channel = Channel(native, ["app-server", *in_memory], Path("/"))
        self._unread: deque[Json] = deque()

    async def greet(self) -> Json:
        client = {"name": "farhand", "title": "Farhand", "version": VERSION}
        facts = await self.call(
            "initialize", clientInfo=client, capabilities={"experimentalApi": True}
        )
        self.channel.send({"method": "initialized"})
        if self._key:
            await self.call("account/login/start", type="apiKey", apiKey=self._key)
        return facts

    async def call(self, method: str, **params: Any) -> Json:
        self.channel.send({"id": method, "method": method, "params": params or None})
        while "method" in (message := await self.channel.receive()):
            self._unread.append(message)
        if "error" in message:
            raise ModelError(failure(message["error"]))
        return dict(message["result"])

    async def next(self) -> Json:
        return self._unread.popleft() if self._unread else await self.channel.receive()

    async def look_ahead(self, is_wanted: Callable[[Json], bool]) -> Json:
        """The first new message that is wanted. It and those before it are still to be read."""
        while True:
            self._unread.append(message := await self.channel.receive())
            if is_wanted(message):
                return message

    def answer(self, request: object, **result: Any) -> None:
        self.channel.send({"id": request, "result": result})


def failure(error: Json) -> str:
    said = as_text(str(error.get("message") or error.get("status")))[:2000]
    return f"codex on {MACHINE} failed: {said}"
