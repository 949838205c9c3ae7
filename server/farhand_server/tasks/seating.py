"""Makes the conversations of a task's seats, and begins their turns."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from farhand_proto import events_pb2 as pb
from farhand_proto.approaches_pb2 import Seat
from farhand_proto.conversations_pb2 import SendRequest
from farhand_proto.tasks_pb2 import TaskDetail
from farhand_proto.wire import as_text, new_id, now
from farhand_proto.work_pb2 import Duty, Effort
from farhand_server.agents.history import History
from farhand_server.conversations.environments import Means
from farhand_server.conversations.opening import Opening
from farhand_server.conversations.projects import Projects
from farhand_server.conversations.roster import Roster
from farhand_server.conversations.turns import Turns
from farhand_server.errors import NotFound
from farhand_server.store.store import Change
from farhand_server.tasks.opened import OpenTask
from farhand_server.tasks.sponsor import Sponsor
from farhand_server.workspaces.places import Project

# Begins the turn, given its message and what it may use, where that is not 0.
Begin = Callable[[Change, str, Effort], Turns]


@dataclass(frozen=True)
class Seating:
    roster: Roster
    opening: Opening
    projects: Projects

    async def means(self, detail: TaskDetail, seat: Seat, sponsor: Sponsor) -> Means:
        asked = SendRequest(model=seat.model or detail.task.model, environment=sponsor.environment)
        asked.reasoning = seat.reasoning or detail.reasoning
        row = pb.Conversation(workspace=detail.task.project)
        return await self.opening.means(row, asked, sponsor.caller)

    async def check_models(
        self, detail: TaskDetail, sponsor: Sponsor, *, named_only: bool = False
    ) -> None:
        """A task may be written down before there is any model to run it."""
        for seat in {(s.model, s.reasoning): s for s in detail.approach.seats}.values():
            if seat.model or detail.task.model or not named_only:
                await self.means(detail, seat, sponsor)

    async def variables(self, sponsor: Sponsor) -> Means:
        return await self.opening.environments.for_commands(sponsor.environment, sponsor.caller)

    async def find(self, conversation: str) -> Turns | None:
        try:
            return await self.roster.get(conversation) if conversation else None
        except NotFound:
            return None

    async def ready(
        self,
        opened: OpenTask,
        sponsor: Sponsor,
        seat: Seat | None,
        worktree: Path,
        conversation: str,
        duty: Duty,
    ) -> Begin:
        """Await nothing between this and the call of what it returns. No seat: a command."""
        caller, task, detail = sponsor.caller, opened.task, opened.detail
        row = pb.Conversation(id=conversation or new_id(12), state=pb.STATE_IDLE)
        row.workspace, row.checkout, row.task = str(worktree), task.project, task.key
        means = await (self.means(detail, seat, sponsor) if seat else self.variables(sponsor))
        # Its words come after this, so that none of them is taken for a slash command.
        message = pb.UserMessage(device=caller.name, fingerprint=caller.fingerprint, shell=not seat)
        await self.projects.prepare(message, row, sponsor.environment, caller)
        existing = await self.find(conversation)
        self.roster.check_open()
        caller.check()
        started = pb.TurnStarted(device=caller.name, fingerprint=caller.fingerprint, duty=duty)
        started.yolo, started.headless, started.since = detail.yolo, True, now()
        if seat:
            started.model, started.reasoning = means.model, means.effort
            started.window = self.opening.window(means, row)
            started.allowance.CopyFrom(self.projects.allowance(message.pin))

        def begin(change: Change, text: str, most: Effort) -> Turns:
            if (turns := existing) is None:
                title = f"{task.key} {seat.name if seat else 'checks'}: {task.title}"
                self.opening.store(change, row, Project(Path(task.project)), title)
                turns = self.roster.add(row, History())
            if most.usd:
                started.allowance.usd = min(most.usd, started.allowance.usd or most.usd)
            started.max_steps = min(filter(None, (most.steps, started.allowance.steps)), default=0)
            message.text = as_text(text)
            turns.start(change, message, started, means)
            return turns

        return begin
