"""The Conversations service."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from farhand_proto import conversations_pb2 as pb
from farhand_proto.events_pb2 import Update
from farhand_server.caller import Caller
from farhand_server.conversations.fanout import PAGE_EVENTS, watch
from farhand_server.conversations.journal import Journals
from farhand_server.conversations.messages import Messages
from farhand_server.conversations.opening import Opening
from farhand_server.conversations.rewinding import Rewinding
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.rows import Rows
from farhand_server.store.receipts import Command

_MOST_EVENTS = 2000


@dataclass(frozen=True)
class ConversationsServicer:
    rows: Rows
    journals: Journals
    roster: Roster
    opening: Opening
    messages: Messages
    rewinding: Rewinding

    service = pb.DESCRIPTOR.services_by_name["Conversations"]

    async def Open(self, request: pb.OpenRequest, caller: Caller) -> pb.OpenReply:
        return await self.opening.open(request, caller)

    async def List(self, request: pb.ListRequest, caller: Caller) -> pb.ListReply:
        return await self.rows.page(request)

    async def Watch(self, request: pb.WatchRequest, caller: Caller) -> AsyncIterator[Update]:
        row = self.rows.need(request.conversation)
        await self.roster.settle(row)
        updates = watch(self.journals.of(row.id), request.position, caller.name, with_past=True)
        async with contextlib.aclosing(updates):
            async for update in updates:
                yield update

    async def History(self, request: pb.HistoryRequest, caller: Caller) -> pb.HistoryReply:
        journal = self.journals.of(self.rows.need(request.conversation).id)
        most = min(request.limit or PAGE_EVENTS, _MOST_EVENTS)
        events, has_older = await journal.log.before(request.before, most)
        return pb.HistoryReply(events=events, has_older=has_older)

    async def Send(self, request: pb.SendRequest, command: Command) -> pb.SendReply:
        return await self.messages.send(request, command)

    async def Interrupt(self, request: pb.InterruptRequest, command: Command) -> pb.InterruptReply:
        return await self.messages.interrupt(request, command)

    async def Describe(self, request: pb.DescribeRequest, caller: Caller) -> pb.DescribeReply:
        return await self.rewinding.describe(request.conversation)

    async def Unqueue(self, request: pb.UnqueueRequest, command: Command) -> pb.UnqueueReply:
        return await self.messages.unqueue(request, command)

    async def Rewind(self, request: pb.RewindRequest, command: Command) -> pb.RewindReply:
        return await self.rewinding.rewind(request, command)

    async def Background(
        self, request: pb.BackgroundRequest, command: Command
    ) -> pb.BackgroundReply:
        return await self.messages.background(request, command)
