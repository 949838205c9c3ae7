"""A result lands as exactly its diff, and nothing of the user's is lost."""

import os
import subprocess

import pytest

from farhand_proto.approaches_pb2 import SOURCE_WITH_NEW
from farhand_server.errors import Invalid, Refusal
from farhand_server.workspaces.repository import Conflict, Stale, Wait
from harness.repos import Repo, files_in, lines, write

pytestmark = pytest.mark.anyio


async def test_edits_in_the_same_file_stay_staged_and_unstaged(repo):
    repo.write({"a": lines(l2="staged")})
    repo.git("add", "a")
    repo.write({"a": lines(l2="staged", l9="unstaged"), "later": ""})
    repo.git("add", "-N", "later")
    (repo.top / "a").chmod(0o600)
    index = (repo.top / ".git/index").read_bytes()
    origin, tree = await repo.work(
        {"a": lines(l2="staged", l9="unstaged", l20="task"), "n/ew": "n"}
    )
    assert (repo.top / ".git/index").read_bytes() == index
    plan = await repo.repository.plan(origin, tree, "main", "The work")
    assert not plan.moved
    for _ in range(2):
        assert await repo.repository.land(plan) is None
        assert repo.git("show", "HEAD:a") == lines(l20="task")
        assert repo.git("show", ":a") == lines(l2="staged", l20="task")
        assert files_in(repo.top)["a"] == lines(l2="staged", l9="unstaged", l20="task")
        assert repo.status() == ["MM a", " A later"]
    assert repo.git("log", "--format=%an %s") == "User The work\nUser Theirs\n"
    assert (repo.top / "a").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("work", "theirs"),
    [
        ({"a": lines(l5="task")}, {"a": lines(l5="user")}),
        ({"a": None}, {"a": lines(l5="user")}),
        ({"new": "task"}, {"new": "user"}),
        ({"new/file": "task"}, {"new": "user"}),
        ({"new": "task"}, {"new/deep/kept.log": "user"}),
        ({".gitignore": "", "x.log": "task"}, {"x.log": "user"}),
    ],
)
async def test_what_is_in_the_way_holds_all_of_it_until_it_is_moved(repo, work, theirs):
    origin, tree = await repo.work({**work, "src/b": "task\n"})
    repo.write(theirs)
    before = repo.state()
    for outcome in (await repo.deliver(origin, tree), await repo.repository.apply(origin, tree)):
        assert isinstance(outcome, Wait)
        assert next(iter(theirs)) in outcome.reason
    assert repo.state() == before
    repo.git("stash", "--all")
    assert await repo.deliver(origin, tree) is None
    assert repo.status() == []


async def test_work_that_builds_on_uncommitted_edits_waits_for_their_commit(repo):
    repo.write({"a": lines(l5="user"), "draft": "user\n"})
    origin, tree = await repo.work({"a": lines(l5="both"), "draft": "both\n"}, SOURCE_WITH_NEW)
    assert "uncommitted edits to a, draft" in (await repo.deliver(origin, tree)).reason
    repo.write({"draft": None})
    assert await repo.deliver(origin, tree) == Conflict(["draft"])
    repo.commit({"a": lines(l5="user"), "draft": "user\n"})
    assert await repo.deliver(origin, tree) is None
    assert repo.git("show", "HEAD:a", "HEAD:draft") == lines(l5="both") + "both\n"


async def test_a_moved_branch_is_merged_or_goes_back_to_the_worktree(repo):
    repo.write({"src/b": "uncommitted\n"})
    origin, worktree = await repo.begin()
    write(worktree.path, {"a": lines(l5="task")})
    tree = await worktree.save()
    stale = await repo.repository.plan(origin, tree, "main", "The work")
    repo.commit({"a": lines(l20="theirs")})
    assert await repo.repository.land(stale) == Stale()
    plan = await repo.repository.plan(origin, tree, "main", "The work")
    assert plan.moved
    assert repo.git("show", f"{plan.proof}:a") == lines(l5="task", l20="theirs")
    assert repo.git("show", f"{plan.proof}:src/b", f"{plan.commit}:src/b") == "uncommitted\nb\n"

    repo.commit({"a": lines(l5="theirs", l20="theirs")})
    assert await repo.deliver(origin, tree) == Conflict(["a"])
    new, conflicts = await worktree.update(origin, "main")
    marked = files_in(worktree.path)
    assert await worktree.update(origin, "main") == (new, ["a"])
    assert files_in(worktree.path) == marked
    assert await worktree.unresolved(conflicts) == ["a"]
    assert repo.git("status", "--porcelain", cwd=worktree.path) == " M a\n"
    write(worktree.path, {"a": lines(l5="both", l20="theirs")})
    assert await worktree.unresolved(conflicts) == []
    assert await repo.deliver(new, await worktree.save()) is None
    assert repo.status() == [" M src/b"]


