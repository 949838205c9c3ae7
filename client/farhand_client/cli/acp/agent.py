"""The protocol's methods, served on stdio with the official library."""

import argparse
import asyncio
import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any, cast

import acp
from acp import schema

from farhand_client.cli.acp.editor import Editor
from farhand_client.cli.acp.folders import folders_of, locate
from farhand_client.cli.acp.message import Block
from farhand_client.cli.acp.options import models_of
from farhand_client.cli.acp.servers import Server, as_mcp_json
from farhand_client.cli.acp.session import Session
from farhand_client.cli.output import say
from farhand_client.cli.target import Target, check_options, resolve
from farhand_client.errors import Refused, ShutOut, explain
from farhand_client.link.api import Api
from farhand_client.link.link import Link
from farhand_client.link.local import LocalRoad
from farhand_client.plain import one_line, plain
from farhand_client.words import timestamp
from farhand_proto.conversations_pb2 import ListRequest, OpenReply, OpenRequest, SendRequest
from farhand_proto.events_pb2 import Conversation
from farhand_proto.version import VERSION

# The protocol's error codes.
_FAILED, _INVALID, _NOT_FOUND = -32603, -32602, -32002


def serve(args: argparse.Namespace) -> None:
    async def main() -> None:
        agent = _Agent(args)
        try:
            # The library answers "method not found" for each method that is left out.
            await acp.run_agent(cast(acp.Agent, agent))
        finally:
            agent.close()

    check_options(args)
    if sys.stdin.isatty():
        say('This speaks ACP, for an editor to start. See "farhand manual editors".')
    asyncio.run(main())


