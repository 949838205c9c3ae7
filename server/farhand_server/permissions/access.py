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


@dataclass(frozen=True)
class Use:
    """Reach something that is neither a file nor a command. Its rule is `verb name`."""

    verb: Literal["fetch", "tool"]
    # A site, or an MCP server's tool.
    name: str
    question: str
    # For an address that is not public: the refusal where nobody is asked, as under yolo.
    unasked: str = ""


@dataclass(frozen=True)
class Consent:
    """Make a change that outlasts the conversation. A person must agree to each one."""

    question: str


Access = Read | Write | Run | Harmless | Use | Consent
