"""Bringing a conversation's work from its worktree to the checkout."""

from collections.abc import Callable

from farhand_client.link.api import Api
from farhand_client.plain import one_line
from farhand_client.tasks.waiting import with_environment
from farhand_proto.wire import as_text, new_id
from farhand_proto.words import count
from farhand_proto.worktrees_pb2 import ApplyWorktreeReply, ApplyWorktreeRequest


def apply_worktree(conversation: str) -> Callable[[Api], ApplyWorktreeReply]:
    request = ApplyWorktreeRequest(command_id=new_id(), conversation=as_text(conversation))
    return lambda api: api.worktrees.Apply(with_environment(request, api))


def applied(reply: ApplyWorktreeReply) -> str:
    names = one_line(", ".join(reply.submodules))
    left = f" Changes inside the submodule {names} stay in the worktree." * bool(names)
    if not reply.changed:
        return f"The worktree has nothing new to apply.{left}"
    files = count(reply.changed, "file")
    return f"The changes to {files} are in {one_line(reply.checkout)}, uncommitted.{left}"
