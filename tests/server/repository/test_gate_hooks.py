"""What git itself refuses under the review gate, whatever the command line was."""

from pathlib import Path

import pytest

from farhand_proto.home import Home
from farhand_server.permissions.gate.commands import refused
from farhand_server.permissions.gate.hooks import GateFolder
from farhand_server.settings.files import SettingsFiles
from farhand_server.workspaces.repository.git import configured
from harness.repos import Repo, write


def test_only_approved_trees_reach_a_branch_and_pulls_pass(repo, tmp_path):
    gate, agent = GateFolder(Home(tmp_path / "home")), Repo(repo.top)
    agent.variables = configured(agent.variables, gate.settings(repo.top))
    write(repo.top, {".git/hooks/commit-msg": '#!/bin/sh\necho hooked >>"$1"'})
    (repo.top / ".git/hooks/commit-msg").chmod(0o755)
    repo.git("clone", "-q", repo.top, tmp_path / "other")
    repo.git("remote", "add", "origin", tmp_path / "other")
    other = Repo(tmp_path / "other")
    other.variables = agent.variables

    def head():
        return repo.git("rev-parse", "HEAD").strip()

    def is_refused(*words):
        before = repo.git("show-ref")
        with pytest.raises(AssertionError, match="The review gate"):
            agent.git(*words)
        return repo.git("show-ref") == before

    def approve(repository=str(repo.top / ".git")):
        gate.record(repository, repo.git("write-tree").strip(), head(), approved=True)

    other.commit({"theirs": "outside the project, nothing is gated"})
    agent.git("pull", "-q", "origin", "main")
    assert "nothing to commit" in agent.git("commit", "-m", "Forgot to add", check=False)
    # As an installer of hooks does. The next command has the gate's again.
    Path(agent.git("config", "core.hooksPath").strip(), "reference-transaction").unlink()
    gate.settings(repo.top)
    assert is_refused("commit", "--allow-empty", "-m", "Nothing")
    repo.write({"a": "work"})
    repo.git("add", "a")
    approve(str(other.top / ".git"))
    assert is_refused("commit", "-m", "Work")
    assert is_refused("commit", "--no-verify", "-m", "Work")
    assert is_refused("stash")
    approve()
    repo.write({"a": "formatted"})
    assert is_refused("commit", "-am", "Work")
    agent.git("commit", "-m", "Work")
    assert "hooked" in repo.git("log", "-1")
    assert is_refused("commit", "--amend", "--no-verify", "-m", "Other")
    assert is_refused("reset", "--soft", "HEAD~")
    loose = agent.git("commit-tree", "-p", "HEAD", "-m", "Loose", "HEAD~^{tree}").strip()
    assert is_refused("branch", "loose", loose)
    assert is_refused("push", "origin", f"{loose}:refs/heads/loose")
    repo.commit({"a": "the user's own"})
    other.commit({"theirs": "more"})
    agent.git("fetch", "-q")
    assert is_refused("rebase", "origin/main")
    assert is_refused("push", "--force", "origin", "main")
    agent.git("pull", "-q", "--no-rebase", "--no-edit", "origin", "main")
    agent.git("switch", "-qc", "feature")
    agent.git("push", "-q", "origin", "feature")
    agent.git("pack-refs", "--all")

    # A review is against HEAD, so it could not open a chain of commits made on no branch.
    second = agent.git("commit-tree", "-p", loose, "-m", "Second", "HEAD^{tree}").strip()
    with pytest.raises(AssertionError, match="git merge --squash"):
        agent.git("branch", "chain", second)


@pytest.mark.parametrize(
    ("machines", "projects", "is_on"),
    [
        ("", "", False),
        ("", "gate = true", True),
        ("gate = true", "gate = false", True),
        ("", "gate = yes", True),
    ],
)
def test_a_project_can_only_turn_it_on(tmp_path, machines, projects, is_on):
    files = {"home/config.toml": machines, "app/.farhand/config.toml": projects}
    write(tmp_path, {name: f"[review]\n{text}" for name, text in files.items()})
    loaded = SettingsFiles(Home(tmp_path / "home")).load(tmp_path / "app")
    assert loaded.settings.review.gate == is_on


@pytest.mark.parametrize(
    ("command", "what"),
    [
        ("git add -A && git -C . commit --amen", "amending"),
        ("sh -c 'git stash -u'", "stashing"),
        ("/usr/bin/git rebase main", "rebasing"),
        ("git push -uf origin main", "a forced push"),
        ("git push origin +main", "a forced push"),
        ("git reset --hard HEAD~1", "taking commits off a branch"),
        ("git reset --hard; git reset --hard HEAD; git reset HEAD~ -- a", ""),
        ("git commit -anm x", "skipping git's hooks"),
        ("git -c core.hooksPath=/dev/null commit -m x", "skipping git's hooks"),
        ("git commit -am --amend; git stash list; git push --follow-tags -n; git pull", ""),
        ("git commit -m 'Never git stash' && grep rebase notes", ""),
    ],
)
def test_the_parsed_command(command, what):
    assert refused(command, Path("/")) == what
