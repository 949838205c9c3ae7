"""The Notifications service."""

from dataclasses import dataclass

from farhand_proto import notifications_pb2 as pb
from farhand_server.caller import Caller
from farhand_server.notifications.courier import Courier
from farhand_server.notifications.kept import Kept
from farhand_server.notifications.targets import Targets
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class NotificationsServicer:
    kept: Kept
    targets: Targets
    courier: Courier

    service = pb.DESCRIPTOR.services_by_name["Notifications"]

    async def List(self, request: pb.NotificationsRequest, caller: Caller) -> pb.NotificationsReply:
        return self.kept.page(request, caller)

    async def Mark(
        self, request: pb.MarkNotificationsRequest, command: Command
    ) -> pb.MarkNotificationsReply:
        return await self.kept.mark(request, command)

    async def Targets(self, request: pb.TargetsRequest, caller: Caller) -> pb.TargetsReply:
        return pb.TargetsReply(targets=self.targets.rows())

    async def Connect(
        self, request: pb.ConnectTargetRequest, command: Command
    ) -> pb.NotificationTarget:
        row = await self.targets.connect(request, command)
        self.courier.wake()  # One that is connected anew gets what waited for it.
        return row

    async def Disconnect(
        self, request: pb.DisconnectTargetRequest, command: Command
    ) -> pb.NotificationTarget:
        return await self.targets.disconnect(request.name, command)

    async def Test(self, request: pb.TestTargetsRequest, caller: Caller) -> pb.TargetsReply:
        return await self.courier.test(request.name)
