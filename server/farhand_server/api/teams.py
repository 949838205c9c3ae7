"""The Teams service."""

from dataclasses import dataclass

from farhand_proto import cards_pb2
from farhand_proto import teams_pb2 as pb
from farhand_proto.events_pb2 import Conversation
from farhand_server.caller import Caller
from farhand_server.store.receipts import Command
from farhand_server.teams.cards import Cards
from farhand_server.teams.leads import Leads
from farhand_server.teams.offering import Offering


@dataclass(frozen=True)
class TeamsServicer:
    offering: Offering
    leads: Leads
    cards: Cards

    service = pb.DESCRIPTOR.services_by_name["Teams"]

    async def List(self, request: pb.TeamsRequest, caller: Caller) -> pb.TeamsReply:
        return await self.offering.list(request, caller)

    async def Show(self, request: pb.ShowTeamRequest, caller: Caller) -> pb.Template:
        return await self.offering.show(request, caller)

    async def New(self, request: pb.NewTeamRequest, command: Command) -> pb.Template:
        return await self.offering.new(request, command)

    async def Lead(self, request: pb.LeadRequest, command: Command) -> Conversation:
        return await self.leads.appoint(request, command)

    async def Card(self, request: pb.CardRequest, caller: Caller) -> cards_pb2.Card:
        return self.cards.of(request.conversation)

    async def Adjust(self, request: pb.AdjustCardRequest, command: Command) -> cards_pb2.Card:
        return await self.cards.adjust(request, command)
