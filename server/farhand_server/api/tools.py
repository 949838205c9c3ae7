"""The Tools service."""

from dataclasses import dataclass

from farhand_proto import tools_pb2 as pb
from farhand_server.caller import Caller
from farhand_server.conversations.toolbox import Toolbox
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class ToolsServicer:
    toolbox: Toolbox

    service = pb.DESCRIPTOR.services_by_name["Tools"]

    async def List(self, request: pb.ToolsRequest, caller: Caller) -> pb.ToolsReply:
        return await self.toolbox.list(request, caller)

    async def Trust(self, request: pb.TrustRequest, command: Command) -> pb.TrustReply:
        return await self.toolbox.trust(request, command)

    async def Import(self, request: pb.ImportRequest, command: Command) -> pb.ImportReply:
        return await self.toolbox.copy(request, command)
