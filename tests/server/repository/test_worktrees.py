"""What a worktree holds, what counts as its work, and that none of it runs in the engine."""

import asyncio
import shutil

import pytest

from farhand_proto.approaches_pb2 import SOURCE_COMMITTED, SOURCE_TRACKED, SOURCE_WITH_NEW
from farhand_server.errors import Invalid, NotFound
from farhand_server.workspaces.repository import has_repository, pick
from harness.repos import Repo, files_in, lines, write

pytestmark = pytest.mark.anyio


async def changed(repo, origin, worktree):
    diff = await repo.repository.diff(origin.tree, await worktree.tree(), patches=False)
    return [file.path for file in diff.files]


async def test_each_source_has_what_it_says(repo):
    repo.write({"a": "edited", "new": "new", "x.log": ""})
    for source, wanted in (
        (SOURCE_COMMITTED, ""),
        (SOURCE_TRACKED, "a\n"),
        (SOURCE_WITH_NEW, "a\nnew\n"),
    ):
        origin = await repo.repository.capture(source)
        assert repo.git("diff", "--name-only", "HEAD", origin.commit) == wanted


async def test_only_work_counts_and_it_outlives_the_folder(repo):
    repo.write({".env": "KEY=1", "conf/local.json": "{}"})
    origin, worktree = await repo.begin(include=[".env", "conf/*.json"])
    assert files_in(worktree.path)[".env"] == "KEY=1"
    write(worktree.path, {"made": "by set-up", "src/b": "by set-up"})
    await worktree.mark_ready()
    write(worktree.path, {"made": "by set-up", "conf/local.json": "[]", "__pycache__/x": ""})
    write(worktree.path, {"a": "work", "out/built": ""})
    assert await changed(repo, origin, worktree) == ["a", "out/built"]
    write(worktree.path, {".gitignore": "out/", "src/b": "work"})
    assert await changed(repo, origin, worktree) == [".gitignore", "a", "src/b"]
    tree = await worktree.tree()
    write(worktree.path, {"left/by-a-check": ""})
    await worktree.drop_new(tree)
    assert not (worktree.path / "left").exists()
    assert not await worktree.make(origin.commit, [])

    await worktree.remove()
    assert not worktree.path.exists()
    assert len(repo.git("worktree", "list").splitlines()) == 1
    for lose in (lambda: None, lambda: shutil.rmtree(worktree.path)):
        lose()
        assert await worktree.make(origin.commit, [])
        assert await worktree.tree() == tree
    write(worktree.path, {"a": "never saved"})
    shutil.rmtree(repo.top / ".git/worktrees")
    assert await worktree.make(origin.commit, [])
    assert files_in(worktree.path)["a"] == "never saved"
    with pytest.raises(Invalid, match="not a path inside"):
        await repo.begin(include=["../.gitconfig"])


