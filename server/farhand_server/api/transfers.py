"""The Files and Ports services."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from farhand_proto import transfers_pb2 as pb
from farhand_server.caller import Caller
from farhand_server.conversations.downloads import read_piece
from farhand_server.conversations.fitting import fit
from farhand_server.conversations.rows import Rows
from farhand_server.errors import Invalid
from farhand_server.workspaces.attachments import Attachments
from farhand_server.workspaces.places import directory
from farhand_server.workspaces.ports import forward


@dataclass(frozen=True)
class FilesServicer:
    attachments: Attachments
    rows: Rows
    closed: tuple[Path, ...]

    service = pb.DESCRIPTOR.services_by_name["Files"]

    async def Put(self, request: pb.PutRequest, caller: Caller) -> pb.PutReply:
        piece = (request.sha256, request.size, request.offset, request.data)
        if (received := await self.attachments.put(*piece)) == request.size:
            await fit(self.attachments, request.sha256)
        return pb.PutReply(received=received)

    async def Get(self, request: pb.GetRequest, caller: Caller) -> pb.GetReply:
        row = self.rows.get(request.conversation)
        if row is None and not request.workspace:
            raise Invalid("Name the conversation whose workspace holds the file.")
        workspace = directory(row.workspace if row else request.workspace)
        piece = (request.path, request.offset, request.length)
        return await asyncio.to_thread(read_piece, workspace, self.closed, *piece)


class PortsServicer:
    service = pb.DESCRIPTOR.services_by_name["Ports"]

    def Forward(
        self, requests: AsyncIterator[pb.ForwardRequest], caller: Caller
    ) -> AsyncIterator[pb.ForwardReply]:
        return forward(requests)
