"""The Accounts service."""

from dataclasses import dataclass

from farhand_proto import accounts_pb2 as pb
from farhand_server.accounts.book import Accounts
from farhand_server.caller import Caller
from farhand_server.conversations.environments import Environments
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class AccountsServicer:
    accounts: Accounts
    environments: Environments

    service = pb.DESCRIPTOR.services_by_name["Accounts"]

    async def List(self, request: pb.ListAccountsRequest, caller: Caller) -> pb.ListAccountsReply:
        return pb.ListAccountsReply(accounts=self.accounts.rows())

    async def SignIn(self, request: pb.SignInRequest, caller: Caller) -> pb.SignInReply:
        return pb.SignInReply(url=(await self.accounts.connecting()).sign_in(request, caller))

    async def Connect(self, request: pb.ConnectAccountRequest, command: Command) -> pb.Account:
        searched = await self.environments.searched(request.environment, command.caller)
        return await self.accounts.connect(request, searched, command)

    async def Disconnect(
        self, request: pb.DisconnectAccountRequest, command: Command
    ) -> pb.DisconnectAccountReply:
        searched = await self.environments.searched(request.environment, command.caller)
        return await self.accounts.disconnect(request, searched, command)
