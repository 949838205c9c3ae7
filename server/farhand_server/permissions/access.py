"""What a tool call is about to do, in the terms that the judge understands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# What a command needs beyond the sandbox: nothing, the network alone, or to run outside it.
Reach = Literal["", "network", "full"]


@dataclass(frozen=True)
class Read:
    """Read a file, or list or search a directory. The path is absolute and resolved."""

    path: Path


@dataclass(frozen=True)
class Write:
    """Create or change a file. The path is absolute and resolved."""

    path: Path


@dataclass(frozen=True)
class Run:
    """Run a shell command in the workspace."""

    command: str
    reach: Reach = ""
    reason: str = ""


@dataclass(frozen=True)
class Harmless:
    """Act on nothing but the conversation's own state, such as its jobs."""


Access = Read | Write | Run | Harmless
