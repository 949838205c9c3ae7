"""The accounts that are connected, and which turns get them.

They are in the store and in no settings file, so neither a repository nor a model can add one.
"""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from sqlalchemy import delete, insert, select

from farhand_proto import accounts_pb2 as pb
from farhand_proto.events_pb2 import Conversation, TurnStarted
from farhand_proto.upkeep_pb2 import Finding
from farhand_server.accounts.account import GOOGLE, Account, label
from farhand_server.errors import NotFound, Refusal
from farhand_server.late import import_apart
from farhand_server.store.receipts import Command
from farhand_server.store.schema import accounts as table
from farhand_server.store.store import Change, Store
from farhand_server.tools.families import Family

if TYPE_CHECKING:
    from farhand_server.accounts.connecting import Connecting

_MOST = 20


class Accounts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._connecting: Connecting | None = None
        self._read()

    async def start(self) -> None:
        if self.by_name:
            await _load_tools()

    async def connecting(self) -> "Connecting":
        await import_apart("farhand_server.accounts.connecting")
        from farhand_server.accounts.connecting import Connecting

        self._connecting = self._connecting or Connecting()
        return self._connecting

    def rows(self) -> list[pb.Account]:
        return [self.by_name[name].row for name in sorted(self.by_name)]

    def keys(self) -> set[str]:
        return {key for account in self.by_name.values() for key in account.keys}

    def tool_names(self) -> list[str]:
        return [tool for row in self.rows() for tool in row.tools]

    def families(self, row: Conversation, started: TurnStarted) -> Sequence[Family]:
        """Work that runs apart may be steered by strangers, so it gets only those named for it."""
        given = list(self.by_name.values())
        if row.task or started.HasField("duty"):
            named = {name.strip().lower() for name in started.duty.servers}
            given = [account for account in given if label(account.row.name) in named]
        if not given:
            return ()
        from farhand_server.accounts.offering import families_of

        return families_of(given)

    async def connect(
        self,
        request: pb.ConnectAccountRequest,
        environments: Sequence[Mapping[str, str]],
        command: Command,
    ) -> pb.Account:
        caller = command.caller
        await _load_tools()
        account = await (await self.connecting()).account(request, environments, caller)
        if account.row.name not in self.by_name and len(self.by_name) >= _MOST:
            raise Refusal(f"There are {_MOST} accounts, which is the most. Disconnect one first.")
        caller.check()
        account.row.device, account.fingerprint = caller.name, caller.fingerprint
        self._hold(account)
        return await command.commit(self._saving(account), account.row)

    async def disconnect(
        self,
        request: pb.DisconnectAccountRequest,
        environments: Sequence[Mapping[str, str]],
        command: Command,
    ) -> pb.DisconnectAccountReply:
        """Only Google's grant is ours to end. Any other key was made by hand, maybe for more."""
        name, reply = request.name.strip().lower(), pb.DisconnectAccountReply()
        if not (account := self.by_name.get(name)):
            raise NotFound(f'There is no account "{name[:40]}". See "farhand connect --list".')
        if name == GOOGLE and not request.keep_grant:
            reply.problem = await (await self.connecting()).revoke(account, environments)
            reply.revoked = not reply.problem
        change = Change()
        if name in self.by_name:
            self._remove(change, name)
        return await command.commit(change, reply)

    def shut_out(self, change: Change, fingerprints: set[str]) -> None:
        """A revoked device must not go on hearing the agent through an account of its own."""
        for name, account in list(self.by_name.items()):
            if account.fingerprint in fingerprints:
                self._remove(change, name)

    def findings(self) -> list[Finding]:
        """For `doctor`, which asks no service."""
        return [*map(_finding, self.by_name.values())]

    def _hold(self, account: Account) -> None:
        async def lapse(problem: str) -> None:
            account.row.problem = problem
            if self.by_name.get(account.row.name) is account:
                await self._store.commit(self._saving(account))

        account.lapse = lapse
        self.by_name[account.row.name] = account

    def _saving(self, account: Account) -> Change:
        values = {
            "name": account.row.name,
            "fingerprint": account.fingerprint,
            "body": account.row.SerializeToString(),
            "access": json.dumps({"secrets": account.secrets, "terms": account.terms}),
        }
        change = Change(when_failed=[self._read])
        change.add(insert(table).prefix_with("OR REPLACE"), values)
        return change

    def _remove(self, change: Change, name: str) -> None:
        del self.by_name[name]
        change.add(delete(table).where(table.c.name == name))
        change.when_failed.append(self._read)

    def _read(self, _: object = None) -> None:
        self.by_name: dict[str, Account] = {}
        for kept in self._store.rows(select(table)):
            row = pb.Account.FromString(kept.body)
            self._hold(Account(row, fingerprint=kept.fingerprint, **json.loads(kept.access)))


async def _load_tools() -> None:
    await import_apart("farhand_server.accounts.offering")


def _finding(account: Account) -> Finding:
    row = account.row
    about = f"The account {row.name} ({row.who})"
    if not row.problem:
        return Finding(area="accounts", level=Finding.LEVEL_OK, text=f"{about} is connected.")
    text = f"{about} has stopped working. {row.problem}"
    return Finding(area="accounts", level=Finding.LEVEL_WARNING, text=text, fix=account.again)
