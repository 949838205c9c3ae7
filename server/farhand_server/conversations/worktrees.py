"""A chat in a worktree of its own: making that, bringing its work back, and removing it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.approaches_pb2 import SOURCE_TRACKED, Origin
from farhand_proto.events_pb2 import Conversation
from farhand_proto.worktrees_pb2 import ApplyWorktreeReply, ApplyWorktreeRequest
from farhand_server.conversations.environments import Environments
from farhand_server.conversations.rows import Rows, check_no_seat, governing
from farhand_server.errors import Refusal
from farhand_server.settings.files import SettingsFiles
from farhand_server.store.receipts import Command
from farhand_server.store.store import Change
from farhand_server.workspaces.repository import Repository, Worktree, source_of
from farhand_server.workspaces.repository.finding import is_top


@dataclass(frozen=True)
class ChatWorktrees:
    rows: Rows
    settings: SettingsFiles
    environments: Environments

    async def make(self, row: Conversation, top: Path, variables: Mapping[str, str]) -> None:
        """On a branch of its own. What the user has not committed is uncommitted there too."""
        worktree = worktree_of(row, variables, top)
        origin = await worktree.repository.capture(SOURCE_TRACKED)
        include = self.settings.load(governing(row)).sound().settings.project.include
        if await worktree.make(start := origin.head or origin.commit, include):
            await worktree.reset(origin.tree)
            await worktree.repository.keep(_applied(row), origin.tree, start)
            await worktree.do(lambda folder: folder.attach(_branch(row)))

    async def apply(self, request: ApplyWorktreeRequest, command: Command) -> ApplyWorktreeReply:
        check_no_seat(row := self.rows.by_prefix(request.conversation))
        if not row.checkout:
            raise Refusal("That conversation has no worktree. Its changes are in the checkout.")
        means = await self.environments.for_commands(request.environment, command.caller)
        worktree = worktree_of(row, means.variables)
        repository, tree = worktree.repository, await worktree.save()
        base = await repository.do(lambda git: git.line("rev-parse", f"{_applied(row)}^{{tree}}"))
        command.caller.check()
        if wait := await repository.apply(Origin(tree=base), tree):
            raise Refusal(f"Nothing was applied. {wait.reason}")
        await repository.keep(_applied(row), tree, "")
        changed = (await repository.diff(base, tree, patches=False)).changed
        reply = ApplyWorktreeReply(checkout=str(repository.top), changed=changed)
        reply.submodules.extend(await worktree.changed_submodules())
        return await command.commit(Change(), reply)

    async def remove(self, row: Conversation) -> None:
        """Its work goes to a ref first. With no repository to hold that, the folder stays."""
        if row.checkout and Path(row.workspace).is_dir():
            worktree = worktree_of(row, await self.environments.for_the_engine())
            if is_top(worktree.repository.top):
                start = await worktree.do(lambda folder: folder.record.base)
                await worktree.remove()
                # The branch goes only if nothing was committed on it.
                dropping = "update-ref", "-d", _branch(row), start
                await worktree.repository.do(lambda git: git.run(*dropping, accept=(0, 1)))


def worktree_of(
    row: Conversation, variables: Mapping[str, str], top: Path | None = None
) -> Worktree:
    path = Path(row.workspace)
    repository = Repository(top or source_of(path).top, variables)
    return Worktree(repository, path, f"refs/farhand/{path.name}/work")


def _applied(row: Conversation) -> str:
    return f"refs/farhand/{Path(row.workspace).name}/applied"


def _branch(row: Conversation) -> str:
    return f"refs/heads/farhand/{Path(row.workspace).name}"
