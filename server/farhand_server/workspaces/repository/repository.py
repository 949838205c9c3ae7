"""What the engine does with a user's repository. Each call runs off the loop, and to its end."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from farhand_proto.approaches_pb2 import SOURCE_COMMITTED, SOURCE_WITH_NEW, Origin, Source
from farhand_server.workspaces.repository import landing as delivery
from farhand_server.workspaces.repository import objects, remotes
from farhand_server.workspaces.repository.git import Git, off_loop, opened
from farhand_server.workspaces.repository.landing import Conflict, Landing, Stale, Wait
from farhand_server.workspaces.repository.patches import Diff, diff
from farhand_server.workspaces.repository.scanning import files_as_tree

T = TypeVar("T")


class Repository:
    def __init__(self, top: Path, variables: Mapping[str, str]) -> None:
        self.top = top
        self.variables = variables

    async def do(self, work: Callable[[Git], T]) -> T:
        return await off_loop(lambda: work(opened(self.top, self.variables)))

    async def capture(self, source: Source.ValueType) -> Origin:
        """The checkout as it stands. Neither its index nor its files are touched."""
        return await self.do(lambda git: _capture(git, source))

    async def tip_of(self, branch: str) -> Origin | None:
        """A branch as it is committed, if it exists."""
        return await self.do(lambda git: _tip_of(git, branch))

    async def holds(self, origin: Origin, commit: str) -> bool:
        """Whether `origin` has that commit, or its change, as after a squash or a rebase."""
        return await self.do(lambda git: _holds(git, origin, commit))

    async def diff(self, base: str, tree: str, page: str = "", *, patches: bool = True) -> Diff:
        """Each side is a tree or a commit, and an empty `base` is no commit at all."""
        return await self.do(
            lambda git: diff(git, base or objects.tree_of(git, base), tree, page, patches)
        )

    async def keep(self, ref: str, tree: str, parent: str) -> None:
        await self.do(lambda git: objects.keep(git, ref, tree, parent))

    async def plan(
        self, origin: Origin, tree: str, branch: str, message: str
    ) -> Landing | Conflict | Wait:
        """The commit of the change from `origin` to `tree`, and nothing else, on `branch`."""
        return await self.do(lambda git: delivery.plan(git, origin, tree, branch, message))

    async def land(self, landing: Landing) -> Wait | Stale | None:
        """After a kill at any point, the same call finishes the job."""
        return await self.do(lambda git: delivery.land(git, landing))

    async def apply(self, origin: Origin, tree: str) -> Wait | None:
        """Make the change from `origin` to `tree` in the working files alone."""
        return await self.do(lambda git: delivery.apply(git, origin, tree))

    async def push(self, branch: str) -> str:
        return await self.do(lambda git: remotes.push(git, branch))

    async def pull_request(
        self, origin: Origin, tree: str, name: str, title: str, body: str, *, draft: bool
    ) -> str:
        """Push the change as the branch `name`. Returns the URL of its pull request."""
        return await self.do(
            lambda git: remotes.pull_request(git, origin, tree, name, title, body, draft)
        )


def _may_differ(git: Git, head: str) -> bool:
    asked = "diff-index", "--name-only", "--ignore-submodules=dirty", head, "--"
    return not head or bool(git.run(*asked))


def _tip_of(git: Git, branch: str) -> Origin | None:
    if not (tip := git.find(f"refs/heads/{branch}")):
        return None
    tree = objects.tree_of(git, tip)
    return delivery.starting(git, tip, branch, tree, tree)


def _holds(git: Git, origin: Origin, commit: str) -> bool:
    if not git.find(f"{commit}^{{commit}}"):
        return False
    if objects.is_ancestor(git, commit, origin.commit):
        return True
    before, after = (objects.tree_of(git, each) for each in (git.find(f"{commit}^"), commit))
    return objects.merged(git, before, origin.tree, after) == (origin.tree, [])


def _capture(git: Git, source: Source.ValueType) -> Origin:
    asked = "rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD", "--"
    found = git.run(*asked, accept=(0, 128)).decode(errors="surrogateescape").split("\n")
    if len(found) > 3:
        head, committed, name = found[:3]
        branch = "" if name == "HEAD" else name.removeprefix("refs/heads/")
    else:
        head, committed, branch = "", objects.tree_of(git, ""), git.branch()
    tree = committed
    if source == SOURCE_WITH_NEW or (source != SOURCE_COMMITTED and _may_differ(git, head)):
        tree = files_as_tree(git, new=source == SOURCE_WITH_NEW)
        if not head and tree == committed:
            # Straight after `git init`, the new files are all that there is to work on.
            tree = files_as_tree(git, new=True)
    return delivery.starting(git, head, branch, committed, tree)
