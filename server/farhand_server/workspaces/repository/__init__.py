"""A user's git repository and its worktrees: where work starts, and how it is delivered."""

from farhand_server.workspaces.repository.finding import has_repository, pick, repositories
from farhand_server.workspaces.repository.landing import Conflict, Landing, Stale, Wait
from farhand_server.workspaces.repository.patches import Diff
from farhand_server.workspaces.repository.repository import Repository
from farhand_server.workspaces.repository.worktree import Worktree, source_of

__all__ = [
    "Conflict",
    "Diff",
    "Landing",
    "Repository",
    "Stale",
    "Wait",
    "Worktree",
    "has_repository",
    "pick",
    "repositories",
    "source_of",
]
