"""What a client may ask about claude and codex: their state, a pause's end, their own screen."""

import os
from dataclasses import dataclass

from farhand_proto import agents_pb2 as pb
from farhand_proto.environment_pb2 import Environment
from farhand_server.agents.native.news import last_reply
from farhand_server.agents.native.programs import Natives
from farhand_server.caller import Caller
from farhand_server.conversations.environments import Environments
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.rows import Rows
from farhand_server.errors import Invalid, Refusal
from farhand_server.providers.model import NATIVE
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change


@dataclass(frozen=True)
class NativeControls:
    natives: Natives
    environments: Environments
    rows: Rows
    roster: Roster

    async def states(self, given: Environment, caller: Caller) -> list[pb.AgentState]:
        return await self.natives.states(await self.environments.searched(given, caller))

    async def go_on(self, command: Command) -> pb.ContinueReply:
        waived = [name for name in NATIVE if self.natives.windows.waive(name)]
        return await command.commit(Change(), pb.ContinueReply(agents=waived))

    async def attach(self, request: pb.AttachRequest, caller: Caller) -> pb.AttachReply:
        if request.aside not in ("", *NATIVE):
            raise Invalid("The threads are @claude and @codex.")
        searched = await self.environments.searched(request.environment, caller)
        turns = await self.roster.get(self.rows.by_prefix(request.conversation).id)
        row, history = turns.row, turns.history
        if history.turn:
            raise Refusal("A turn is under way there. Let it end, or pause or interrupt it, first.")
        name = request.aside or row.model.partition("/")[0]
        entries = history.asides.get(name, []) if request.aside else history.entries
        if name not in NATIVE:
            raise Refusal(f"{row.model} runs in Farhand's own loop, which has no other screen.")
        if (last := last_reply(entries, name, after=0)) is None:
            raise Refusal(f"{name} has no thread in that conversation yet.")
        if (native := self.natives.find(name, searched)) is None:
            raise Refusal(self.natives.missing(name))
        if not os.path.isdir(row.workspace):
            raise Refusal(
                f"Its workspace, {row.workspace}, is gone, as a task's is once it has ended. "
                f'"farhand conversations show {row.id}" has all that it did.'
            )
        read_only = history.last_turn.duty.read_only and not request.aside
        words = self.natives.attaching(
            native, entries[last].reply.native.thread, read_only=read_only
        )
        return pb.AttachReply(words=words, directory=row.workspace)
