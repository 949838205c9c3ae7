"""Trees and commits: compared, merged and made, with no working file touched."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from farhand_server.workspaces.repository.git import Failed, Git
from farhand_server.workspaces.repository.names import joined, split

SUBMODULE = "160000"


class Change(NamedTuple):
    """Each side is "MODE ID", or "" where there is no file."""

    old: str
    new: str


def tree_of(git: Git, commit: str) -> str:
    """The empty tree for no commit."""
    return git.line("rev-parse", f"{commit}^{{tree}}") if commit else git.line("mktree")


def changes(git: Git, old: str, new: str) -> dict[str, Change]:
    if old == new:
        return {}
    fields = split(git.run("diff-tree", "-r", "-z", "--ignore-submodules=none", old, new, "--"))
    found = {}
    for record, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, kind = record[1:].split()
        found[path] = Change(
            "" if kind == "A" else f"{old_mode} {old_id}",
            "" if kind == "D" else f"{new_mode} {new_id}",
        )
    return found


def edited(git: Git, tree: str, entries: Mapping[str, str]) -> str:
    """`tree` with these entries put in, and the empty ones taken out."""
    if not entries:
        return tree
    gone = f"0 {'0' * len(tree)}"
    records = sorted(f"{entry or gone}\t{path}" for path, entry in entries.items())
    with git.scratch_index() as scratch:
        scratch.run("read-tree", tree)
        scratch.run("update-index", "-z", "--index-info", feed=joined(records))
        return scratch.line("write-tree")


def merged(git: Git, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
    """Three trees merged, and the paths in conflict, which are marked in the result."""
    if base == ours:
        return theirs, []
    if theirs in (base, ours):
        return ours, []
    # Before 2.40, merge-tree takes its base only from the history.
    root = snapshot(git, base, "")
    sides = snapshot(git, ours, root), snapshot(git, theirs, root)
    options = "--write-tree", "-z", "--name-only", "--no-messages"
    # A file stays in the folder that it was put in, even if the other side moved its neighbours.
    command = "-c", "merge.directoryRenames=false", "merge-tree", *options, *sides
    if not (output := split(git.run(*command, accept=(0, 1)))):
        raise Failed(f"git could not merge in {git.folder} on {os.uname().nodename}.")
    tree, *paths = output
    # Where a file meets a folder, git names it after its side.
    for side in sides:
        paths = [path.removesuffix(f"~{side}") for path in paths]
    return tree, sorted({*filter(None, paths)})


def snapshot(git: Git, tree: str, parent: str, message: str = "Work in progress") -> str:
    """A commit of the engine's own."""
    named = git.using(**_stand_in("AUTHOR"), **_stand_in("COMMITTER"))
    parents = ("-p", parent) if parent else ()
    return named.line("commit-tree", "--no-gpg-sign", *parents, "-m", message, tree)


def commit(git: Git, tree: str, parents: list[str], message: str) -> str:
    """A commit in the user's name, signed if theirs are."""
    for role in ("AUTHOR", "COMMITTER"):
        if not git.run("var", f"GIT_{role}_IDENT", accept=(0, 128)):
            git = git.using(**_stand_in(role))
    options = [word for parent in parents if parent for word in ("-p", parent)]
    options += ["-S"] if git.is_on("commit.gpgsign") else []
    text = message.replace("\0", "").strip().encode(errors="replace") + b"\n"
    return git.line("-c", "i18n.commitEncoding=UTF-8", "commit-tree", *options, tree, feed=text)


def keep(git: Git, ref: str, tree: str, parent: str) -> None:
    made = snapshot(git, tree, parent)
    git.run("-c", "core.filesRefLockTimeout=5000", "update-ref", "--create-reflog", ref, made)


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    return not git.run("rev-list", "-1", older, f"^{newer}", "--")


def _stand_in(role: str) -> dict[str, str]:
    return {f"GIT_{role}_NAME": "Farhand", f"GIT_{role}_EMAIL": "farhand@localhost"}
