"""What a tool call is about to do, in the terms that the judge understands."""

from dataclasses import dataclass
from pathlib import Path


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


Access = Read | Write | Run
