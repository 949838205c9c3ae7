"""The Reviews and Worktrees services."""

from dataclasses import dataclass

from farhand_proto import reviews_pb2, worktrees_pb2
from farhand_proto.work_pb2 import Task
from farhand_server.conversations.worktrees import ChatWorktrees
from farhand_server.reviews.reviews import Reviews
from farhand_server.store.receipts import Command


@dataclass(frozen=True)
class ReviewsServicer:
    reviews: Reviews

    service = reviews_pb2.DESCRIPTOR.services_by_name["Reviews"]

    async def Start(self, request: reviews_pb2.ReviewRequest, command: Command) -> Task:
        return await self.reviews.start(request, command)


@dataclass(frozen=True)
class WorktreesServicer:
    worktrees: ChatWorktrees

    service = worktrees_pb2.DESCRIPTOR.services_by_name["Worktrees"]

    async def Apply(
        self, request: worktrees_pb2.ApplyWorktreeRequest, command: Command
    ) -> worktrees_pb2.ApplyWorktreeReply:
        return await self.worktrees.apply(request, command)