async def test_nothing_in_a_worktree_is_run(repo, tmp_path):
    inner = Repo(tmp_path / "inner", {"file": "inner"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", inner.top, "sub")
    repo.commit({"filter": "cat", ".gitmodules": (repo.top / ".gitmodules").read_text()})
    repo.git("commit", "-qm", "Add the submodule")
    for name, value in (("core.hooksPath", "hooks"), ("filter.own.clean", "sh ./filter")):
        repo.git("config", name, value)
    repo.git("config", "core.fsmonitor", "./hooks/post-checkout")
    origin, worktree = await repo.begin()
    assert files_in(worktree.path)["sub/file"] == "inner"

    script = f"#!/bin/sh\ntouch {tmp_path}/ran\ncat"
    hooks = [f"hooks/{n}" for n in ("post-checkout", "post-index-change", "reference-transaction")]
    write(worktree.path, dict.fromkeys([*hooks, "filter"], script))
    for hook in hooks:
        (worktree.path / hook).chmod(0o755)
    write(worktree.path, {".gitattributes": "* filter=own", "sub/file": "edited", "sub/.git": None})
    for name in ("sub", "nested"):
        repo.git("init", "-q", worktree.path / name)
        repo.git("config", "core.fsmonitor", worktree.path / hooks[0], cwd=worktree.path / name)
    write(worktree.path, {"nested/file": "work"})
    found = await changed(repo, origin, worktree)
    assert found == [".gitattributes", "filter", *hooks, "nested/file"]
    await worktree.update(origin, "main")
    await worktree.remove()
    assert not (tmp_path / "ran").exists()
    [saved] = repo.git(
        "for-each-ref", "--format=%(refname)", "refs/farhand", cwd=repo.top / "sub"
    ).split()
    assert repo.git("show", f"{saved}:file", cwd=repo.top / "sub") == "edited"


async def test_thirty_two_at_once_and_merged(repo):
    begun = await asyncio.gather(*(repo.begin() for _ in range(32)))
    for number, (_, worktree) in enumerate(begun):
        write(worktree.path, {"a": lines(**{f"l{number % 2 * 9}": number})})
    trees = await asyncio.gather(*(worktree.save() for _, worktree in begun))
    assert len({*trees}) == 32
    origin, first = begun[0]
    assert await first.merge(origin.tree, trees[1]) == []
    assert files_in(first.path)["a"] == lines(l0=0, l9=1)
    assert await first.merge(origin.tree, trees[2]) == await first.unresolved(["a"]) == ["a"]


async def test_a_long_diff_comes_in_pages(repo):
    many = {f"many/{number:03}": "" for number in range(205)}
    origin, tree = await repo.work({**many, "long": "line\n" * 300_000})
    pages = [await repo.repository.diff(origin.tree, tree)]
    while pages[-1].next_page:
        pages.append(await repo.repository.diff(origin.tree, tree, pages[-1].next_page))
    found = [(file.path, file.cut) for page in pages for file in page.files]
    assert found == [("long", True), *((name, False) for name in many)]


async def test_a_repository_is_picked_among_several(repo, tmp_path):
    assert await pick(tmp_path, "") == await pick(repo.top, "") == repo.top
    other = Repo(tmp_path / "api")
    assert await pick(tmp_path, "API") == await pick(tmp_path, "api/") == other.top
    with pytest.raises(Invalid, match="api, app"):
        await pick(tmp_path, "")
    with pytest.raises(NotFound):
        await pick(repo.top, "../api")
    assert not has_repository(repo.top / "src")


async def test_a_pull_request_has_only_the_work_and_grows(repo, tmp_path):
    repo.git("init", "-q", "--bare", remote := tmp_path / "remote")
    repo.git("remote", "add", "origin", remote)
    assert await repo.repository.push("main") == "Pushed main to origin."
    write(tmp_path, {"bin/gh": GH})
    (tmp_path / "bin/gh").chmod(0o755)
    repo.variables["PATH"] = f"{tmp_path}/bin:{repo.variables['PATH']}"
    repo.write({"a": "uncommitted"})
    for text in ("one", "two"):
        origin, tree = await repo.work({"src/b": text})
        url = await repo.repository.pull_request(origin, tree, "fix", "-T", "Body", draft=True)
        assert url == "https://example.com/pull/1"
    assert repo.git("diff", "--name-only", "main", "fix", cwd=remote) == "src/b\n"
    assert repo.git("show", "fix~:src/b", "fix:src/b", cwd=remote) == "onetwo"
    asked = "pr create --head=fix --title=-T --body-file=- --base=main --draft\nBody"
    assert (tmp_path / "created").read_text() == asked


GH = """#!/bin/sh
url=https://example.com/pull/1
if [ "$2" = create ]; then { echo "$*"; cat; } >>~/created; echo $url
elif [ -e ~/created ]; then
    echo '[{"url": "'$url'", "headRefOid": "'$(git rev-parse origin/fix)'"}]'
else echo []; fi
"""
