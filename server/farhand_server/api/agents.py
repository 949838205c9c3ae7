"""The Agents service."""

from dataclasses import dataclass

from farhand_proto import agents_pb2 as pb
from farhand_server.caller import Caller
from farhand_server.conversations.natives import NativeControls
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class AgentsServicer:
    controls: NativeControls

    service = pb.DESCRIPTOR.services_by_name["Agents"]

    async def Show(self, request: pb.ShowAgentsRequest, caller: Caller) -> pb.ShowAgentsReply:
        return pb.ShowAgentsReply(agents=await self.controls.states(request.environment, caller))

    async def Continue(self, request: pb.ContinueRequest, command: Command) -> pb.ContinueReply:
        return await self.controls.go_on(command)

    async def Attach(self, request: pb.AttachRequest, caller: Caller) -> pb.AttachReply:
        return await self.controls.attach(request, caller)
