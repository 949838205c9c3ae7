import asyncio
import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from farhand_server.workspaces.snapshots import Step, Unavailable, disk, listing, scan

COMMIT = "git init -q; git add -A; git commit -qm first"


@pytest.fixture(params=["young", "old"])
def age(request, monkeypatch):
    """With old files, stamps are trusted. Each reading of the clock then waits out one tick."""
    if request.param == "old":
        real = time.time_ns

        def later():
            time.sleep(0.011)
            return real() + 10**10

        monkeypatch.setattr(time, "time_ns", later)


async def test_only_a_snapshot_that_reads_many_files_warns(store, sh, monkeypatch):
    monkeypatch.setattr(scan, "_WORTH_A_WARNING", 2)
    told = []
    for command in ("touch a b", "touch a b c"):
        sh(command)
        await store.begin(warn=told.append)
    assert told == [3]


async def test_no_change_is_no_step_and_starts_no_process(record, store, sh, monkeypatch):
    sh(f"echo a >a; echo '*.o' >.gitignore; touch x.o; {COMMIT}")
    assert await record("touch a y.o; mkdir empty") is None
    monkeypatch.delattr(subprocess, "Popen")
    assert await (await store.begin()).end() is None


async def test_changes_in_one_tick_and_of_one_size_are_all_seen(store, workspace):
    for turn in range(200):
        recording = await store.begin()
        (workspace / "a").write_text(f"{turn:03}")
        os.utime(workspace / "a", ns=(1, 1))
        (workspace / f"new{turn // 50}").touch()
        assert "a" in (await recording.end()).paths


async def test_changes_deep_in_a_tree_are_seen(record, sh, age):
    sh("mkdir -p a/b/c d; echo 1 >a/b/c/f; echo 1 >d/f")
    assert (await record("echo 2 >a/b/c/f")).paths == ("a/b/c/f",)
    assert (await record("touch a/b/g; chmod +x d/f")).paths == ("a/b/g", "d/f")
    assert (await record("mv d e; mv a/b/c d")).paths == ("a/b/c/f", "d/f", "e/f")


async def test_the_repository_is_untouched_and_nothing_of_its_config_runs(
    record, undo, sh, files, workspace, user_home
):
    sh(f"printf 'a\\r\\nb\\n$Id$\\n' >a; {COMMIT}; echo x >>a; git stash -q")
    trap = user_home / "trap"
    trap.write_text(f"#!/bin/sh\ntouch {user_home}/ran\n")
    trap.chmod(0o755)
    for key in ("core.fsmonitor", "filter.t.clean", "filter.t.smudge", "merge.t.driver"):
        sh(f"git config {key} {trap}; git config --global {key} {trap}")
    sh(f"git config core.autocrlf true; cp {trap} .git/hooks/post-index-change")
    sh("echo '* text eol=crlf ident filter=t merge=t' >.gitattributes")
    before = files()
    await undo(await record("rm a; touch b"))
    assert files() == before
    assert not (user_home / "ran").exists()


async def test_snapshots_outlive_the_repository_and_a_gc_of_the_store(
    record, undo, sh, files, store, engine, workspace
):
    sh("for n in $(seq 300); do echo $n >f$n; done")
    before = files()
    sh(COMMIT)
    step = await record("rm -rf .git f*")
    assert list(store.folder.glob("objects/pack/*.pack"))
    sh(f"export GIT_DIR={store.folder}; git gc -q --prune=now; git prune || true; git fsck")
    assert sh(
        f"git --git-dir {store.folder} diff --name-only {step.before} {step.after}"
    ).split() == sorted(before)
    await undo(Step(step.before, step.after), store=engine().of(workspace))
    assert files() == before


