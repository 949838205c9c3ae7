"""The Settings, Permissions and Spend services."""

from dataclasses import dataclass

from farhand_proto import settings_pb2 as pb
from farhand_server.caller import Caller
from farhand_server.conversations.configuring import Configuring
from farhand_server.settings.files import SettingsFiles
from farhand_server.store.ledger import Ledger
from farhand_server.store.receipts import Command

_USUAL_DAYS = 30


@dataclass(frozen=True)
class SettingsServicer:
    configuring: Configuring

    service = pb.DESCRIPTOR.services_by_name["Settings"]

    async def Get(self, request: pb.SettingsRequest, caller: Caller) -> pb.SettingsReply:
        return self.configuring.settings(request.place, caller)

    async def Set(self, request: pb.SetRequest, command: Command) -> pb.Setting:
        return await self.configuring.set(request, command)


@dataclass(frozen=True)
class PermissionsServicer:
    configuring: Configuring

    service = pb.DESCRIPTOR.services_by_name["Permissions"]

    async def List(self, request: pb.RulesRequest, caller: Caller) -> pb.RulesReply:
        return await self.configuring.rules(request.place, caller)

    async def Drop(self, request: pb.DropRuleRequest, command: Command) -> pb.RulesReply:
        return await self.configuring.drop(request, command)


@dataclass(frozen=True)
class SpendServicer:
    ledger: Ledger
    settings: SettingsFiles

    service = pb.DESCRIPTOR.services_by_name["Spend"]

    async def Report(self, request: pb.SpendRequest, caller: Caller) -> pb.SpendReply:
        limits = self.settings.load().settings.limits
        return pb.SpendReply(
            rows=await self.ledger.sums(request.days or _USUAL_DAYS),
            today=self.ledger.today().name,
            daily_usd=limits.daily_usd,
            daily_tokens=limits.daily_tokens,
        )
