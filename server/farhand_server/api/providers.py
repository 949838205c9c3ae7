"""The Providers service."""

from dataclasses import dataclass

from farhand_proto import providers_pb2 as pb
from farhand_server.caller import Caller
from farhand_server.conversations.environments import Environments
from farhand_server.providers.catalog import Catalog
from farhand_server.providers.offers import Offer
from farhand_server.providers.presets import PRESETS
from farhand_server.providers.search_services import SERVICES
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class ProvidersServicer:
    catalog: Catalog
    environments: Environments

    service = pb.DESCRIPTOR.services_by_name["Providers"]

    async def Connect(self, request: pb.ConnectRequest, command: Command) -> pb.ConnectReply:
        searched = await self.environments.searched(request.environment, command.caller)
        return await self.catalog.connect(request, searched, command)

    async def Disconnect(
        self, request: pb.DisconnectRequest, command: Command
    ) -> pb.DisconnectReply:
        return await self.catalog.disconnect(request.name, command)

    async def Discover(self, request: pb.DiscoverRequest, caller: Caller) -> pb.DiscoverReply:
        reply = pb.DiscoverReply()
        for preset in PRESETS.values():
            reply.presets.add(
                name=preset.name,
                title=preset.title,
                base_url=preset.base_url,
                model=preset.model,
                needs_key=not preset.local,
                browser_sign_in=preset.browser_sign_in,
            )
        for service in SERVICES.values():
            reply.search_services.add(
                name=service.name,
                title=service.title,
                base_url=service.base_url,
                needs_key=bool(service.key_variables),
            )
        if not request.presets_only:
            searched = await self.environments.searched(request.environment, caller)
            for found in await self.catalog.running(searched):
                reply.running.add(
                    name=found.preset.name,
                    base_url=found.base_url,
                    models=found.models,
                    command=found.command,
                )
        return reply

    async def ListModels(self, request: pb.ListModelsRequest, caller: Caller) -> pb.ListModelsReply:
        searched = await self.environments.searched(request.environment, caller)
        listings = await self.catalog.listings(searched, refresh=request.refresh)
        reply = pb.ListModelsReply(in_force=self.catalog.in_force(searched))
        for provider, listing in listings.items():
            models = (_listed(name, offer) for name, offer in listing.offers.items())
            reply.lists.add(provider=provider, models=models, problem=listing.problem)
        return reply


def _listed(name: str, offer: Offer) -> pb.ListedModel:
    return pb.ListedModel(
        name=name,
        window=offer.window,
        input_usd=offer.price[0].input if offer.price else None,
        output_usd=offer.price[0].output if offer.price else None,
        efforts=offer.efforts,
        efforts_known=offer.efforts is not None,
    )
