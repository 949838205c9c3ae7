"""Runs the gate's reviews as tasks, and turns their verdicts into approvals."""

import functools
import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.approaches_pb2 import Approach, Origin
from farhand_proto.conversations_pb2 import Place
from farhand_proto.events_pb2 import Conversation, Event
from farhand_proto.reviews_pb2 import ReviewRequest
from farhand_proto.tasks_pb2 import AddTaskRequest
from farhand_proto.work_pb2 import Brief, Task, Verdict
from farhand_server.agents.history import History
from farhand_server.conversations.environments import Means
from farhand_server.conversations.rows import governing
from farhand_server.errors import Invalid, Refusal
from farhand_server.permissions.gate.hooks import GateFolder
from farhand_server.reviews.panel import REVIEWERS, Panel, is_gated
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.tasks.intake import Draft, Intake
from farhand_server.tasks.opened import OpenTask
from farhand_server.tasks.sponsor import Sponsor, sponsor_of
from farhand_server.tools.desk import Reviewer
from farhand_server.workspaces.repository import Landing, Repository, objects, source_of
from farhand_server.workspaces.repository.git import Git
from farhand_server.workspaces.repository.landing import starting
from farhand_server.workspaces.repository.scanning import files_as_tree

_MOST_REJECTIONS = 3


