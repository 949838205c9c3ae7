"""Finds the conversation of a place, or begins one there."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import insert

from farhand_proto.conversations_pb2 import OpenReply, OpenRequest, Place, SendRequest
from farhand_proto.environment_pb2 import Environment
from farhand_proto.events_pb2 import STATE_IDLE, STATE_RUNNING, STATE_WAITING, Conversation
from farhand_proto.home import Home
from farhand_proto.wire import now
from farhand_proto.words import clipped
from farhand_server.caller import Caller
from farhand_server.conversations.environments import Environments, Means
from farhand_server.conversations.rows import Rows, governing
from farhand_server.errors import Invalid, Refusal
from farhand_server.permissions.gitfiles import branch
from farhand_server.permissions.places import is_closed
from farhand_server.settings.files import SettingsFiles
from farhand_server.store.passages import index_title
from farhand_server.store.schema import conversations
from farhand_server.store.store import Change
from farhand_server.workspaces.places import Project, directory, find_project
from farhand_server.workspaces.repository.finding import choose

_LONGEST_TITLE = 72
_IN_A_TURN = (STATE_RUNNING, STATE_WAITING)
_INSERT = insert(conversations)


@dataclass(frozen=True)
class Opening:
    home: Home
    rows: Rows
    environments: Environments
    settings: SettingsFiles
    # Where `serve` said that devices start, or "".
    devices_start: Callable[[], str]

    async def open(self, request: OpenRequest, caller: Caller) -> OpenReply:
        reply = OpenReply(device=caller.name, now=now())
        if request.conversation:
            row = self.rows.by_prefix(request.conversation)
        else:
            project = self.project(request.place, request.environment, caller)
            newest = None if request.new or project.apart else self.rows.newest_in(project.key)
            row, reply.new = newest or self.draft(request.new_id, project), newest is None
        asked = request.model or request.reasoning
        try:
            means = await self.means(row, request, caller)
            reply.window = self.window(means, row)
            if asked or row.state not in _IN_A_TURN:
                row.model, row.reasoning = means.model, means.effort
        except Refusal as problem:
            if asked or row.state not in _IN_A_TURN:
                reply.problem = str(problem)
                known = await self.environments.has_a_provider(request.environment, caller)
                reply.needs_provider = not known
        reply.branch = branch(Path(row.workspace))
        reply.conversation.CopyFrom(row)
        return reply

    async def means(
        self, row: Conversation, request: OpenRequest | SendRequest, caller: Caller
    ) -> Means:
        """The model and the effort that are asked for, else the conversation's, else the saved."""
        settings = self.settings.load(governing(row)).settings
        effort = request.reasoning.strip().lower() or row.reasoning or settings.reasoning
        model = request.model or row.model
        return await self.environments.means(model, effort, request.environment, caller)

    def window(self, means: Means, row: Conversation) -> int:
        chosen = self.settings.load(governing(row)).settings.compaction.window
        return (chosen or means.provider.window) if means.provider else 0

    def project(self, place: Place, environment: Environment, caller: Caller) -> Project:
        default = self.devices_start() if caller.fingerprint else ""
        project = find_project(place, self.environments.take(environment, caller), default)
        if place.discussion or not (place.worktree or place.repo):
            return project
        top = choose(project.path, place.repo)
        if place.worktree and project.root:
            return replace(project, apart=top)
        return Project(top, apart=top if place.worktree else None)

    def locate(self, place: Place, caller: Caller) -> Project:
        """For a request that brings no variables."""
        return self.project(place, Environment(), caller)

    def draft(self, conversation: str, project: Project) -> Conversation:
        if not re.fullmatch("[a-z0-9]{8,32}", conversation):
            raise Invalid("A conversation's id is 8 to 32 lower-case letters and digits.")
        home, path = self.home, project.path
        if path == home.root or is_closed(path, (home.state, home.client)):
            raise Invalid(
                f"{path} holds Farhand's own data, so no agent works there. Go elsewhere."
            )
        scratch = self.home.work / "scratch" / conversation
        workspace = scratch if project.needs_scratch else project.path
        if project.apart:
            workspace = (home.work / "trees" / f"chat-{conversation}").resolve()
        return Conversation(
            id=conversation,
            workspace=str(workspace),
            checkout=str(project.path) if project.apart else "",
            scratch=project.needs_scratch,
            discussion=project.discussion,
            folder=project.folder,
            state=STATE_IDLE,
        )

    def furnish(self, row: Conversation) -> None:
        """Before a turn: its workspace must be there, and a scratch one is the engine's to make."""
        if row.scratch:
            self.home.make(Path(row.workspace))
        directory(row.workspace)

    def store(self, change: Change, row: Conversation, project: Project, first_words: str) -> None:
        """Make a draft real."""
        self.furnish(row)
        row.title = as_title(first_words)
        row.created = row.updated = now()
        index_title(change, row.id, row.title)
        names = [column.name for column in conversations.c if column.name != "project"]
        change.add(_INSERT, {n: getattr(row, n) for n in names} | {"project": project.key})


def as_title(words: str) -> str:
    return clipped(" ".join(words[: 8 * _LONGEST_TITLE].split()), _LONGEST_TITLE)
