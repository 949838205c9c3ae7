"""A patch that codex asks leave to apply, as a call that the engine judges like any other."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field

from farhand_proto.wire import as_text
from farhand_proto.words import count
from farhand_server.permissions.access import Access, Harmless, Write
from farhand_server.permissions.places import is_within
from farhand_server.tools.tool import BadCall, Context, Result, Tool, resolve

_LONGEST_DIFF = 100_000
_APART = (
    "That patch was not applied. One of its files needs the user's leave, or is outside the "
    "workspace. Change each such file in a patch of its own, and do not move it."
)
_BUSY = (
    "That patch was not applied, because a job is running that could move its files meanwhile. "
    "Use edit and write, or stop the job."
)
_AGAIN = "The user allows that patch, but codex was restarted before it was applied. Send it again."


@dataclass(frozen=True)
class Proposal:
    id: str
    paths: list[str]
    # It can quote a file that the model may not read, so it stays out of the call's arguments.
    diff: str
    apply: Callable[[], Awaitable[bool]]

    @classmethod
    def of(
        cls, patch: str, changes: Sequence[dict[str, Any]], apply: Callable[[], Awaitable[bool]]
    ) -> Self:
        paths = [p for c in changes for p in (c["path"], c["kind"].get("move_path")) if p]
        return cls(patch, paths, as_text("".join(map(_hunks, changes))[:_LONGEST_DIFF]), apply)


@dataclass
class Patches:
    """One turn's."""

    waiting: Callable[[], Proposal | None]
    # The diff of the open question.
    shown: Callable[[], str]
    # What was allowed for a codex that had gone: each patch's files and diff.
    allowed: set[tuple[tuple[Path, ...], str]] = field(default_factory=set)

    def tool(self) -> type[Tool]:
        class ThisTurns(Patch):
            """Apply the patch that codex asks leave for."""

            patches = self

        return ThisTurns


class Patch(Tool):
    name = "apply_patch"
    read_only = False
    patches: ClassVar[Patches]

    paths: list[str] = Field(min_length=1)
    _files: tuple[Path, ...] = ()
    _names: tuple[str, ...] = ()
    _is_free: bool = False

    @property
    def subject(self) -> str:
        return ", ".join(self._names or self.paths)

    def located(self, context: Context) -> Self:
        if context.jobs and context.jobs.running:
            raise BadCall(_BUSY)
        self._files = files = tuple(resolve(context.workspace, path) for path in self.paths)
        self._names = tuple(map(context.name, files))
        self._is_free = (files, self._diff) in self.patches.allowed or all(
            is_within(file, context.workspace) and context.allows(Write(file)) for file in files
        )
        if len(files) > 1 and not self._is_free:
            raise BadCall(_APART)
        return self

    def access(self, workspace: Path) -> Access:
        return Harmless() if self._is_free else Write(self._files[0])

    async def preview(self, context: Context) -> str:
        return self._diff

    @property
    def _diff(self) -> str:
        return proposal.diff if (proposal := self.patches.waiting()) else self.patches.shown()

    async def _perform(self, context: Context) -> Result:
        key = self._files, self._diff
        if (proposal := self.patches.waiting()) is None:
            self.patches.allowed.add(key)
            return Result(_AGAIN, failed=True, summary="to be sent again")
        self.patches.allowed.discard(key)
        if not await proposal.apply():
            return Result("codex could not apply that patch.", failed=True, summary="failed")
        return Result(
            f"Changed {self.subject}.",
            summary=count(len(self._files), "file"),
            diff=proposal.diff,
            changed=self._names[-1],
        )


def _hunks(change: dict[str, Any]) -> str:
    """For a file that comes or goes, codex gives its whole text."""
    if (kind := change["kind"]["type"]) == "update":
        return f"{change['diff'].rstrip(chr(10))}\n"
    lines = change["diff"].splitlines()
    sign, span = ("+", "-0,0 +1,{}") if kind == "add" else ("-", "-1,{} +0,0")
    return f"@@ {span.format(len(lines))} @@\n" + "".join(f"{sign}{line}\n" for line in lines)
