"""Runs a task's checks, and knows which tree they ran on."""

from dataclasses import dataclass

from farhand_proto.work_pb2 import Check, Task
from farhand_server.agents.prompt import prompt
from farhand_server.tasks.commands import Commands
from farhand_server.tasks.run import Halt
from farhand_server.tasks.site import OWN, Site

_MOST_REWRITES = 3


@dataclass(frozen=True)
class Checking:
    site: Site
    commands: Commands

    async def settle(self) -> tuple[str, Check | None]:
        """The task's tree once its checks have run on it, and the check that failed, if one did.

        What a check leaves behind is no part of the work. What it rewrites, as a formatter does,
        is, and then they all run again.
        """
        worktree, opened = await self.site.open(), self.site.worktrees.opened
        record, tree = opened.record, await worktree.tree()
        rewrites = 0
        while [(each.command, each.tree, each.passed) for each in record.checks] != [
            (command, tree, True) for command in opened.approach.checks
        ]:
            record.checking = tree
            checks = await self.run(OWN, tree)
            await self.tidy()
            del record.checks[:]
            record.checks.extend(checks)
            before, tree = tree, await worktree.tree()
            if (rewrites := rewrites + (tree != before)) > _MOST_REWRITES:
                raise Halt(
                    Task.STATUS_FAILED,
                    "The checks change files each time that they run, so no tree can pass them. "
                    f'Change them with "farhand task edit {opened.key} --check".',
                )
            # One that was edited away while it ran counts for nothing.
            failed = (c for c in checks if not c.passed and c.command in opened.approach.checks)
            if tree == before and (check := next(failed, None)):
                return tree, check
        return tree, None

    async def tidy(self) -> None:
        """Remove what the checks left, if they were cut short too."""
        if tree := (record := self.site.worktrees.opened.record).checking:
            await (await self.site.open()).drop_new(tree)
            record.checking = ""

    async def run(self, where: str, tree: str) -> list[Check]:
        """Up to the first that fails."""
        checks = []
        if self.site.worktrees.opened.approach.checks:
            await self.site.worktrees.of(where).drop_bytecode()
        for command in [*self.site.worktrees.opened.approach.checks]:
            checks.append(
                await self.commands.execute(command, self.site.worktrees.path(where), tree)
            )
            if not checks[-1].passed:
                break
        return checks


def failure_for_a_model(check: Check) -> str:
    return prompt("task_failed", command=check.command, summary=check.summary, output=check.output)
