"""The Upkeep service."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass

from farhand_proto import upkeep_pb2 as pb
from farhand_proto.manual.pages import installed
from farhand_server.caller import Caller
from farhand_server.life.backups import Backups
from farhand_server.life.checks import Checks
from farhand_server.life.log import LogFile
from farhand_server.life.log_reading import read_log


@dataclass(frozen=True)
class UpkeepServicer:
    checks: Checks
    log_file: LogFile
    keys: Callable[[], Iterable[str]]
    backups: Backups

    service = pb.DESCRIPTOR.services_by_name["Upkeep"]

    async def Check(self, request: pb.CheckRequest, caller: Caller) -> pb.CheckReply:
        return await self.checks.run(request, caller)

    def Logs(self, request: pb.LogsRequest, caller: Caller) -> AsyncIterator[pb.LogsReply]:
        return read_log(self.log_file, request, self.keys)

    async def Manual(self, request: pb.ManualRequest, caller: Caller) -> pb.ManualReply:
        return pb.ManualReply(pages=dict(await asyncio.to_thread(installed)))

    def Backup(self, request: pb.BackupRequest, caller: Caller) -> AsyncIterator[pb.BackupReply]:
        return self.backups.make(caller)
