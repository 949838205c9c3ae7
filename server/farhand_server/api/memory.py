"""The Memory and Orders services."""

from dataclasses import dataclass

from farhand_proto import memory_pb2 as pb
from farhand_proto.events_pb2 import Note
from farhand_server.caller import Caller
from farhand_server.conversations.remembering import Remembering
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class MemoryServicer:
    remembering: Remembering

    service = pb.DESCRIPTOR.services_by_name["Memory"]

    async def List(self, request: pb.NotesRequest, caller: Caller) -> pb.NotesReply:
        return await self.remembering.page(request, caller)

    async def Add(self, request: pb.AddNoteRequest, command: Command) -> pb.AddNoteReply:
        return await self.remembering.add(request, command)

    async def Edit(self, request: pb.EditNoteRequest, command: Command) -> Note:
        return await self.remembering.edit(request, command)

    async def Forget(self, request: pb.ForgetRequest, command: Command) -> pb.NotesReply:
        return await self.remembering.forget(request, command)


@dataclass(frozen=True)
class OrdersServicer:
    remembering: Remembering

    service = pb.DESCRIPTOR.services_by_name["Orders"]

    async def List(self, request: pb.OrdersRequest, caller: Caller) -> pb.OrdersReply:
        return self.remembering.standing(request, caller)

    async def Add(self, request: pb.AddOrderRequest, command: Command) -> pb.AddOrderReply:
        return await self.remembering.order(request, command)

    async def Remove(self, request: pb.RemoveOrderRequest, command: Command) -> pb.Order:
        return await self.remembering.remove(request, command)
