"""The Programs service."""

from dataclasses import dataclass

from farhand_proto import programs_pb2 as pb
from farhand_proto.conversations_pb2 import SendReply
from farhand_server.caller import Caller
from farhand_server.conversations.programs import Programs
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class ProgramsServicer:
    programs: Programs

    service = pb.DESCRIPTOR.services_by_name["Programs"]

    async def List(self, request: pb.ProgramsRequest, caller: Caller) -> pb.ProgramsReply:
        return await self.programs.list(request, caller)

    async def Run(self, request: pb.RunRequest, command: Command) -> SendReply:
        return await self.programs.run(request, command)
