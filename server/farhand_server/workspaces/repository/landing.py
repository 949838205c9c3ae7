"""Makes the commit of a piece of work, and delivers it to a branch and its checkout."""

import contextlib
import time
from dataclasses import dataclass

from farhand_proto.approaches_pb2 import Origin
from farhand_server.workspaces.repository import branches, objects
from farhand_server.workspaces.repository.checkout import Carrying, InTheWay
from farhand_server.workspaces.repository.git import Failed, Git, lock
from farhand_server.workspaces.repository.names import listed, spelt
from farhand_server.workspaces.repository.objects import changes, merged, tree_of
from farhand_server.workspaces.repository.scanning import read_in

# An editor takes the index for moments at a time.
_INDEX_TRIES, _INDEX_PAUSE_SECONDS = 20, 0.05


@dataclass(frozen=True)
class Landing:
    # "" for the checkout's detached HEAD.
    branch: str
    # "" if there is no such branch yet.
    tip: str
    # "" if there is nothing to commit.
    commit: str
    tree: str
    # The branch is not where the work began, so checks should run again, on `proof`.
    moved: bool
    proof: str


@dataclass(frozen=True)
class Conflict:
    """The work must be put on the branch as it is now."""

    paths: list[str]


@dataclass(frozen=True)
class Wait:
    """The user has to do something first."""

    reason: str


@dataclass(frozen=True)
class Stale:
    """The branch has moved since the plan."""


def plan(
    git: Git, origin: Origin, tree: str, branch: str, message: str
) -> Landing | Conflict | Wait:
    tip = git.find(branches.ref_of(git, branch))
    parent = tip or origin.head
    began, now = tree_of(git, origin.head), tree_of(git, parent)
    result, conflicts = merged(git, origin.tree, now, tree)
    if conflicts:
        files = _as_checked_out(git, branch, now, conflicts)
        theirs = changes(git, began, now).keys() & merged(git, origin.tree, files, tree)[1]
        uncommitted = changes(git, now, files).keys() - theirs
        if rest := [spelt(path) for path in conflicts if path not in uncommitted]:
            return Conflict(rest)
        return Wait(
            f"The work builds on your uncommitted edits to {listed(conflicts)}, and cannot be "
            "committed without them. Commit those edits."
        )
    # The checks first ran beside the edits that the user had not committed, and may need them.
    proof, clashes = merged(git, began, now, tree)
    made = objects.commit(git, result, [parent], message) if result != now else ""
    return Landing(branch, tip, made, result, parent != origin.head, result if clashes else proof)


def rebased(git: Git, origin: Origin, branch: str) -> Origin:
    """The branch's tip, with those of the origin's uncommitted edits that still are so."""
    tip = git.find(branches.ref_of(git, branch)) or origin.head
    began, now = tree_of(git, origin.head), tree_of(git, tip)
    edits = changes(git, began, origin.tree)
    untouched = [*edits.keys() - changes(git, began, now).keys()]
    still = changes(git, now, _as_checked_out(git, branch, now, untouched))
    tree = objects.edited(git, now, {path: edits[path].new for path in untouched if path in still})
    return starting(git, tip, branch, now, tree)


def starting(git: Git, head: str, branch: str, committed: str, tree: str) -> Origin:
    is_clean = head and tree == committed
    commit = head if is_clean else objects.snapshot(git, tree, head, "Uncommitted edits")
    return Origin(head=head, branch=spelt(branch), commit=commit, tree=tree)


def land(git: Git, landing: Landing) -> Wait | Stale | None:
    """Files, then the index, then the ref: cut off, it leaves only uncommitted edits."""
    with lock("delivery", git.common):
        ref = branches.ref_of(git, landing.branch)
        if (tip := git.find(ref)) != landing.tip:
            is_in = tip and landing.commit and objects.is_ancestor(git, landing.commit, tip)
            return None if is_in else Stale()
        if not landing.commit:
            return None
        checkout = branches.checkout_of(git, landing.branch)
        try:
            branches.check_idle(git, landing.branch, checkout)
            with branches.held(checkout or git, ref, tip, landing.commit) as move:
                if checkout is None:
                    move()
                    return None
                if checkout.branch() != landing.branch:
                    return Stale()
                carrying = Carrying(checkout, tree_of(git, tip), landing.tree)
                with checkout.scratch_index(copied=True) as scratch:
                    staged = scratch.line("write-tree")
                wanted = carrying.onto("index", staged)
                with carrying.into_files(staged, sparsely=True):
                    _switch_index(checkout, staged, wanted)
                move()
                carrying.forget()
        except InTheWay as error:
            return _in_the_way(checkout or git, error)
        except branches.Busy as error:
            return Wait(str(error))
        except Failed as error:
            return Stale() if git.find(ref) != tip else Wait(str(error))
        with contextlib.suppress(Failed):
            checkout.run("update-index", "-q", "--ignore-submodules", "--refresh")
        return None


def apply(git: Git, origin: Origin, tree: str) -> Wait | None:
    carrying = Carrying(git, origin.tree, tree)
    try:
        with lock("delivery", git.common), carrying.into_files(origin.tree, sparsely=False):
            return None
    except InTheWay as error:
        return _in_the_way(git, error)


def _as_checked_out(git: Git, branch: str, tree: str, paths: list[str]) -> str:
    """`tree`, with `paths` as they are in the branch's checkout."""
    if not paths or not (checkout := branches.checkout_of(git, branch)):
        return tree
    with checkout.scratch_index() as scratch:
        scratch.run("read-tree", tree)
        read_in(scratch, paths, moves_submodules=True)
        return scratch.line("write-tree")


def _switch_index(git: Git, old: str, new: str) -> None:
    """Git refuses if the user has staged one of these files in the meantime."""
    for tries_left in reversed(range(_INDEX_TRIES)):
        try:
            git.run("read-tree", "-m", "-i", old, new)
            return
        except Failed as error:
            if not tries_left or "index.lock" not in str(error):
                raise
            time.sleep(_INDEX_PAUSE_SECONDS)


def _in_the_way(git: Git, error: InTheWay) -> Wait:
    return Wait(
        f"Your own changes to {listed(error.paths)} in {git.folder} are in the way. "
        "Commit, move or undo them."
    )
