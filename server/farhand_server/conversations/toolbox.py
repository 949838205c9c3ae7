"""Shows the tools and MCP servers that a new conversation would get, and trusts or imports some."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from farhand_proto import tools_pb2 as api
from farhand_proto.events_pb2 import Event, Question, TurnStarted
from farhand_proto.wire import as_text, new_id
from farhand_server.agents.history import History, Turn
from farhand_server.caller import Caller
from farhand_server.conversations.environments import Means
from farhand_server.conversations.journal import Journal
from farhand_server.conversations.opening import Opening
from farhand_server.conversations.outfit import Outfit
from farhand_server.conversations.supplies import Supplies
from farhand_server.errors import Refusal
from farhand_server.providers.model import Sink
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tools.families import FAMILIES
from farhand_server.tools.jobs import Jobs
from farhand_server.tools.mcp import importing
from farhand_server.tools.mcp.files import PROJECT_FILE
from farhand_server.tools.mcp.launch import briefly
from farhand_server.tools.mcp.pool import Slot
from farhand_server.tools.skill import LoadSkill

_MOST_TOOLS = 5000
_LONGEST_ABOUT = 300


@dataclass(frozen=True)
class Toolbox:
    supplies: Supplies
    opening: Opening
    engine_journal: Journal

    async def list(self, request: api.ToolsRequest, caller: Caller) -> api.ToolsReply:
        pool = self.supplies.servers
        outfit, means, workspace = await self._draft(request, caller)
        situation = outfit.reach.situation(_turn(), means)
        lineup = pool.lineup(situation)
        if request.start:
            await asyncio.gather(*(server.learn(again=True) for server in lineup.servers))
        reply = api.ToolsReply(
            workspace=str(workspace),
            own_file=as_text(str(pool.own_file)),
            servers=map(_row, lineup.slots),
            mistakes=map(as_text, lineup.mistakes),
            other_files=(as_text(str(path)) for path in importing.usual_files()),
        )
        if trust := lineup.untrusted:
            reply.trust_rule = trust.rule
            reply.trust_question = as_text(trust.question(sandboxed=situation.sandbox is not None))
        owners = {f.name: s.entry.name for s in lineup.slots for f in pool.offer(s).families}
        families = [*outfit.reach.bounds(_turn(), means).belt.families]
        # Skills come with a message, of which a draft has none.
        project = self.opening.project(request.place, request.environment, caller)
        survey = await self.supplies.surveyor.survey(project.root, project.folder, means.with_keys)
        if families and any(skill.listed for skill in survey.version.skills):
            families[1:1] = (family for family in FAMILIES if LoadSkill in family.tools)
        for family in families:
            for tool in family.tools[: _MOST_TOOLS - len(reply.tools)]:
                reply.tools.add(
                    name=tool.name,
                    about=" ".join(tool.described().description.split())[:_LONGEST_ABOUT],
                    family=family.name,
                    on_demand=bool(family.about),
                    server=owners.get(family.name, ""),
                )
        return reply

    async def trust(self, request: api.TrustRequest, command: Command) -> api.TrustReply:
        outfit, means, workspace = await self._draft(request, command.caller)
        situation = outfit.reach.situation(_turn(), means)
        if request.rule not in situation.rules():
            trust = self.supplies.servers.lineup(situation).untrusted
            if not trust or trust.rule != request.rule:
                raise Refusal(f"{workspace / PROJECT_FILE} has changed since. Review it again.")
        command.caller.check()
        self.engine_journal.append(change := Change(), Event(changed="settings"))
        self.supplies.rules.add(change, workspace, [request.rule], command.caller.fingerprint)
        return await command.commit(change, api.TrustReply())

    async def copy(self, request: api.ImportRequest, command: Command) -> api.ImportReply:
        source, own = Path.home() / os.path.expanduser(request.path), self.supplies.servers.own_file
        added, left = await asyncio.to_thread(importing.copy, source, own)
        reply = api.ImportReply(own_file=as_text(str(own)), added=added, left_out=left)
        return await command.commit(Change(), reply)

    async def _draft(
        self, request: api.ToolsRequest | api.TrustRequest, caller: Caller
    ) -> tuple[Outfit, Means, Path]:
        project = self.opening.project(request.place, request.environment, caller)
        row = self.opening.draft(new_id(12), project)
        if row.scratch:  # Its own folder is made only for a real conversation.
            row.workspace = str(self.supplies.home.make(Path(row.workspace).with_name("listing")))
        means = await self.opening.environments.for_commands(request.environment, caller)
        await self.supplies.sandbox.found()
        return (
            Outfit(self.supplies, row, _Unwritten(), Jobs(lambda _: None)),
            means,
            Path(row.workspace),
        )


class _Unwritten:
    """The recorder of a conversation that takes no turn."""

    def __init__(self) -> None:
        self.history = History()

    def record(self, event: Event) -> None:
        """There is no journal."""

    async def durable(self) -> None:
        """Nothing waits to be written."""

    def stream(self) -> Sink:
        return lambda *_: None

    def ask(self, question: Question) -> None:
        """Nobody is there."""


def _turn() -> Turn:
    return Turn(TurnStarted(), 0, 0)


def _row(slot: Slot) -> api.McpServer:
    entry, server = slot.entry, slot.server
    row = api.McpServer(
        name=entry.name,
        source=as_text(str(slot.source)),
        transport=entry.transport,
        target=briefly(entry),
        fault=as_text(server.fault if server else slot.mistake),
        tools=len(server.tools or ()) if server else 0,
        sandboxed=bool(server and server.launch.cell),
    )
    if entry.disabled:
        row.state = row.STATE_DISABLED
    elif row.fault:
        row.state = row.STATE_FAILED
    elif not server:
        row.state = row.STATE_UNTRUSTED
    elif server.is_starting:
        row.state = row.STATE_STARTING
    else:
        row.state = row.STATE_RUNNING if server.is_running else row.STATE_IDLE
    return row
