"""Finds the conversation of a place, or begins one there."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import insert

from farhand_proto.conversations_pb2 import OpenReply, OpenRequest, Place
from farhand_proto.environment_pb2 import Environment
from farhand_proto.events_pb2 import STATE_IDLE, STATE_RUNNING, STATE_WAITING, Conversation
from farhand_proto.home import Home
from farhand_proto.wire import now
from farhand_server.caller import Caller
from farhand_server.conversations.environments import Environments
from farhand_server.conversations.rows import Rows
from farhand_server.errors import Invalid, Refusal
from farhand_server.store.schema import conversations
from farhand_server.store.store import Change
from farhand_server.workspaces.places import Project, find_project

_LONGEST_TITLE = 72
_INSERT = insert(conversations)


@dataclass(frozen=True)
class Opening:
    home: Home
    rows: Rows
    environments: Environments
    # Where `serve` said that devices start, or "".
    devices_start: Callable[[], str]

    async def open(self, request: OpenRequest, caller: Caller) -> OpenReply:
        reply = OpenReply(device=caller.name)
        if request.conversation:
            row = self.rows.by_prefix(request.conversation)
        else:
            project = self.project(request.place, request.environment, caller)
            newest = None if request.new else self.rows.newest_in(str(project.path))
            row, reply.new = newest or self.draft(request.new_id, project), newest is None
        if request.model or row.state not in (STATE_RUNNING, STATE_WAITING):
            try:
                wanted = request.model or row.model
                row.model = (
                    await self.environments.means(wanted, request.environment, caller)
                ).model
            except Refusal as problem:
                reply.problem = str(problem)
        reply.conversation.CopyFrom(row)
        return reply

    def project(self, place: Place, environment: Environment, caller: Caller) -> Project:
        default = self.devices_start() if caller.fingerprint else ""
        return find_project(place, self.environments.take(environment, caller), default)

    def draft(self, conversation: str, project: Project) -> Conversation:
        if not re.fullmatch("[a-z0-9]{8,32}", conversation):
            raise Invalid("A conversation's id is 8 to 32 lower-case letters and digits.")
        scratch = self.home.work / "scratch" / conversation
        return Conversation(
            id=conversation,
            workspace=str(scratch if project.needs_scratch else project.path),
            scratch=project.needs_scratch,
            state=STATE_IDLE,
        )

    def store(self, change: Change, row: Conversation, project: Project, first_words: str) -> None:
        """Make a draft real."""
        if row.scratch:
            self.home.make(Path(row.workspace))
        title = " ".join(first_words[: 8 * _LONGEST_TITLE].split())
        row.title = title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"
        row.created = row.updated = now()
        names = ("id", "title", "workspace", "model", "reasoning", "state", "created", "updated")
        change.add(_INSERT, {n: getattr(row, n) for n in names} | {"project": str(project.path)})
