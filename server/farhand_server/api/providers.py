"""The Providers service."""

from dataclasses import dataclass

from farhand_proto import providers_pb2 as pb
from farhand_server.providers.catalog import Catalog
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class ProvidersServicer:
    catalog: Catalog

    service = pb.DESCRIPTOR.services_by_name["Providers"]

    async def Connect(self, request: pb.ConnectRequest, command: Command) -> pb.ConnectReply:
        return await self.catalog.connect(request, command)

    async def Disconnect(
        self, request: pb.DisconnectRequest, command: Command
    ) -> pb.DisconnectReply:
        return await self.catalog.disconnect(request.name, command)