class _Agent:
    _client: acp.Client

    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._abilities = schema.ClientCapabilities()
        self._sessions: dict[str, Session] = {}
        self._dialling = asyncio.Lock()
        self._line: tuple[Target, Link] | None = None

    def on_connect(self, conn: acp.Client) -> None:
        self._client = conn

    def close(self) -> None:
        """Turns go on."""
        while self._sessions:
            self._sessions.popitem()[1].close()
        if self._line:
            self._line[1].close()
        self._line = None

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        self._abilities = client_capabilities or self._abilities
        is_here = not (self._args.host or self._args.at)
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="farhand", title="Farhand", version=VERSION),
            auth_methods=[],
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                mcp_capabilities=schema.McpCapabilities(http=is_here, sse=is_here),
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities()
                ),
            ),
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[Server] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        with self._sentences():
            target, link = await self._dialled()
            place, draft = await asyncio.to_thread(locate, target, link, cwd, self._args.workspace)
            opened = await self._open(OpenRequest(place=place, new=True, new_id=draft.id))
            session = await self._session_of(opened.conversation, cwd)
            session.wishes.place.CopyFrom(place)
            self._add(session, opened.problem, mcp_servers)
            return schema.NewSessionResponse(session_id=draft.id, config_options=session.options)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[Server] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        with self._sentences(refused=_NOT_FOUND):
            opened = await self._open(OpenRequest(conversation=session_id))
            if opened.conversation.id != session_id:
                raise Refused(f'There is no conversation "{session_id}". Give its whole id.')
            if earlier := self._sessions.pop(session_id, None):
                earlier.close()
            session = await self._session_of(opened.conversation, cwd)
            await session.load()
            self._add(session, opened.problem, mcp_servers)
            return schema.LoadSessionResponse(config_options=session.options)

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> schema.ListSessionsResponse:
        with self._sentences():
            target, link = await self._dialled()
            workspace = ""
            if cwd:
                found = await asyncio.to_thread(locate, target, link, cwd, self._args.workspace)
                workspace = found[1].workspace
            request = ListRequest(limit=1000, page=cursor or "")
            page = await asyncio.to_thread(link.call, lambda api: api.conversations.List(request))
            sessions = [
                schema.SessionInfo(
                    session_id=row.id,
                    cwd=cwd or row.workspace,
                    title=one_line(row.title),
                    updated_at=timestamp(row.updated),
                )
                for row in page.conversations
                if workspace in ("", row.workspace, row.checkout)
            ]
            return schema.ListSessionsResponse(
                sessions=sessions, next_cursor=page.next_page or None
            )

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        with self._sentences(refused=_INVALID):
            session = self._session(session_id)
            if config_id not in ("model", "reasoning") or not isinstance(value, str):
                raise Refused('The options are "model" and "reasoning", and each takes a name.')
            wishes = session.wishes
            request = OpenRequest(model=wishes.model, reasoning=wishes.reasoning)
            setattr(request, config_id, value)
            if wishes.HasField("place"):
                request.MergeFrom(OpenRequest(place=wishes.place, new=True, new_id=session_id))
            else:
                request.conversation = session_id
            opened = await self._open(request)
            if opened.problem and config_id == "model":  # It may only lack the effort in use.
                request.reasoning = "auto"
                opened = await self._open(request)
            if opened.problem:
                raise Refused(opened.problem)
            row = opened.conversation
            wishes.model, wishes.reasoning = row.model, row.reasoning
            return schema.SetSessionConfigOptionResponse(config_options=session.options)

    async def prompt(self, session_id: str, prompt: list[Block], **_: Any) -> schema.PromptResponse:
        with self._sentences():
            return schema.PromptResponse(stop_reason=await self._session(session_id).prompt(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    def _session(self, name: str) -> Session:
        if name not in self._sessions:
            raise acp.RequestError.session_not_found(name)
        return self._sessions[name]

    async def _session_of(self, row: Conversation, cwd: str) -> Session:
        args, (target, link) = self._args, await self._dialled()
        wishes = SendRequest(model=args.model, reasoning=args.reasoning, yolo=args.yolo)
        editor = Editor(self._client, self._abilities, row.id)
        models = await asyncio.to_thread(models_of, link)
        return Session(editor, link, row, folders_of(target, cwd, row), wishes, models)

    def _add(self, session: Session, problem: str, servers: Sequence[Server] | None) -> None:
        request = asyncio.current_task()
        assert self._line and request
        row, link, notes = session.row, self._line[1], [problem] * bool(problem)
        is_here = isinstance(link.road, LocalRoad)
        if row.scratch or not is_here:
            notes.append(f"Working in {row.workspace} on {link.machine}.")
        if servers and is_here:
            session.wishes.environment.mcp_servers = as_mcp_json(servers)
        elif servers:  # Their programs, ports and secrets are this machine's.
            notes.append(
                f"The editor's MCP servers ({', '.join(each.name for each in servers)}) stay on "
                f'this machine. The agent has those of {link.machine}: see "farhand tools".'
            )
        self._sessions[row.id] = session
        # An editor drops what comes before the answer that names the session.
        request.add_done_callback(lambda _: session.spawn(session.begin(notes)))

    async def _open(self, request: OpenRequest) -> OpenReply:
        _, link = await self._dialled()

        def rpc(api: Api) -> OpenReply:
            request.environment.CopyFrom(api.environment)
            return api.conversations.Open(request)

        return await asyncio.to_thread(link.call, rpc)

    async def _dialled(self) -> tuple[Target, Link]:
        """At the first need, so that a failure reaches the editor as that request's error."""
        loop = asyncio.get_running_loop()

        def report(cause: str) -> None:
            say(text := f"{cause} Reconnecting…" if cause else "Reconnected.")
            loop.call_soon_threadsafe(self._notify_all, text)

        async with self._dialling:
            if not self._line:
                target = await asyncio.to_thread(resolve, self._args)
                link = Link(target.road, patience=None, on_trouble=report, dialled=target.dialled)
                self._line = target, link
            return self._line

    def _notify_all(self, text: str) -> None:
        for session in self._sessions.values():
            if session.editor.shows_notices:  # As a message, it would part the model's sentence.
                session.spawn(session.editor.notify(text))

    @contextlib.contextmanager
    def _sentences(self, refused: int = _FAILED) -> Iterator[None]:
        try:
            yield
        except (acp.RequestError, ConnectionError):
            raise
        except Exception as error:
            if isinstance(error, ShutOut):  # That link dials no more, and the user may pair again.
                self.close()
            code = refused if isinstance(error, Refused) else _FAILED
            raise acp.RequestError(code, plain(explain(error))) from None