async def test_ignored_files_are_left_out_unless_tracked(record, sh, user_home, age):
    sh(f"mkdir -p out; touch out/kept; {COMMIT}; echo out/ >.gitignore")
    sh("echo local >>.git/info/exclude; git config --global core.excludesFile '~/mine'")
    (user_home / "mine").write_text("*.swp\n")
    step = await record("echo 1 | tee out/kept out/other local a.swp ':(top)a' '*'")
    assert step.paths == ("*", ":(top)a", "out/kept")
    assert await record("git add -f out/other") is None
    assert (await record("echo 2 >out/other")).paths == ("out/other",)


@pytest.mark.parametrize("form", ["update-index --split-index", "update-index --index-version 4"])
async def test_every_form_of_index_tells_what_is_tracked(record, sh, form):
    sh(f"touch a.o; {COMMIT}; echo '*.o' >.gitignore; git {form}")
    assert (await record("echo 1 | tee a.o b.o")).paths == ("a.o",)


async def test_a_plain_folder_leaves_out_the_obvious(record):
    step = await record("mkdir -p node_modules/x .venv src; touch node_modules/x/a .venv/a src/a")
    assert step.paths == ("src/a",)


async def test_a_change_of_rules_neither_adds_nor_removes_a_file(record, undo, sh, files, age):
    sh("printf '.env\\nout/\\n' >.gitignore; mkdir out; echo secret | tee .env out/a b")
    before = files()
    step = await record("echo b >.gitignore")
    assert step.paths == (".gitignore",)
    assert (await record("echo 2 | tee b out/a")).paths == ("out/a",)
    sh("echo secret | tee b out/a")
    await undo(step)
    assert files() == before


async def test_an_ignored_file_is_covered_once_a_file_tool_writes_it(
    record, sh, engine, workspace, age
):
    sh("echo out/ >.gitignore; mkdir out; touch out/a out/b")
    assert await record("echo 0 >out/a") is None
    assert (await record("echo 1 >out/a", only="out/a")).paths == ("out/a",)
    assert (await record("echo 2 | tee out/a out/b")).paths == ("out/a",)
    assert (await record("echo 3 | tee out/*", store=engine().of(workspace))).paths == ("out/a",)


async def test_nested_repositories_and_worktrees_follow_their_own_rules(record, undo, sh, age):
    sh(f"echo '*.log' >.gitignore; mkdir inner; cd inner; touch kept.o; {COMMIT}")
    sh("cd inner; git worktree add -q ../linked; echo '*.o' >>.git/info/exclude")
    step = await record("for d in inner linked; do echo 1 | tee $d/a.log $d/b.o $d/kept.o; done")
    assert step.paths == ("inner/a.log", "inner/kept.o", "linked/a.log", "linked/kept.o")
    assert await record("rm -rf inner/.git") is None
    assert (await record("touch inner/c.log inner/c.o")).paths == ("inner/c.o",)


@pytest.mark.parametrize(
    ("rules", "paths"), [("*.o", ("a", "kept.o")), ("*", ("a", "b.o", "kept.o"))]
)
async def test_a_folder_follows_its_repository_unless_it_is_ignored_whole(
    record, sh, engine, workspace, rules, paths
):
    sh(f"mkdir -p x/y; touch x/y/kept.o; {COMMIT}; echo '{rules}' >.gitignore")
    store = engine().of(workspace / "x/y")
    assert (await record("cd x/y; echo 1 | tee a b.o kept.o", store=store)).paths == paths


async def test_closed_folders_are_never_recorded(record, engine, workspace):
    store = engine(workspace / "home", (workspace / "keys",)).of(workspace)
    step = await record("mkdir keys; echo key | tee keys/a home/state/a; touch b", store=store)
    assert step.paths == ("b",)
    assert await record("echo 2 >keys/a", only="keys/a", store=store) is None


async def test_a_pipe_is_not_opened(record):
    assert (await record("mkfifo pipe; touch a")).paths == ("a",)


