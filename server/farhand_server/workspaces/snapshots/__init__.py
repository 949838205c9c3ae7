"""Records a workspace in a git store of the engine's own, and takes recorded changes back."""

from farhand_server.workspaces.snapshots.archive import Step
from farhand_server.workspaces.snapshots.errors import Stale, Unavailable
from farhand_server.workspaces.snapshots.plans import Plan
from farhand_server.workspaces.snapshots.store import Recording, Snapshots, WorkspaceStore
from farhand_server.workspaces.snapshots.timeline import Timeline

__all__ = [
    "Plan",
    "Recording",
    "Snapshots",
    "Stale",
    "Step",
    "Timeline",
    "Unavailable",
    "WorkspaceStore",
]
