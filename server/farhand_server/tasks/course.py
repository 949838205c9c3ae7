"""The whole course of one run: from the checkout to a result, or from an approval to a commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.approaches_pb2 import SOURCE_COMMITTED, Approach, Stage
from farhand_proto.work_pb2 import FeedEntry, Task
from farhand_server.settings.files import SettingsFiles
from farhand_server.store.store import Change
from farhand_server.tasks.checking import Checking
from farhand_server.tasks.commands import Commands
from farhand_server.tasks.crew import Crew
from farhand_server.tasks.delivery import Delivery, Guard, catch_up
from farhand_server.tasks.footing import find_footing
from farhand_server.tasks.opened import OpenTask, named
from farhand_server.tasks.results import ask_for_approval, result_of, store_result, summary
from farhand_server.tasks.reviewing import Reviewing
from farhand_server.tasks.run import Run
from farhand_server.tasks.seating import Seating
from farhand_server.tasks.shelf import Shelf
from farhand_server.tasks.site import Site, Worktrees
from farhand_server.tasks.sponsor import Sponsor
from farhand_server.tasks.stages import Stages
from farhand_server.workspaces.repository import Repository, Wait

# Writes how a run has ended.
Ending = Callable[[Change], None]


@dataclass(frozen=True)
class Course:
    shelf: Shelf
    seating: Seating
    settings: SettingsFiles
    # Where worktrees are made.
    folder: Path
    guards: Sequence[Guard]

    async def worktrees(self, opened: OpenTask, sponsor: Sponsor) -> Worktrees:
        variables = (await self.seating.variables(sponsor)).variables
        return Worktrees(opened, Repository(Path(opened.task.repo), variables), self.folder)

    async def follow(self, run: Run) -> Ending:
        """Raises Halt, Ask or Refusal."""
        opened, detail = run.opened, run.opened.detail
        worktrees, commands = await self.worktrees(opened, run.sponsor), Commands(run, self.seating)
        project = self.settings.load(Path(opened.task.project)).sound().settings.project
        setup = project.setup if _runs_things(opened.approach) else []
        site = Site(worktrees, project.include, setup, commands.execute)
        crew, checking = Crew(run, self.seating, site), Checking(site, commands)
        reviewing = Reviewing(opened, crew)
        if detail.HasField("approval"):
            delivery = Delivery(run, site, checking, reviewing, self.guards)
            if landing := await delivery.deliver():
                return lambda change: self._delivered(
                    change, opened, landing.commit, landing.branch
                )
            run.rewind_clock()
        if not detail.HasField("origin"):
            await find_footing(self.shelf, opened, worktrees.repository)
        opened.task.branch = opened.task.branch or detail.origin.branch
        await site.open()
        await catch_up(site)
        while True:  # Guidance, or other checks, may come while git makes the result.
            tree = await Stages(run, site, crew, checking, reviewing).go_through()
            asked = _asked_of(opened)
            result = await result_of(worktrees, reviewing, tree)
            if asked == _asked_of(opened):
                break
        is_implementing = opened.approach.scope == Approach.SCOPE_IMPLEMENT
        # Nobody is there to see that a part of the work is left out.
        applies = detail.apply and is_implementing and not result.submodules
        obstacle = await _apply(run, worktrees.repository, tree) if applies else None

        def end(change: Change) -> None:
            store_result(change, opened, result)
            if not is_implementing:
                self._done(change, opened, summary(opened))
            elif applies and not obstacle:
                text = f"Result {result.number} is in the working tree, uncommitted."
                self._done(change, opened, text if result.changed else "It changed no file.")
            elif opened.task.automation and not (result.changed or result.submodules):
                self._done(change, opened, "It changed no file.")
            else:
                ask_for_approval(change, opened, obstacle.reason if obstacle else "")

        return end

    def _delivered(self, change: Change, opened: OpenTask, commit: str, branch: str) -> None:
        opened.record.ClearField("landing")
        opened.task.commit, opened.task.branch = commit, branch
        text = (
            f"Delivered to {named(branch)} as {commit[:10]}."
            if commit
            else "There was nothing to commit."
        )
        self._done(change, opened, text)

    def _done(self, change: Change, opened: OpenTask, text: str) -> None:
        if opened.approach.scope == Approach.SCOPE_IMPLEMENT:
            opened.note(change, FeedEntry(kind=FeedEntry.KIND_DELIVERED, text=text))
        opened.move(Task.STATE_DONE)
        opened.stand(Task.STATUS_UNSPECIFIED, text)
        opened.announce(change, opened.detail.result.report)
        self.shelf.unblock(change, opened.key)


async def _apply(run: Run, repository: Repository, tree: str) -> Wait | None:
    origin, now = run.opened.detail.origin, await repository.capture(SOURCE_COMMITTED)
    if now.branch != origin.branch:
        return Wait(f"It began on {named(origin.branch)}, and you are on {named(now.branch)} now.")
    run.is_applying = True
    return await repository.apply(origin, tree)


def _asked_of(opened: OpenTask) -> tuple[int, list[str]]:
    return len(opened.record.guidance), [*opened.approach.checks]


def _runs_things(approach: Approach) -> bool:
    checks = any(stage.kind == Stage.KIND_CHECK for stage in approach.stages)
    return checks or approach.scope == Approach.SCOPE_IMPLEMENT
