"""One connection to a server, through the official SDK. Results leave as the protocol's JSON."""

import asyncio
import contextlib
import logging
import warnings
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import httpx2
import mcp
from mcp import types
from pydantic import ValidationError

from farhand_proto.version import VERSION
from farhand_server.tools.mcp import http, stdio
from farhand_server.tools.mcp.launch import Launch
from farhand_server.tools.mcp.wire import Fault, Line, Listed, Lost, Unheard

# The SDK logs what servers send, and the errors of requests, either of which can hold a secret.
for _name in ("mcp", "client", "httpx2"):
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)
warnings.simplefilter("ignore", mcp.MCPDeprecationWarning)

_MOST_TOOLS = 1000
_MOST_PAGES = 200
_RESOURCES = Listed(
    "read_resource",
    "Read one of this server's resources. With no uri, list them.",
    {"properties": {"uri": {"type": "string"}, "cursor": {"type": "string"}}},
    reads_resources=True,
)


@contextlib.asynccontextmanager
async def connect(launch: Launch, line: Line, *, newest: bool) -> AsyncIterator["Session"]:
    """Raises Fault, on the way out too.

    With `newest`, it opens by asking for the newest protocol. Many older servers exit at that.
    """

    async def roots(context: Any) -> types.ListRootsResult:
        root = {"uri": launch.workspace.as_uri(), "name": launch.workspace.name}
        return types.ListRootsResult(roots=[types.Root.model_validate(root)])

    async def hear(message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            session.is_stale = True

    async def listen() -> None:
        """The newest protocol tells of changes only to those who ask."""
        with contextlib.suppress(Exception):
            async with client.listen(tools_list_changed=True) as changes:
                listening.set()
                async for _ in changes:
                    session.is_stale = True
        listening.set()

    transport = stdio if launch.entry.transport == "stdio" else http
    client = mcp.Client(
        transport.connect(launch, line),
        client_info=types.Implementation(name="farhand", version=VERSION),
        list_roots_callback=roots,
        message_handler=hear,
        mode="auto" if newest else "legacy",
        # A server's own patterns could keep the engine busy for ever, and only a model reads it.
        validate_tool_results=False,
        cache=None,
    )
    session, listening = Session(client, line), asyncio.Event()
    with _explained(line):
        async with contextlib.AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(client)
            except* mcp.MCPError as errors:
                line.was_turned_away = not errors.subgroup(mcp.ConnectionClosedError)
                raise
            group = await stack.enter_async_context(asyncio.TaskGroup())
            tools = client.server_capabilities.tools
            listener = group.create_task(listen()) if tools and tools.list_changed else None
            if listener:
                await listening.wait()
            yield session
            if listener:
                listener.cancel()


class Session:
    """Each method raises Fault."""

    def __init__(self, client: mcp.Client, line: Line) -> None:
        self._client = client
        self._line = line
        # The server has said that its tools have changed.
        self.is_stale = False

    async def tools(self) -> list[Listed]:
        self._line.renew()
        self.is_stale = False
        found: dict[str, Listed] = {}
        capabilities, cursor = self._client.server_capabilities, None
        for _ in range(_MOST_PAGES):
            if capabilities.tools:
                with _explained(self._line):
                    page = await self._client.list_tools(cursor=cursor)
                for tool in filter(_is_callable, page.tools):
                    about = tool.description or tool.title or ""
                    found[tool.name] = Listed(tool.name, about, tool.input_schema)
                cursor = page.next_cursor
            if len(found) > _MOST_TOOLS:
                break
            if not cursor:
                if capabilities.resources:
                    found.setdefault(_RESOURCES.name, _RESOURCES)
                return list(found.values())
        raise Fault(f"lists over {_MOST_TOOLS:,} tools, or over {_MOST_PAGES} pages of them.")

    async def call(
        self, tool: Listed, arguments: dict[str, Any], tell: Callable[[str], None]
    ) -> dict[str, Any]:
        async def report(progress: float, total: float | None, message: str | None) -> None:
            tell(message or (f"{progress:g} of {total:g}" if total else f"{progress:g}"))

        self._line.renew()
        with _explained(self._line):
            if tool.reads_resources:
                return await self._resources(arguments)
            return _json(await self._client.call_tool(tool.name, arguments, None, report))

    async def _resources(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if uri := arguments.get("uri"):
            read = _json(await self._client.read_resource(str(uri)))
            return {"content": [{"type": "resource", "resource": r} for r in read["contents"]]}
        page = await self._client.list_resources(cursor=arguments.get("cursor") or None)
        content = [_json(each) | {"type": "resource_link"} for each in page.resources]
        if page.next_cursor:
            content.append({"type": "text", "text": f"There are more. cursor: {page.next_cursor}"})
        return {"content": content}


def _is_callable(tool: types.Tool) -> bool:
    return not (tool.execution and tool.execution.task_support == "required")


def _json(model: Any) -> dict[str, Any]:
    return dict(model.model_dump(by_alias=True, mode="json", exclude_none=True))


@contextlib.contextmanager
def _explained(line: Line) -> Iterator[None]:
    try:
        yield
    except Exception as raised:
        error = raised
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        raise _fault(error, line) from None


def _fault(error: Exception, line: Line) -> Fault:
    match error:
        case _ if line.fault:
            return Lost(line.fault)
        case Fault():
            return error
        case mcp.SessionNotFoundError():
            return Unheard("no longer knows the session.")
        case mcp.ConnectionClosedError():
            return Lost("closed the connection.")
        case mcp.MCPError() if line.refusal:
            return Lost(f'{line.refusal} It said: "{error.message}"')
        case mcp.MCPError():
            return Fault(f'answered with error {error.code}: "{error.message}"')
        case httpx2.HTTPStatusError():
            return Lost(f"answered with HTTP {error.response.status_code}.")
        case httpx2.HTTPError():
            return Lost(f"could not be reached ({str(error) or type(error).__name__}).")
        case ValidationError():
            where = ".".join(map(str, error.errors()[0]["loc"]))
            return Fault(f"sent a reply that the protocol does not allow, at {where or 'its top'}.")
        case ValueError():
            return Fault("sent a reply that the protocol does not allow.")
    return Lost(f"failed with {error!r}.")
