"""Where a branch is checked out, whether git is busy with it, and holding it still."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from farhand_server.errors import Invalid, Refusal
from farhand_server.workspaces.repository.git import Failed, Git, lock, start
from farhand_server.workspaces.repository.names import split

_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_START": "bisection",
}
# These leave HEAD detached, and come back to the branch that they name.
_RETURNING = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


class Busy(Exception):
    """Its text says what the user must finish first."""


def ref_of(git: Git, branch: str) -> str:
    """No branch stands for the checkout's detached HEAD."""
    if not branch:
        if now := git.branch():
            raise Refusal(
                f"The work began on no branch, and {git.folder} is now on {now}. "
                "Name the branch that it is for."
            )
        return "HEAD"
    ref = f"refs/heads/{branch}"
    is_odd = branch in ("HEAD", "@") or branch[0] == "-" or "\0" in branch
    if is_odd or git.run("check-ref-format", "--normalize", ref, accept=(0, 1)) != os.fsencode(
        f"{ref}\n"
    ):
        raise Invalid(f"{branch!r} cannot be the name of a branch.")
    return ref


def checkout_of(git: Git, branch: str) -> Git | None:
    if git.branch() == branch:
        return git
    with lock("worktrees", git.common):
        fields = split(git.run("worktree", "list", "--porcelain", "-z"))
    folder = Path()
    for field in fields:
        if field.startswith("worktree "):
            folder = Path(field.removeprefix("worktree "))
        elif field == f"branch refs/heads/{branch}" and folder.is_dir():
            for own in git.common.glob("worktrees/*"):
                if (own / _text(own / "gitdir")).resolve() == (folder / ".git").resolve():
                    return git.at(folder, own)
            # A submodule's main checkout is listed by its git folder.
            return git.at((folder / git.config.get("core.worktree", "")).resolve(), git.common)
    return None


def check_idle(git: Git, branch: str, checkout: Git | None) -> None:
    for own in (git.common, *git.common.glob("worktrees/*")):
        is_wanted = checkout and checkout.own == own
        names = {_text(own / name).removeprefix("refs/heads/") for name in _RETURNING}
        if is_wanted or (branch and branch in names):
            for name, work in _UNDER_WAY.items():
                if (own / name).exists():
                    raise Busy(f"A {work} of {branch or 'HEAD'} is under way. Finish or abort it.")
    if checkout and checkout.run("ls-files", "--unmerged"):
        raise Busy(f"{checkout.folder} has conflicts that are not resolved. Resolve them.")


@contextlib.contextmanager
def held(git: Git, ref: str, old: str, new: str) -> Iterator[Callable[[], None]]:
    """Lock `ref` at `old`, and give the function that moves it. If the engine dies, git lets go."""
    command: list[str | Path] = ["git", "-c", "core.filesRefLockTimeout=1000", "update-ref"]
    command += ["-m", "farhand: deliver", "--stdin"]
    with start(command, git.folder, git.variables) as process:

        def tell(lines: str, answer: bytes) -> None:
            assert process.stdin and process.stdout and process.stderr
            process.stdin.write(os.fsencode(lines))
            process.stdin.flush()
            if answer not in iter(process.stdout.readline, b""):
                said = process.stderr.read().decode(errors="replace").strip().partition("\n")[0]
                raise Failed(f"git cannot move {ref}: {said}")

        tell(f"start\nupdate {ref} {new} {old or '0' * len(new)}\nprepare\n", b"prepare: ok\n")
        yield lambda: tell("commit\n", b"commit: ok\n")


def _text(file: Path) -> str:
    return os.fsdecode(file.read_bytes()).strip() if file.is_file() else ""
