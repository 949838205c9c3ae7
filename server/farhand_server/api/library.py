"""The Library service."""

from dataclasses import dataclass

from farhand_proto import library_pb2 as pb
from farhand_proto.events_pb2 import Conversation
from farhand_server.caller import Caller
from farhand_server.conversations.kept import KeptRequests
from farhand_server.conversations.library import Library
from farhand_server.conversations.rows import Rows
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class LibraryServicer:
    library: Library
    rows: Rows
    kept: KeptRequests

    service = pb.DESCRIPTOR.services_by_name["Library"]

    async def Overview(self, request: pb.OverviewRequest, caller: Caller) -> pb.OverviewReply:
        return await self.library.overview()

    async def Search(self, request: pb.SearchRequest, caller: Caller) -> pb.SearchReply:
        return await self.library.search(request)

    async def Change(self, request: pb.ChangeConversationRequest, command: Command) -> Conversation:
        return await self.library.change(request, command)

    async def Delete(self, request: pb.DeleteRequest, command: Command) -> Conversation:
        return await self.library.delete(request, command)

    async def Request(self, request: pb.KeptRequest, caller: Caller) -> pb.KeptReply:
        return self.kept.read(
            self.rows.need(request.conversation).id, request.number, request.offset
        )
