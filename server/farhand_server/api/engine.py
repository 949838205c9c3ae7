"""The Engine service."""

import contextlib
import os
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from farhand_proto import engine_pb2 as pb
from farhand_proto.events_pb2 import Update
from farhand_proto.home import Home
from farhand_proto.version import VERSION
from farhand_server.caller import Caller
from farhand_server.conversations.fanout import watch
from farhand_server.conversations.journal import Journal
from farhand_server.conversations.questions import Questions
from farhand_server.conversations.roster import Roster
from farhand_server.devices.activity import as_seen_by
from farhand_server.life.lifetime import Lifetime
from farhand_server.life.upgrades import Upgrades
from farhand_server.life.user_service import UserService


@dataclass(frozen=True)
class EngineServicer:
    home: Home
    lifetime: Lifetime
    roster: Roster
    questions: Questions
    journal: Journal
    upgrades: Upgrades
    user_service: UserService
    abilities: Callable[[], list[str]]

    service = pb.DESCRIPTOR.services_by_name["Engine"]

    async def Status(self, request: pb.StatusRequest, caller: Caller) -> pb.StatusReply:
        return pb.StatusReply(
            version=VERSION,
            abilities=self.abilities(),
            pid=os.getpid(),
            socket=str(self.home.socket),
            hostname=os.uname().nodename,
            started=self.lifetime.started,
            running=self.roster.running,
            questions=self.questions.count_open(),
            role=caller.role,
            upgrade=self.upgrades.waiting,
        )

    async def Ping(self, request: pb.PingRequest, caller: Caller) -> pb.PingReply:
        return pb.PingReply()

    async def Watch(self, request: pb.WatchEngineRequest, caller: Caller) -> AsyncIterator[Update]:
        updates = watch(self.journal, request.position, caller.name, with_past=False)
        async with contextlib.aclosing(updates):
            async for update in updates:
                yield as_seen_by(caller, update)

    async def Stop(self, request: pb.StopRequest, caller: Caller) -> pb.StopReply:
        if request.started == self.lifetime.started:
            if request.restart:
                self.lifetime.restart(self.upgrades.python)
            else:
                self.lifetime.stop_for_good()
        return pb.StopReply()

    async def Install(self, request: pb.InstallRequest, caller: Caller) -> pb.InstallReply:
        service = self.user_service
        todo = await (service.remove() if request.remove else service.install())
        return pb.InstallReply(path=str(service.path), todo=todo)
