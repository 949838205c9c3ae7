"""Templates as callers meet them: listed, filled, and copied."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from farhand_proto import teams_pb2 as pb
from farhand_proto.approaches_pb2 import Approach
from farhand_server.caller import Caller
from farhand_server.conversations.opening import Opening
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tasks.approaches import checked
from farhand_server.tasks.sponsor import Sponsor
from farhand_server.teams.files import Templates
from farhand_server.teams.filling import Staffing


@dataclass(frozen=True)
class Offering:
    opening: Opening
    templates: Templates
    staffing: Staffing

    async def approach(self, name: str, project: Path, model: str, sponsor: Sponsor) -> Approach:
        """For a task that names a team."""
        entry = self.templates.find(name, project)
        return await self.staffing.of(project, model, sponsor).fill(entry.name, entry.blueprint())

    async def list(self, request: pb.TeamsRequest, caller: Caller) -> pb.TeamsReply:
        project = self.opening.project(request.place, request.environment, caller).root
        return await asyncio.to_thread(self.templates.list, project)

    async def show(self, request: pb.ShowTeamRequest, caller: Caller) -> pb.Template:
        project = self.opening.project(request.place, request.environment, caller).root
        entry = self.templates.find(request.name, project)
        filling = self.staffing.of(project, request.model, Sponsor(caller, request.environment))
        approach = await filling.fill(entry.name, entry.blueprint())
        await filling.adjust(approach, request.adjustments)
        template = entry.template()
        template.approach.CopyFrom(checked(approach))
        template.text, template.model = entry.text, await filling.model()
        return template

    async def new(self, request: pb.NewTeamRequest, command: Command) -> pb.Template:
        project = self.opening.project(request.place, request.environment, command.caller).root
        made = self.templates.copy(
            request.name, request.like, project, in_project=request.in_project
        )
        return await command.commit(Change(), made.template())
