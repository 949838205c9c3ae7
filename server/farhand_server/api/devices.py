"""The Devices service."""

from dataclasses import dataclass

from farhand_proto import devices_pb2 as pb
from farhand_server.caller import Caller
from farhand_server.conversations.environments import Environments
from farhand_server.devices.activity import Activity
from farhand_server.devices.changes import DeviceChanges
from farhand_server.devices.serving import Serving
from farhand_server.life.user_service import UserService
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class DevicesServicer:
    serving: Serving
    changes: DeviceChanges
    activity: Activity
    environments: Environments
    user_service: UserService

    service = pb.DESCRIPTOR.services_by_name["Devices"]

    async def Serve(self, request: pb.ServeRequest, command: Command) -> pb.ServeReply:
        variables = await self.environments.of(request.environment, command.caller)
        reply = await self.serving.serve(request, variables, command)
        reply.supervised = self.user_service.path.exists()
        return reply

    async def StopServing(
        self, request: pb.StopServingRequest, command: Command
    ) -> pb.StopServingReply:
        return await self.serving.stop(command)

    async def List(self, request: pb.DevicesRequest, caller: Caller) -> pb.DevicesReply:
        await self.serving.resumed.wait()
        reply = pb.DevicesReply(devices=self.changes.rows())
        if uplink := self.serving.uplink:
            reply.name, reply.relay, reply.problem = (
                self.serving.name,
                uplink.route.relay,
                uplink.problem,
            )
        return reply

    async def Change(self, request: pb.ChangeDeviceRequest, command: Command) -> pb.Device:
        return await self.changes.change(request, command)

    async def Revoke(self, request: pb.RevokeRequest, command: Command) -> pb.RevokeReply:
        return await self.changes.revoke(request, command)

    async def Log(self, request: pb.DeviceLogRequest, caller: Caller) -> pb.DeviceLogReply:
        return pb.DeviceLogReply(events=await self.activity.page(request.before, request.limit))
