"""What a message gets from its project, and what people are shown of that."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import update

from farhand_proto import projects_pb2 as api
from farhand_proto.conversations_pb2 import Place
from farhand_proto.environment_pb2 import Environment
from farhand_proto.events_pb2 import (
    Allowance,
    Briefed,
    Conversation,
    Event,
    Notice,
    Pin,
    UserMessage,
)
from farhand_proto.wire import as_text
from farhand_server.agents.consulting import with_manual
from farhand_server.agents.prompt import prompt
from farhand_server.caller import Caller
from farhand_server.conversations.opening import Opening
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.rows import governing
from farhand_server.conversations.supplies import Supplies
from farhand_server.errors import Refusal
from farhand_server.instructions.prompts import expand
from farhand_server.instructions.survey import Survey
from farhand_server.providers.attachments import image_type
from farhand_server.store.receipts import Command
from farhand_server.store.schema import conversations
from farhand_server.store.store import Change
from farhand_server.workspaces.places import Project

_NO_WORKSPACE = "This is a discussion, with no project, so {}. /workspace PATH gives it one."


@dataclass(frozen=True)
class Projects:
    supplies: Supplies
    opening: Opening
    roster: Roster

    async def prepare(
        self, message: UserMessage, row: Conversation, environment: Environment, caller: Caller
    ) -> None:
        """Pin the project's version in a message, and expand it if it is a slash command."""
        if row.discussion and message.shell:
            raise Refusal(_NO_WORKSPACE.format("there is nowhere to run a command"))
        if row.discussion and not all(image_type(each.path) for each in message.attachments):
            raise Refusal(_NO_WORKSPACE.format("it can be sent pictures but no other files"))
        if message.shell:
            return
        root = None if row.scratch else governing(row)
        variables = await self.opening.environments.of(environment, caller)
        survey = await self.supplies.surveyor.survey(root, row.folder, variables)
        if not (message.compact or message.to):
            expanded = await with_manual(message.text) or expand(survey.prompts, message.text)
            message.expanded = as_text(expanded)
        message.pin.CopyFrom(await self.supplies.versions.pin(survey.version, caller.name))

    def allowance(self, pin: Pin) -> Allowance:
        limits = self.supplies.versions.pinned(pin).settings.limits
        return Allowance(usd=limits.turn_usd, minutes=limits.turn_minutes, steps=limits.turn_steps)

    async def show(self, request: api.ShowProjectRequest, caller: Caller) -> api.Version:
        project, versions = self.opening.locate(request.place, caller), self.supplies.versions
        number = request.number
        if not number:
            variables = await self.opening.environments.of(request.environment, caller)
            present = (await self.survey(project, variables)).version
            if not (number := versions.number_of(present)):
                return present
        return versions.pinned(Pin(project=str(project.root or ""), version=number)).version

    async def versions(self, request: api.VersionsRequest, caller: Caller) -> api.VersionsReply:
        root = self.opening.locate(request.place, caller).root
        page = await self.supplies.versions.page(str(root or ""), request.before)
        return api.VersionsReply(versions=page)

    async def commands(self, request: api.CommandsRequest, caller: Caller) -> api.CommandsReply:
        variables = await self.opening.environments.of(request.environment, caller)
        survey = await self.survey(self.opening.locate(request.place, caller), variables)
        return api.CommandsReply(commands=[each.command for each in survey.prompts.values()])

    async def repositories(
        self, request: api.RepositoriesRequest, caller: Caller
    ) -> api.RepositoriesReply:
        from farhand_server.workspaces.repository.finding import repositories

        if (root := self.opening.locate(request.place, caller).root) is None:
            return api.RepositoriesReply()
        tops = await asyncio.to_thread(lambda: list(repositories(root)))
        paths = {as_text(str(top.relative_to(root))): as_text(str(top)) for top in tops}
        return api.RepositoriesReply(paths=paths)

    async def survey(self, project: Project, variables: Mapping[str, str]) -> Survey:
        return await self.supplies.surveyor.survey(project.root, project.folder, variables)

    async def anchor(self, request: api.AnchorRequest, command: Command) -> Conversation:
        if not request.workspace:
            raise Refusal("Name the folder that is to be the workspace.")
        project = self.opening.locate(Place(workspace=request.workspace), command.caller)
        # It must be a place where a conversation could begin.
        workspace = self.opening.draft(request.conversation, project).workspace
        turns = await self.roster.get(request.conversation)
        row = turns.row
        if not row.discussion:
            raise Refusal(f"This conversation has its workspace already: {row.workspace}.")
        if turns.history.queued:
            raise Refusal("Messages are queued. Send or cancel them with /queue first.")
        with turns.held("give it a workspace"):
            await turns.stopped()
            command.caller.check()
            row.workspace, row.scratch, row.discussion = workspace, False, False
            turns.refit()
            change, its_row = Change(), update(conversations).where(conversations.c.id == row.id)
            change.add(its_row.values(project=workspace, workspace=workspace))
            told = Briefed(text=prompt("anchored", workspace=workspace))
            turns.recorder.append(change, Event(briefed=told))
            notice = Notice(text=f"The workspace is now {workspace}, and the agent has its tools.")
            turns.recorder.append(change, Event(notice=notice))
            turns.recorder.set_state(change, row.state)
            return await command.commit(change, row, row.id)