@pytest.mark.parametrize("hashing", ["sha1", "sha256"])
async def test_odd_names_modes_links_and_binaries_from_no_commits(tmp_path, hashing):
    repo = Repo(tmp_path / "odd app", None, f"--object-format={hashing}")
    names = [
        "-f",
        "a b",
        "new\nline",
        'q"\\',
        "*",
        ":(top)x",
        "é",
        os.fsdecode(b"\xff"),
        "d/f",
        "f",
    ]
    origin, worktree = await repo.begin()
    assert (origin.head, origin.branch) == ("", "main")
    write(worktree.path, {**dict.fromkeys(names, "one\r\n"), "bin": "\0\1", "turns": "x"})
    (worktree.path / "link").symlink_to("nowhere")
    assert await repo.deliver(origin, await worktree.tree()) is None
    assert files_in(repo.top) == files_in(worktree.path)

    origin, worktree = await repo.begin()
    write(worktree.path, {**dict.fromkeys(names, "two"), "bin": "\0\2", "turns": None})
    write(worktree.path, {"d/f": None, "f": None, "f/d": "folder", "link": None})
    (worktree.path / "d").rmdir()
    (worktree.path / "d").symlink_to("f")
    (worktree.path / "turns").symlink_to("bin")
    (worktree.path / "-f").chmod(0o755)
    tree = await worktree.tree()
    diff = await repo.repository.diff(origin.tree, tree)
    assert "\\xff" in [file.path for file in diff.files]
    repo.git("apply", "--cached", feed="".join(file.patch for file in diff.files).encode())
    assert repo.git("write-tree").strip() == tree
    repo.git("reset", "-q")
    assert await repo.deliver(origin, tree) is None
    assert files_in(repo.top) == files_in(worktree.path)
    assert (repo.git("rev-parse", "HEAD^{tree}").strip(), repo.status()) == (tree, [])


async def test_line_ends_and_filters_are_applied_as_git_would(repo):
    repo.commit({".gitattributes": "*.rot filter=rot\n", "rot": "tr a-z n-za-m"})
    for setting in ("filter.rot.clean", "filter.rot.smudge"):
        repo.git("config", setting, "sh ./rot")
    repo.git("config", "core.autocrlf", "true")
    repo.commit({"x.rot": "abc\r\n"})
    repo.write({"a": lines(l1="user").replace("\n", "\r\n")})
    origin, worktree = await repo.begin()
    assert files_in(worktree.path)["x.rot"] == "abc\r\n"
    both = lines(l1="user", l9="task").replace("\n", "\r\n")
    write(worktree.path, {"x.rot": "abd\r\n", "a": both})
    assert await repo.deliver(origin, await worktree.tree()) is None
    assert repo.git("show", "HEAD:x.rot", "HEAD:a") == "noq\n" + lines(l9="task")
    assert [files_in(repo.top)[name] for name in ("x.rot", "a")] == ["abd\r\n", both]


async def test_a_merge_driver_drops_neither_side(repo):
    repo.commit({".gitattributes": "a merge=ours\n"})
    repo.git("config", "merge.ours.driver", "true")
    origin, tree = await repo.work({"a": lines(l1="task")})
    repo.commit({"a": lines(l9="theirs")})
    assert await repo.deliver(origin, tree) is None
    assert files_in(repo.top)["a"] == lines(l1="task", l9="theirs")


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
async def test_a_sparse_checkout_stays_sparse_and_loses_nothing(repo, index):
    repo.commit({"far/x": "x", "far/y": "y", "farther/z": "z"})
    repo.git("sparse-checkout", "set", index, "src")
    origin, worktree = await repo.begin()
    assert "far/x" not in files_in(worktree.path)
    write(worktree.path, {"src/b": "task", "far/x": "task"})
    assert await repo.deliver(origin, await worktree.tree()) is None
    assert repo.git("show", "--format=", "--name-only") == "far/x\nsrc/b\n"
    assert (repo.status(), (repo.top / "far").exists()) == ([], False)


