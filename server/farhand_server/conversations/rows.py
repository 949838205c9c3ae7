"""Conversations as rows: finding and listing them."""

import re
from pathlib import Path
from typing import Any

from sqlalchemy import Row, bindparam, func, select, tuple_

from farhand_proto.conversations_pb2 import ListReply, ListRequest
from farhand_proto.events_pb2 import STATE_RUNNING, STATE_WAITING, Conversation
from farhand_proto.library_pb2 import Project
from farhand_server.errors import BAD_PAGE, Invalid, NotFound, Refusal
from farhand_server.store.schema import conversations as table
from farhand_server.store.store import Store

_MOST_ROWS = 1000
_NO_SEAT = table.c.task == ""
_NEWEST_FIRST = select(table).where(_NO_SEAT).order_by(table.c.updated.desc(), table.c.id.desc())
_IN_USE = _NEWEST_FIRST.where(~table.c.archived)
_PROJECTS = (
    select(table.c.project, func.count())
    .where(~table.c.archived, table.c.project != "", _NO_SEAT)
    .group_by(table.c.project)
    .order_by(func.max(table.c.updated).desc())
    .limit(50)
)
_BY_ID = select(table).where(table.c.id == bindparam("id"))


class Rows:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, conversation: str) -> Conversation | None:
        row = self._store.row(_BY_ID, {"id": conversation})
        return row and _conversation(row)

    def need(self, conversation: str) -> Conversation:
        if found := self.get(conversation):
            return found
        raise NotFound(
            f'There is no conversation {conversation[:40]}. See "farhand conversations".'
        )

    def by_prefix(self, typed: str) -> Conversation:
        prefix = typed.strip().lower()
        query = select(table).where(table.c.id.between(prefix, prefix + "~")).order_by(table.c.id)
        found = self._store.rows(query.limit(2))
        if len(found) > 1 and found[0].id != prefix:
            raise Invalid(f"More than one conversation begins with {prefix}. Give more of its id.")
        return self.need(found[0].id if found else prefix)

    def newest_in(self, project: str) -> Conversation | None:
        row = self._store.row(_IN_USE.where(table.c.project == project).limit(1))
        return row and _conversation(row)

    def project_of(self, conversation: str) -> str:
        row = self._store.row(_BY_ID, {"id": conversation})
        return row.project if row else ""

    async def projects(self) -> list[Project]:
        found = await self._store.read(lambda connection: connection.execute(_PROJECTS).all())
        return [
            Project(path=path, conversations=count, newest=self.newest_in(path))
            for path, count in found
        ]

    def in_a_turn(self) -> list[Conversation]:
        query = select(table).where(table.c.state.in_([STATE_RUNNING, STATE_WAITING]))
        return [*map(_conversation, self._store.rows(query))]

    async def page(self, request: ListRequest) -> ListReply:
        limit = min(request.limit or _MOST_ROWS, _MOST_ROWS)
        query = _NEWEST_FIRST.where(table.c.archived == request.archived).limit(limit + 1)
        if request.pinned:
            query = query.where(table.c.pinned)
        if request.page:
            query = query.where(tuple_(table.c.updated, table.c.id) < read_page(request.page))
        rows = await self._store.read(lambda connection: connection.execute(query).all())
        reply = ListReply(conversations=map(_conversation, rows[:limit]))
        if len(rows) > limit:
            reply.next_page = f"{rows[limit - 1].updated}:{rows[limit - 1].id}"
        return reply


def governing(row: Conversation) -> Path:
    """The folder whose settings, rules and instructions a conversation follows."""
    return Path(row.checkout or row.workspace)


def check_no_seat(row: Conversation) -> None:
    if row.task:
        raise Refusal(
            f"That conversation is part of the task {row.task}, and only its runner directs it. "
            f'Use "farhand task steer {row.task}".'
        )


def read_page(page: str) -> tuple[int, str]:
    """A page token is the time and the id of the last row before it."""
    found = re.fullmatch(r"([0-9]{1,18}):(.*)", page)
    if not found:
        raise Invalid(BAD_PAGE)
    return int(found[1]), found[2]


def _conversation(row: Row[Any]) -> Conversation:
    fields = row._asdict()
    project = fields.pop("project")
    scratch = project != row.workspace and not row.checkout
    return Conversation(scratch=scratch, discussion=not project, **fields)
