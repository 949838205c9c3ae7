"""The tools with which the model takes back its own changes, and keeps alternatives."""

import asyncio
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from farhand_proto.words import count
from farhand_server.permissions.access import Access, Harmless, Write
from farhand_server.permissions.judge import Allow, Scope, judge
from farhand_server.permissions.places import spell
from farhand_server.tools.tool import Context, Failure, Result, Tool
from farhand_server.workspaces.snapshots import Plan, Timeline, Unavailable

_MOST_STEPS = 50


class _TimelineTool(Tool):
    def access(self, workspace: Path) -> Access:
        return Write(workspace) if self.changes_files else Harmless()

    async def _perform(self, context: Context) -> Result:
        if context.timeline is None:
            raise Failure("This conversation's workspace is not recorded.")
        try:
            return await self._use(context.timeline, context)
        except Unavailable as error:
            raise Failure(str(error)) from None

    @abstractmethod
    async def _use(self, timeline: Timeline, context: Context) -> Result: ...


class WorkspaceSnapshots(_TimelineTool):
    """List your file changes, each under the number of the snapshot before it, and your forks."""

    name: ClassVar[str] = "workspace_snapshots"
    read_only: ClassVar[bool] = True

    @property
    def subject(self) -> str:
        return ""

    async def _use(self, timeline: Timeline, context: Context) -> Result:
        steps = timeline.steps()
        shown = steps[-_MOST_STEPS:]
        files = await timeline.store.paths([step for _, _, step in shown])
        lines = [
            f"{number} before {spell(label[:100])}: {_some(paths, 5)}"
            for (number, label, _), paths in zip(shown, files, strict=True)
        ] or ["You have changed no files."]
        if len(steps) > len(shown):
            earlier = count(len(steps) - len(shown), "earlier snapshot")
            lines.insert(0, f"({earlier}, of which the first is {steps[0][0]})")
        if forks := await timeline.forks():
            lines.append(f"Forks: {_some([spell(name) for name in reversed(forks)])}")
        return Result("\n".join(lines), summary=count(len(steps), "snapshot"))


class WorkspaceRestore(_TimelineTool):
    """Take back your file changes since a snapshot. Other people's edits stay."""

    name: ClassVar[str] = "workspace_restore"
    read_only: ClassVar[bool] = False

    snapshot: int

    @property
    def subject(self) -> str:
        return str(self.snapshot)

    async def _use(self, timeline: Timeline, context: Context) -> Result:
        if all(number != self.snapshot for number, _, _ in timeline.steps()):
            raise Failure(f"There is no snapshot {self.snapshot}. workspace_snapshots lists them.")
        plan = await timeline.plan_restore(self.snapshot)
        await _check(plan, context, "Someone else's edits overlap yours")
        await timeline.restore(self.snapshot, plan)
        return _report("Restored", plan)


class WorkspaceFork(_TimelineTool):
    """Name your work as it stands, so you can restore an earlier snapshot, try another way, and
    still get it back."""

    name: ClassVar[str] = "workspace_fork"
    read_only: ClassVar[bool] = True

    # `name` is the tool's own.
    fork: str = Field(alias="name", min_length=1, max_length=80)

    @property
    def subject(self) -> str:
        return self.fork

    async def _use(self, timeline: Timeline, context: Context) -> Result:
        if not await timeline.fork(self.fork):
            raise Failure(f"There is a fork {spell(self.fork)} already. Choose another name.")
        return Result(f"Saved the fork {spell(self.fork)}. No file changed.", summary="saved")


class WorkspaceMerge(_TimelineTool):
    """Merge a fork's changes into the present files. To have the fork alone, restore first."""

    name: ClassVar[str] = "workspace_merge"
    read_only: ClassVar[bool] = False

    fork: str = Field(alias="name", min_length=1, max_length=80)

    @property
    def subject(self) -> str:
        return self.fork

    async def _use(self, timeline: Timeline, context: Context) -> Result:
        fork = (await timeline.forks()).get(self.fork)
        if fork is None:
            raise Failure(f"There is no fork {spell(self.fork)}. workspace_snapshots lists them.")
        plan = await timeline.plan_merge(fork)
        await _check(plan, context, "The fork overlaps other changes")
        await timeline.store.apply(plan, recorded=True)
        return _report("Merged", plan)


async def _check(plan: Plan, context: Context, overlap: str) -> None:
    if plan.conflicts:
        raise Failure(f"{overlap} in {_some(plan.conflicts)}. No file was changed.")
    if guarded := await asyncio.to_thread(_guarded, plan, context):
        raise Failure(
            f"Only the user can allow a change to {_some(guarded)}, so no file was changed. "
            "Change those with write or edit first, or ask the user to /rewind."
        )


def _guarded(plan: Plan, context: Context) -> list[str]:
    """The files that a file tool could not write without asking."""
    scope = Scope(context.workspace, context.closed, denied=context.denied)
    return [
        shown
        for name, shown in zip(plan.names, plan.paths, strict=True)
        if not isinstance(judge(Write(context.workspace / name), scope), Allow)
    ]


def _report(verb: str, plan: Plan) -> Result:
    files = count(len(plan.paths), "file")
    text = f"{verb} {files}: {_some(plan.paths)}." if plan.paths else "No file needed to change."
    if plan.unstored:
        text += f" Left as they are, being too large or unreadable: {_some(plan.unstored)}."
    return Result(text, summary=files)


def _some(names: Sequence[str], most: int = 40) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
