"""The Projects service."""

from dataclasses import dataclass

from farhand_proto import projects_pb2 as pb
from farhand_proto.events_pb2 import Conversation
from farhand_server.caller import Caller
from farhand_server.conversations.projects import Projects
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class ProjectsServicer:
    projects: Projects

    service = pb.DESCRIPTOR.services_by_name["Projects"]

    async def Show(self, request: pb.ShowProjectRequest, caller: Caller) -> pb.Version:
        return await self.projects.show(request, caller)

    async def Versions(self, request: pb.VersionsRequest, caller: Caller) -> pb.VersionsReply:
        return await self.projects.versions(request, caller)

    async def Commands(self, request: pb.CommandsRequest, caller: Caller) -> pb.CommandsReply:
        return await self.projects.commands(request, caller)

    async def Repositories(
        self, request: pb.RepositoriesRequest, caller: Caller
    ) -> pb.RepositoriesReply:
        return await self.projects.repositories(request, caller)

    async def Anchor(self, request: pb.AnchorRequest, command: Command) -> Conversation:
        return await self.projects.anchor(request, command)
