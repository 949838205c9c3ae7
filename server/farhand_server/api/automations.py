"""The Automations service."""

from dataclasses import dataclass

from farhand_proto import automations_pb2 as pb
from farhand_proto.automations_pb2 import Automation, AutomationCommand
from farhand_proto.work_pb2 import Task
from farhand_server.automations.making import Making
from farhand_server.automations.showing import Showing
from farhand_server.automations.switching import Switching
from farhand_server.caller import Caller
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class AutomationsServicer:
    making: Making
    switching: Switching
    showing: Showing

    service = pb.DESCRIPTOR.services_by_name["Automations"]

    async def Add(self, request: pb.AddAutomationRequest, command: Command) -> Automation:
        return await self.making.add(request, command)

    async def List(
        self, request: pb.ListAutomationsRequest, caller: Caller
    ) -> pb.ListAutomationsReply:
        return await self.showing.page(request, caller)

    async def Show(self, request: pb.ShowAutomationRequest, caller: Caller) -> pb.AutomationDetail:
        return await self.showing.detail(request)

    async def Edit(self, request: pb.EditAutomationRequest, command: Command) -> Automation:
        return await self.showing.counted(await self.making.edit(request, command))

    async def Review(self, request: AutomationCommand, command: Command) -> Automation:
        return await self.showing.counted(await self.switching.review(request, command))

    async def Test(self, request: AutomationCommand, command: Command) -> Task:
        return await self.switching.test(request, command)

    async def Enable(self, request: AutomationCommand, command: Command) -> Automation:
        return await self.showing.counted(await self.switching.enable(request, command))

    async def Pause(self, request: AutomationCommand, command: Command) -> Automation:
        return await self.showing.counted(await self.switching.pause(request, command))

    async def Remove(self, request: AutomationCommand, command: Command) -> Automation:
        return await self.showing.counted(await self.switching.remove(request, command))

    async def Secret(self, request: pb.ShowAutomationRequest, caller: Caller) -> pb.WebhookSecret:
        return await self.showing.secret(request, caller)

    async def Send(self, request: AutomationCommand, command: Command) -> Automation:
        return await self.showing.counted(await self.switching.send(request, command))