@dataclass(frozen=True)
class Reviews:
    intake: Intake
    panel: Panel
    gate: GateFolder

    async def start(self, request: ReviewRequest, command: Command) -> Task:
        sponsor = Sponsor(command.caller, request.environment)
        draft, repository = await self._prepare(request, sponsor)
        task = self._add(change := Change(), draft, repository, sponsor)
        return await command.commit(change, task)

    def for_a_turn(self, row: Conversation, history: History, means: Means) -> Reviewer | None:
        if row.task or row.scratch or not (turn := history.turn):
            return None
        request = ReviewRequest(place=Place(workspace=str(governing(row))), conversation=row.id)
        request.model, request.yolo = turn.started.model, turn.started.yolo
        return functools.partial(self._ask, request, sponsor_of(turn.started, means))

    def hear(self, change: Change, event: Event) -> None:
        task = event.task_changed
        if task.state != Task.STATE_DONE or not (note := self._note(task.key)).exists():
            return
        repository, opened = note.read_text(), self.intake.shelf.open(task.key)
        origin, verdicts = opened.detail.origin, opened.record.verdicts
        bound = [v for v in verdicts if (v.tree, v.base) == (origin.tree, origin.head or v.base)]
        is_approved = sum(v.decision == Verdict.DECISION_APPROVE for v in bound) >= REVIEWERS
        self.gate.record(repository, origin.tree, origin.head, approved=is_approved)
        self._set_rejections(repository, 0 if is_approved else self._rejections(repository) + 1)
        note.unlink()

    async def guard(self, opened: OpenTask, landing: Landing) -> None:
        """For a task that was made before the gate was turned on."""
        task = opened.task
        if is_gated(opened.approach) or not self.panel.is_on(Path(task.project)):
            return
        variables = await self.panel.environments.for_the_engine()
        repository = await Repository(Path(task.repo), variables).do(lambda git: str(git.common))
        if not self.gate.is_approved(repository, landing.tree, landing.tip):
            raise Refusal(
                f'The review gate is on. Run "farhand review --tree {landing.tree}" in {task.repo} '
                "with the branch checked out, and approve again."
            )

    async def _ask(
        self, template: ReviewRequest, sponsor: Sponsor, about: str, tree: str, repo: str
    ) -> str:
        request = ReviewRequest(about=about, tree=tree, repo=repo)
        request.MergeFrom(template)
        draft, repository = await self._prepare(request, sponsor)
        origin = draft.record.detail.origin
        if self.gate.is_approved(repository, origin.tree, origin.head):
            return f"Both reviewers have approved the tree {origin.tree} already. Commit it."
        key = self._add(change := Change(), draft, repository, sponsor).key
        await self.intake.shelf.open(key).commit(change)
        await self.intake.runs.settled(key)
        opened = self.intake.shelf.open(key)
        if opened.task.state != Task.STATE_DONE:
            raise Refusal(f"The review {key} waits for the user. {opened.task.activity}")
        if self.gate.is_approved(repository, origin.tree, origin.head):
            lead = f"Both reviewers approve.\nCommit exactly the tree {origin.tree}."
        else:
            lead = "It is not approved.\nMend what they found, and ask again."
        said = (f"{v.seat}: {v.findings or 'No findings.'}" for v in opened.record.verdicts)
        return "\n\n".join([lead, *said])

    async def _prepare(self, request: ReviewRequest, sponsor: Sponsor) -> tuple[Draft, str]:
        opening = self.intake.opening
        if not re.fullmatch(r"[0-9a-f]{7,64}|", tree := request.tree.strip().lower()):
            raise Invalid("A tree is named by its hash.")
        row = opening.rows.get(request.conversation)
        worktree = Path(row.workspace) if row and row.checkout else None
        adding = AddTaskRequest(place=request.place, model=request.model, yolo=request.yolo)
        adding.repo = str(source_of(worktree).top) if worktree else request.repo
        adding.when, about = adding.WHEN_NOW, request.about.strip()
        adding.brief.CopyFrom(Brief(outcome=f"Review for a commit{': ' * bool(about)}{about}"))
        adding.approach.CopyFrom(Approach(name="review", scope=Approach.SCOPE_REVIEW))
        project = opening.project(request.place, sponsor.environment, sponsor.caller)
        await self.panel.seat(adding.approach, project.path, sponsor)
        draft = await self.intake.prepare(adding, sponsor)
        means = await opening.environments.for_commands(sponsor.environment, sponsor.caller)
        top = Path(draft.record.detail.task.repo)

        def look(git: Git) -> tuple[Origin, str]:
            there = git.at(worktree, source_of(worktree).own) if worktree else git
            return _to_commit(there, tree), str(git.common)

        origin, repository = await Repository(top, means.variables).do(look)
        draft.record.detail.origin.CopyFrom(origin)
        if request.more:
            self._set_rejections(repository, 0)
        return draft, repository

    def _add(self, change: Change, draft: Draft, repository: str, sponsor: Sponsor) -> Task:
        if self._rejections(repository) >= _MOST_REJECTIONS:
            raise Refusal(
                f"{_MOST_REJECTIONS} reviews in a row have rejected this work, so reviews have "
                'stopped. Only the user can allow more: "/review more" or "farhand review --more".'
            )
        task = self.intake.add(change, draft, sponsor)
        self.gate.home.make(self._note(task.key).parent)
        self._note(task.key).write_text(repository)
        return task

    def _note(self, name: str) -> Path:
        """By a task's key, the repository that it reviews. By a repository, its rejections."""
        return self.gate.home.state / "reviews" / hashlib.sha256(os.fsencode(name)).hexdigest()

    def _rejections(self, repository: str) -> int:
        return len(note.read_text()) if (note := self._note(repository)).exists() else 0

    def _set_rejections(self, repository: str, count: int) -> None:
        self.gate.home.make(self._note(repository).parent)
        self._note(repository).write_text("x" * count)


def _to_commit(git: Git, named: str) -> Origin:
    head = git.find("HEAD")
    committed = objects.tree_of(git, head)
    if named:
        if not (tree := git.find(f"{named}^{{tree}}")):
            raise Invalid(f"{git.folder} has no tree {named}.")
    else:
        with git.scratch_index(copied=True) as scratch:
            tree = scratch.line("write-tree")
        tree = files_as_tree(git, new=True) if tree == committed else tree
    if tree == committed and not named:
        raise Refusal(f"{git.folder} has no changes to review.")
    return starting(git, head, git.branch(), committed, tree)
