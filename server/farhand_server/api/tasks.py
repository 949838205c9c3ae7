"""The Tasks and Boards services."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from farhand_proto import tasks_pb2 as pb
from farhand_proto.conversations_pb2 import HistoryReply, HistoryRequest, Place, WatchRequest
from farhand_proto.events_pb2 import Update
from farhand_proto.work_pb2 import Task
from farhand_server.caller import Caller
from farhand_server.conversations.fanout import PAGE_EVENTS, watch
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tasks.assembly import Tasks
from farhand_server.tasks.sponsor import Sponsor


@dataclass(frozen=True)
class TasksServicer:
    tasks: Tasks

    service = pb.DESCRIPTOR.services_by_name["Tasks"]

    async def Add(self, request: pb.AddTaskRequest, command: Command) -> Task:
        sponsor = Sponsor(command.caller, request.environment)
        draft = await self.tasks.intake.prepare(request, sponsor)
        return await command.commit(
            change := Change(), self.tasks.intake.add(change, draft, sponsor)
        )

    async def List(self, request: pb.ListTasksRequest, caller: Caller) -> pb.ListTasksReply:
        if not request.HasField("place"):
            return await self.tasks.shelf.page(request)
        project = _project(self.tasks, request.place, caller)
        request.milestone = request.milestone and self.tasks.intake.milestones.spelled(
            project, request.milestone
        )
        return await self.tasks.shelf.page(request, project)

    async def Show(self, request: pb.ShowTaskRequest, caller: Caller) -> pb.TaskDetail:
        journal, detail = (
            self.tasks.shelf.open(request.key).journal,
            self.tasks.shelf.detail(request.key),
        )
        if journal.durable < journal.newest:
            await self.tasks.shelf.store.commit(Change())
        return detail

    async def Watch(self, request: WatchRequest, caller: Caller) -> AsyncIterator[Update]:
        journal = self.tasks.shelf.open(request.conversation).journal
        updates = watch(journal, request.position, caller.name, with_past=True)
        async with contextlib.aclosing(updates):
            async for update in updates:
                yield update

    async def Feed(self, request: HistoryRequest, caller: Caller) -> HistoryReply:
        log = self.tasks.shelf.open(request.conversation).journal.log
        events, has_older = await log.before(request.before, PAGE_EVENTS)
        return HistoryReply(events=events, has_older=has_older)

    async def Diff(self, request: pb.TaskDiffRequest, caller: Caller) -> pb.TaskDiffReply:
        return await self.tasks.outlets.diff(request, caller)

    async def Edit(self, request: pb.EditTaskRequest, command: Command) -> Task:
        return await self.tasks.editing.edit(request, command)

    async def Move(self, request: pb.MoveTaskRequest, command: Command) -> Task:
        return await self.tasks.board.move(request, command)

    async def Start(self, request: pb.StartTaskRequest, command: Command) -> Task:
        return await self.tasks.directing.start(request, command)

    async def Steer(self, request: pb.TaskWordsRequest, command: Command) -> Task:
        return await self.tasks.directing.steer(request, command)

    async def Pause(self, request: pb.TaskCommand, command: Command) -> Task:
        return await self.tasks.directing.pause(request, command)

    async def Stop(self, request: pb.TaskCommand, command: Command) -> Task:
        return await self.tasks.directing.stop(request, command)

    async def Comment(self, request: pb.TaskWordsRequest, command: Command) -> Task:
        return await self.tasks.directing.comment(request, command)

    async def Approve(self, request: pb.ApproveRequest, command: Command) -> Task:
        return await self.tasks.deciding.approve(request, command)

    async def RequestChanges(self, request: pb.TaskWordsRequest, command: Command) -> Task:
        return await self.tasks.deciding.request_changes(request, command)

    async def Publish(self, request: pb.PublishRequest, command: Command) -> pb.PublishReply:
        return await self.tasks.outlets.publish(request, command)

    async def Clean(self, request: pb.CleanRequest, command: Command) -> pb.CleanReply:
        project = _project(self.tasks, request.place, command.caller)
        return await self.tasks.outlets.clean(project, command)


@dataclass(frozen=True)
class BoardsServicer:
    tasks: Tasks

    service = pb.DESCRIPTOR.services_by_name["Boards"]

    async def Show(self, request: pb.BoardRequest, caller: Caller) -> pb.Board:
        return await self.tasks.board.show(
            _project(self.tasks, request.place, caller), request.limit
        )

    async def SetQueue(self, request: pb.QueueRequest, command: Command) -> pb.Board:
        project = _project(self.tasks, request.place, command.caller)
        sponsor = Sponsor(command.caller, request.environment) if request.run else None
        board = await self.tasks.board.show(project)
        command.caller.check()
        self.tasks.queue.switch(change := Change(), project, sponsor)
        board.running = request.run
        return await command.commit(change, board)

    async def SetMilestone(self, request: pb.MilestoneRequest, command: Command) -> pb.Board:
        project = _project(self.tasks, request.place, command.caller)
        await self.tasks.intake.milestones.set(project, request)
        return await command.commit(Change(), await self.tasks.board.show(project))


def _project(tasks: Tasks, place: Place, caller: Caller) -> str:
    return str(tasks.intake.opening.locate(place, caller).path)
