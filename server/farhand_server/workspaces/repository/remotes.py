"""Pushes and pull requests: in the user's checkout, with their own hooks and sign-in."""

import json
import re

from farhand_proto.approaches_pb2 import Origin
from farhand_server.errors import Refusal
from farhand_server.workspaces.repository import branches, objects
from farhand_server.workspaces.repository.git import Git, program, run
from farhand_server.workspaces.repository.names import listed


def push(git: Git, branch: str) -> str:
    if not branch:
        raise Refusal("The work is on no branch, so there is none to push.")
    ref, remote = branches.ref_of(git, branch), _remote(git, branch)
    _push(git, remote, ref, ref)
    return f"Pushed {branch} to {remote}."


def pull_request(
    git: Git, origin: Origin, tree: str, name: str, title: str, body: str, draft: bool
) -> str:
    ref, remote = branches.ref_of(git, name), _remote(git, origin.branch)
    program("gh", git.plain["PATH"])
    began = objects.tree_of(git, origin.head)
    result, conflicts = objects.merged(git, origin.tree, began, tree)
    if conflicts:
        raise Refusal(
            f"The work builds on edits to {listed(conflicts)} that were not committed when it "
            "began. Commit them, approve the work and push the branch."
        )
    if result == began:
        raise Refusal("The work changes nothing, so there is nothing to pull.")
    # A later result goes on top of the one before, so that no push is forced.
    record = f"refs/farhand/pulls/{name}"
    made = last = git.find(record)
    if not last or objects.tree_of(git, last) != result:
        has_head = last and origin.head and objects.is_ancestor(git, origin.head, last)
        parents = [last] if has_head else [last, origin.head]
        made = objects.commit(git, result, parents, f"{title}\n\n{body}")
        git.run("update-ref", record, made)
    _push(git, remote, made, ref)
    for each in json.loads(_gh(git, "list", f"--head={name}", "--json=url,headRefOid")):
        if each["headRefOid"] in (made, last):
            return str(each["url"])
    options = [f"--head={_owner(git, remote)}{name}", f"--title={title}", "--body-file=-"]
    if origin.branch and git.find(f"refs/remotes/{remote}/{origin.branch}"):
        options.append(f"--base={origin.branch}")
    options += ["--draft"] if draft else []
    return _gh(git, "create", *options, feed=body).strip().rpartition("\n")[2]


def _remote(git: Git, branch: str) -> str:
    """The one that `git push` would choose."""
    known = [match[1] for key in git.config if (match := re.fullmatch(r"remote\.(.+)\.url", key))]
    keys = f"branch.{branch}.pushremote", "remote.pushdefault", f"branch.{branch}.remote"
    choices = [*(git.config.get(key) for key in keys), "origin", *(known * (len(known) == 1))]
    if remote := next((each for each in choices if each in known), None):
        return remote
    if known:
        raise Refusal(
            f'{git.folder} has several remotes. Set "remote.pushDefault" with git config.'
        )
    raise Refusal(f'{git.folder} has no remote. Add one with "git remote add origin URL".')


def _owner(git: Git, remote: str) -> str:
    """Where there is an upstream, gh asks that to pull, and must be told whose fork it is."""
    owner = re.search(r"[:/]([\w.-]+)/[^/]+/?$", git.config[f"remote.{remote}.url"])
    is_fork = remote != "upstream" and "remote.upstream.url" in git.config
    return f"{owner[1]}:" if owner and is_fork else ""


def _push(git: Git, remote: str, source: str, ref: str) -> None:
    run(["git", "push", "--no-follow-tags", "--", remote, f"{source}:{ref}"], git.folder, git.plain)


def _gh(git: Git, *arguments: str, feed: str = "") -> str:
    variables = {**git.plain, "GH_PROMPT_DISABLED": "1", "GH_FORCE_TTY": "", "CLICOLOR_FORCE": "0"}
    return run(["gh", "pr", *arguments], git.folder, variables, feed.encode()).decode()