async def test_a_file_past_the_limit_is_named_and_left(record, store, workspace, monkeypatch):
    monkeypatch.setattr(disk, "LARGEST_FILE", 100)
    (workspace / "big").write_text("x" * 101)
    plan = await store.plan_undo([await record("echo more >>big; seq 99 >new; touch small")])
    assert (plan.paths, plan.conflicts, plan.unstored) == (("small",), (), ("big", "new"))


@pytest.mark.parametrize(("module", "limit"), [(listing, "MOST_FILES"), (scan, "MOST_BYTES")])
async def test_past_a_limit_only_file_tools_are_recorded(record, sh, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 3)
    sh("echo 1 | tee a b c d")
    for _ in range(2):
        with pytest.raises(Unavailable, match=r"has over .* \.gitignore"):
            await record("true")
    assert (await record("echo 2 >a", only="a")).paths == ("a",)


async def test_a_nearly_full_disk_is_not_filled(record, monkeypatch):
    monkeypatch.setattr(scan, "SPARE_BYTES", 2**62)
    with pytest.raises(Unavailable, match="nearly full"):
        await record("echo 1 >a")


async def test_without_git_it_says_so(store, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match="Install git"):
        await store.begin()


async def test_a_deleted_store_starts_afresh(record, store):
    step = await record("echo 1 >a")
    shutil.rmtree(store.folder)
    with pytest.raises(Unavailable, match="missing"):
        await store.plan_undo([step])
    assert (await record("echo 2 >a")).paths == ("a",)


@pytest.mark.parametrize(("only", "paths"), [(None, ("a b:c", "d")), ("a b:c", ("a b:c",))])
async def test_a_cut_off_recording_is_ended_by_the_next_run(
    store, engine, workspace, sh, only, paths
):
    sh("touch other")
    recording = await store.begin(only and workspace / only)
    sh("touch 'a b:c' d")
    assert (await engine().of(workspace).since(recording.before)).paths == paths


WRITER = """
import asyncio, pathlib, sys
from farhand_proto.home import Home
from farhand_server.workspaces.snapshots import Snapshots
home, workspace = map(pathlib.Path, sys.argv[1:])
asyncio.run(Snapshots(Home(home), ()).of(workspace).begin())
"""


async def test_a_kill_in_mid_snapshot_blocks_nothing(record, undo, files, store, workspace):
    for number in range(400):
        (workspace / f"f{number}").write_bytes(os.urandom(20_000))
    before = files()
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, store.folder.parents[2], workspace]
    ) as run:
        while run.poll() is None and not list(store.folder.glob("objects/pack/*")):
            await asyncio.sleep(0.001)
        run.kill()
    await undo(await record("rm f*"))
    assert files() == before


async def test_a_folder_that_is_shut_for_a_while_loses_no_file(record, sh):
    sh("mkdir d; echo 1 | tee d/a d/b")
    await record("chmod 0 d")
    step = await record("chmod 755 d")
    assert step is None
    assert (await record("rm d/a")).paths == ("d/a",)


NAMES = ["a", "a.b", "a0", "a/a", "a/b", "a/a/a", "a.b/c", "b", "b/.gitignore", ".gitignore"]


async def test_what_is_remembered_always_matches_a_fresh_look(store, engine, workspace, age):
    dice = random.Random(1)
    for turn in range(80):
        path = workspace / dice.choice(NAMES)
        for place in (path, *path.parents):
            if place.is_symlink() or place.is_file():
                place.unlink()
        shutil.rmtree(path, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        match dice.choice(["write", "write", "link", "folder", "remove"]):
            case "write":
                path.write_text(dice.choice(["a\n", "b/\n", "*\n!a\n", "c\n"]))
            case "link":
                path.symlink_to("a")
            case "folder":
                path.mkdir()
        fresh = engine(workspace.parent / "second").of(workspace)
        assert (await store.begin()).before == (await fresh.begin()).before, turn
    subprocess.run(["git", "--git-dir", store.folder, "fsck"], check=True, capture_output=True)
