"""What every tool is: checked arguments, the access that they need, and a way to run them."""

import contextlib
import functools
import os
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Protocol, Self

from pydantic import BaseModel, ConfigDict, model_validator

from farhand_proto.events_pb2 import Attachment, Event
from farhand_proto.work_pb2 import Duty
from farhand_server.errors import Refusal
from farhand_server.instructions.skills import Shelf
from farhand_server.memory.keeper import Keeper
from farhand_server.permissions.access import Access, Harmless
from farhand_server.permissions.places import is_within, spell
from farhand_server.permissions.sandbox import Cell
from farhand_server.settings.schema import Settings
from farhand_server.tools.desk import Crew, Desk, Office, Proposer, Reviewer
from farhand_server.tools.jobs import Jobs
from farhand_server.tools.studio import Studio
from farhand_server.workspaces.attachments import Attachments
from farhand_server.workspaces.snapshots import Timeline

# For each file that the model has read, a stamp of the version that it saw.
Seen = dict[Path, Hashable]

# The most text that a file or search tool gives the model at once, in characters.
MOST_TEXT = 50_000
_SCHEMA_KEYS = ("type", "items", "enum", "description")


class BadCall(Exception):
    """The call is wrong in itself. The message tells the model how."""


class Failure(Exception):
    """Raised inside a tool that cannot do its job. `run` turns it into a failed result."""


class Search(Protocol):
    """A search service."""

    @property
    def site(self) -> str: ...

    async def find(self, query: str, variables: Mapping[str, str]) -> list[str]:
        """Each hit as text. Raises Refusal."""


@dataclass(frozen=True)
class Context:
    """What a conversation lends to its tools. Paths are absolute and resolved."""

    workspace: Path
    environment: Mapping[str, str]
    closed: tuple[Path, ...]
    seen: Seen
    emit: Callable[[str], None]
    # None where there is no sandbox, and under yolo.
    cell: Cell | None = None
    jobs: Jobs | None = None
    # Shell text that runs before each command, in the same shell.
    prelude: str = ""
    # The same deny rules as the Scope's.
    denied: tuple[str, ...] = ()
    timeline: Timeline | None = None
    keeper: Keeper | None = None
    settings: Settings = field(default_factory=Settings)
    # Whether an access would go ahead without a question, for one that comes up in mid-call.
    allows: Callable[[Access], bool] = lambda _: False
    # None where there is none that the model may load.
    skills: Shelf | None = None
    # Saves a setting as typed, for the machine or for a project, and returns the file.
    configure: Callable[[str, str | None, Path | None], Path] | None = None
    search: Search | None = None
    # Where a picture is kept for the model. None if the model is known not to see.
    pictures: Attachments | None = None
    # The tools of each family that can be loaded.
    capabilities: Mapping[str, Sequence[str]] = field(default_factory=dict)
    duty: Duty = field(default_factory=Duty)
    # None where no task can be handed off.
    desk: Desk | None = None
    # None but for a seat at work.
    crew: Crew | None = None
    propose: Proposer | None = None
    # None where the project has no team link.
    office: Office | None = None
    studio: Studio | None = None
    # None but under the review gate.
    review: Reviewer | None = None

    def name(self, path: Path) -> str:
        """The path as people and the model see it: relative to the workspace when inside it."""
        return spell(path.relative_to(self.workspace) if is_within(path, self.workspace) else path)


@dataclass(frozen=True)
class Result:
    """The fields are those of ToolResult in events.proto."""

    text: str
    failed: bool = False
    summary: str = ""
    diff: str = ""
    changed: str = ""
    images: tuple[Attachment, ...] = ()
    # Journaled just before the result.
    events: tuple[Event, ...] = ()


@dataclass(frozen=True)
class Schema:
    """A tool as the model is told of it. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


class Tool(BaseModel):
    """One call. A subclass's fields are the arguments, and the model reads its docstring."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    name: ClassVar[str]
    # Safe to run beside other calls, and again after a crash.
    read_only: ClassVar[bool]

    @classmethod
    def is_offered(cls, context: Context) -> bool:
        """Whether its needs are met."""
        return True

    @classmethod
    @functools.lru_cache(256)
    def described(cls) -> Schema:
        full = cls.model_json_schema()
        properties = {
            name: {key: each[key] for key in _SCHEMA_KEYS if key in each}
            for name, each in full["properties"].items()
        }
        required = full.get("required", [])
        parameters = {"type": "object", "properties": properties, "required": required}
        return Schema(cls.name, " ".join(full["description"].split()), parameters)

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, arguments: Any) -> Any:
        """Many models send null for an argument that they mean to leave out."""
        if isinstance(arguments, dict):
            return {key: value for key, value in arguments.items() if value is not None}
        return arguments

    @property
    @abstractmethod
    def subject(self) -> str:
        """The path, pattern or command that the call acts on."""

    @property
    def changes_files(self) -> bool:
        """Whether the workspace may differ after the call."""
        return not self.read_only

    def located(self, context: Context) -> Self:
        """The call to judge and run: a path in `/tmp` means what it means to a command."""
        return self

    @abstractmethod
    def access(self, workspace: Path) -> Access:
        """What the judge must allow before `run`. Raises BadCall."""

    async def worded(self, context: Context, question: str) -> str:
        """The judge's question, with whatever must be looked up for a person to answer it."""
        return question

    async def preview(self, context: Context) -> str:
        """The diff that `run` would make."""
        return ""

    async def run(self, context: Context) -> Result:
        try:
            return await self._perform(context)
        except (BadCall, Failure) as error:
            return Result(str(error), failed=True, summary="failed")
        except OSError as error:
            cause = error.strerror or type(error).__name__
            text = f"Could not {self.name} {spell(self.subject)}: {cause}."
            return Result(text, failed=True, summary=cause.lower())

    @abstractmethod
    async def _perform(self, context: Context) -> Result: ...


class HarmlessTool(Tool):
    """A call that changes no file of the workspace, and that the judge need not weigh."""

    @property
    def changes_files(self) -> bool:
        return False

    def access(self, workspace: Path) -> Access:
        return Harmless()


class PathTool(Tool):
    """A call that acts on one path, which is resolved once: what is judged is what is used."""

    path: str
    _resolved: Path | None = None

    def located(self, context: Context) -> Self:
        if context.cell:
            self._resolved = resolve(context.workspace, context.cell.locate(self.path))
        return self

    def _target(self, workspace: Path) -> Path:
        if self._resolved is None:
            self._resolved = resolve(workspace, self.path)
        return self._resolved


@contextlib.contextmanager
def refusal_as(kind: type[BadCall | Failure]) -> Iterator[None]:
    """The engine's own sentence goes to the model."""
    try:
        yield
    except Refusal as refusal:
        raise kind(str(refusal)) from None


def resolve(workspace: Path, path: str) -> Path:
    """Where the model's path really leads. The file need not exist."""
    if "\0" in path or len(path) > 4096:
        raise BadCall("A path cannot hold a NUL character or be over 4,096 characters long.")
    if path == "~" or path.startswith("~/"):
        path = os.path.expanduser(path)
    joined = os.path.join(workspace, path)
    try:
        return Path(os.path.realpath(joined, strict=True))
    except FileNotFoundError:
        pass
    except OSError as error:
        raise BadCall(f"The path {spell(path)} cannot be used: {error.strerror}.") from None
    # On meeting a loop, a lenient realpath leaves the links after it unresolved.
    found = Path(os.path.realpath(joined))
    if any(map(os.path.islink, (found, *found.parents))):
        raise BadCall(f"The path {spell(path)} leads through a loop of symbolic links.")
    return found
