"""The targets that people have connected.

They are in the store and in no settings file, so neither a repository nor a model can set one.
"""

import dataclasses
import json
import re

from sqlalchemy import delete, func, insert, select, update

from farhand_proto import notifications_pb2 as pb
from farhand_proto.upkeep_pb2 import Finding
from farhand_proto.words import count
from farhand_server.conversations.environments import Environments
from farhand_server.errors import Invalid, NotFound, Refusal
from farhand_server.notifications.routes import Route, route_of
from farhand_server.store.receipts import Command
from farhand_server.store.schema import targets as table
from farhand_server.store.schema import unsent
from farhand_server.store.store import Change, Store

_MOST = 20
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")
_WAITING = select(unsent.c.target, func.count().label("number")).group_by(unsent.c.target)


@dataclasses.dataclass(frozen=True, eq=False)
class Target:
    row: pb.NotificationTarget
    route: Route
    fingerprint: str


class Targets:
    def __init__(self, store: Store, environments: Environments) -> None:
        self._store = store
        self._environments = environments
        self.by_name = self._read()

    def named(self, typed: str) -> Target:
        if target := self.by_name.get(typed.strip().lower()):
            return target
        raise NotFound(f'There is no target "{typed[:40]}". See "farhand notifications targets".')

    def rows(self) -> list[pb.NotificationTarget]:
        waiting = {row.target: row.number for row in self._store.rows(_WAITING)}
        for name, target in self.by_name.items():
            target.row.waiting = waiting.get(name, 0)
        return [self.by_name[name].row for name in sorted(self.by_name)]

    async def connect(
        self, request: pb.ConnectTargetRequest, command: Command
    ) -> pb.NotificationTarget:
        kind, caller = request.kind.strip().lower(), command.caller
        is_desktop = kind == "desktop"
        variables = await self._environments.of(request.environment, caller) if is_desktop else {}
        route = route_of(kind, request, variables)
        if not _NAME.fullmatch(name := request.name.strip().lower() or kind):
            raise Invalid("A target's name has up to 40 letters, digits, - and _.")
        if name not in self.by_name and len(self.by_name) >= _MOST:
            raise Refusal(f"There are {_MOST} targets, which is the most. Disconnect one first.")
        caller.check()
        row = pb.NotificationTarget(
            name=name,
            kind=kind,
            place=route.place,
            content=request.content if request.HasField("content") else is_desktop,
            only=sorted(set(request.only)),
            device=caller.name,
        )
        self.by_name[name] = Target(row, route, caller.fingerprint)
        values = {"name": name, "fingerprint": caller.fingerprint, "body": row.SerializeToString()}
        values["route"] = json.dumps(dataclasses.asdict(route))
        change = Change(when_failed=[self._read_again])
        change.add(insert(table).prefix_with("OR REPLACE"), values)
        return await command.commit(change, row)

    async def disconnect(self, typed: str, command: Command) -> pb.NotificationTarget:
        row = self.named(typed).row
        self._remove(change := Change(), row.name)
        return await command.commit(change, row)

    def shut_out(self, change: Change, fingerprints: set[str]) -> None:
        """A revoked device must not go on hearing through a target of its own."""
        for name, target in list(self.by_name.items()):
            if target.fingerprint in fingerprints:
                self._remove(change, name)

    def is_current(self, target: Target) -> bool:
        return self.by_name.get(target.row.name) is target

    def save(self, change: Change, target: Target) -> None:
        named = update(table).where(table.c.name == target.row.name)
        change.add(named.values(body=target.row.SerializeToString()))

    def findings(self) -> list[Finding]:
        """For `doctor`, which sends nothing."""
        return [*map(_finding, self.rows())]

    def _remove(self, change: Change, name: str) -> None:
        del self.by_name[name]
        change.add(delete(table).where(table.c.name == name))
        change.add(delete(unsent).where(unsent.c.target == name))
        change.when_failed.append(self._read_again)

    def _read_again(self, _: object) -> None:
        self.by_name = self._read()

    def _read(self) -> dict[str, Target]:
        return {
            row.name: Target(
                pb.NotificationTarget.FromString(row.body),
                Route(**json.loads(row.route)),
                row.fingerprint,
            )
            for row in self._store.rows(select(table))
        }


def _finding(row: pb.NotificationTarget) -> Finding:
    if not row.problem:
        went = "took its last notification" if row.delivered else "has not been tried yet"
        text = f"The target {row.name} ({row.place}) {went}."
        return Finding(area="notify", level=Finding.LEVEL_OK, text=text)
    return Finding(
        area="notify",
        level=Finding.LEVEL_WARNING,
        text=f"The target {row.name} is failing, with {count(row.waiting, 'notification')} "
        f"unsent. {row.problem}",
        fix=f'Mend that or connect it again, then run "farhand notifications test {row.name}".',
    )