async def test_an_edit_that_git_was_told_to_overlook_is_not_overwritten(repo):
    origin, tree = await repo.work({"a": lines(l1="task"), "src/b": "task"})
    repo.git("update-index", "--assume-unchanged", "a")
    repo.git("update-index", "--skip-worktree", "src/b")
    repo.write({"a": lines(l1="user"), "src/b": "user"})
    assert "a, src/b" in (await repo.deliver(origin, tree)).reason


async def test_a_change_follows_a_staged_rename(repo):
    origin, tree = await repo.work({"a": lines(l1="task")})
    repo.git("mv", "a", "z")
    repo.write({"z": lines(l9="user")})
    assert await repo.deliver(origin, tree) is None
    assert files_in(repo.top)["z"] == lines(l1="task", l9="user")
    assert repo.status() == ["RM a -> z"]


async def test_a_branch_elsewhere_nowhere_new_or_none(repo, tmp_path):
    repo.git("worktree", "add", "-qb", "side", tmp_path / "side")
    repo.git("branch", "idle")
    side = Repo(tmp_path / "side")
    origin, tree = await side.work({"src/b": "task"})
    assert origin.branch == "side"
    for branch in ("idle", "brand/new"):
        assert await side.deliver(origin, tree, branch) is None
        assert repo.git("show", f"{branch}:src/b", f"{branch}~:src/b") == "taskb\n"
    assert files_in(repo.top)["src/b"] == files_in(side.top)["src/b"] == "b\n"
    assert await side.deliver(origin, tree, "main") is None
    assert await repo.deliver(origin, tree, "side") is None
    assert files_in(repo.top)["src/b"] == files_in(side.top)["src/b"] == "task"
    assert repo.status() == side.status() == []
    for bad in ("a b", "-x", "HEAD", "x\nupdate", "a//b", "main~1"):
        with pytest.raises(Invalid):
            await repo.deliver(origin, tree, bad)

    repo.git("switch", "-q", "--detach")
    origin, tree = await repo.work({"src/b": "detached"})
    assert await repo.deliver(origin, tree) is None
    assert repo.git("show", "HEAD:src/b", "main:src/b") == "detachedtask"
    repo.git("switch", "-q", "main")
    with pytest.raises(Refusal, match="Name the branch"):
        await repo.deliver(origin, tree)


@pytest.mark.parametrize("work", ["merge", "rebase", "cherry-pick"])
async def test_delivery_waits_for_what_git_has_under_way(repo, work):
    repo.git("switch", "-qc", "other")
    repo.commit({"a": "other"})
    repo.git("switch", "-q", "main")
    repo.commit({"a": "main"})
    origin, tree = await repo.work({"src/b": "task"})
    repo.git(work, "other", check=False)
    before = repo.state()
    await repo.begin()
    assert f"A {work} of main is under way" in (await repo.deliver(origin, tree)).reason
    assert repo.state() == before
    repo.git(work, "--abort")
    assert await repo.deliver(origin, tree) is None


async def test_files_are_put_back_if_the_index_cannot_be_had(repo):
    origin, tree = await repo.work({"a": "task", "src/b": None, "n/ew": "task"})
    before = repo.state()
    (repo.top / ".git/index.lock").touch()
    assert "index.lock" in (await repo.deliver(origin, tree)).reason
    assert repo.state() == before
    assert not (repo.top / "n").exists()


async def test_a_commit_needs_no_identity_and_is_signed_if_the_users_are(repo, tmp_path):
    origin, tree = await repo.work({"a": "task"})
    (tmp_path / ".gitconfig").write_text(
        "[user]\nuseConfigOnly\nsigningKey = ~/key\n[commit]\ngpgSign\n[gpg]\nformat = ssh\n"
    )
    with pytest.raises(Refusal, match="commit-tree failed"):
        await repo.deliver(origin, tree)
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / "key"], check=True)
    assert await repo.deliver(origin, tree) is None
    made = repo.git("cat-file", "commit", "HEAD")
    assert "author Farhand" in made
    assert "SSH SIGNATURE" in made
