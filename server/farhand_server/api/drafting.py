"""The Drafting service."""

from dataclasses import dataclass

from farhand_proto import drafting_pb2 as pb
from farhand_server.caller import Caller
from farhand_server.conversations.environments import Environments
from farhand_server.conversations.improving import Improving
from farhand_server.conversations.rewinding import Rewinding
from farhand_server.errors import NotFound
from farhand_server.store.receipts import Command
from farhand_server.tools.mentions import Mentions
from farhand_server.workspaces.places import directory


@dataclass(frozen=True)
class DraftingServicer:
    mentions: Mentions
    environments: Environments
    rewinding: Rewinding
    improving: Improving

    service = pb.DESCRIPTOR.services_by_name["Drafting"]

    async def Paths(self, request: pb.PathsRequest, caller: Caller) -> pb.PathsReply:
        try:
            workspace = directory(request.workspace)
        except NotFound:  # A scratch folder is made only with its first message.
            return pb.PathsReply()
        variables = await self.environments.for_the_engine()
        return pb.PathsReply(paths=await self.mentions.find(workspace, request.typed, variables))

    async def Diff(self, request: pb.DiffRequest, caller: Caller) -> pb.DiffReply:
        return await self.rewinding.diff(request)

    async def Improve(self, request: pb.ImproveRequest, command: Command) -> pb.ImproveReply:
        return await self.improving.improve(request, command)
