"""What a snapshot costs in a small and in a large repository, beside `git status`."""

import asyncio
import gc
import os
import statistics
import subprocess
import time

import psutil

from bench.figures import single_table
from farhand_proto.home import Home
from farhand_server.workspaces.snapshots import Snapshots

LARGE = 50_000
# A file as young as a few clock ticks is read again, and a user's files are seldom that young.
SETTLE_SECONDS = 1.1


def report(options, folder, model):
    # As the engine does, or a stall would be a pass over all that the benchmark has imported.
    gc.freeze()
    return single_table(asyncio.run(_measure(folder)))


async def _measure(folder):
    snapshots = Snapshots(Home(folder / "home"), ())
    try:
        small = await _small(snapshots.of(repository(folder / "small", 50)))
        return small + await _large(snapshots.of(repository(folder / "large", LARGE)))
    finally:
        await snapshots.close()


async def _small(store):
    file = store.workspace / "p0/m0/f0.py"

    async def record(only=None, change=False):
        recording = await store.begin(only)
        if change:
            file.write_text(f"{time.time_ns()}\n")
        assert bool(await recording.end()) == change

    timed = {
        "around a command that changes nothing": lambda: record(),
        "around a command that changes a file": lambda: record(change=True),
        "around an edit": lambda: record(file, change=True),
    }
    return [
        (
            f"Snapshots {label}, 50 files",
            statistics.median([await _ms(work()) for _ in range(200)]),
            "ms",
        )
        for label, work in timed.items()
    ]


async def _large(store):
    process, stalls = psutil.Process(), []
    memory = process.memory_info().rss
    watcher = asyncio.create_task(_watch(stalls))
    first = await _ms(store.begin())
    memory = process.memory_info().rss - memory
    changed, added, status = [], [], []
    for turn in range(15):
        for times, name in ((changed, "f0.py"), (added, "new.py")):
            recording = await store.begin()
            (store.workspace / f"p{turn}/m0/{name}").write_text("changed\n")
            times.append(await _ms(recording.end()))
        status.append(await _ms(asyncio.to_thread(_git, store.workspace, "status")))
    watcher.cancel()
    changed, added, status = map(statistics.median, (changed, added, status))
    return [
        (f"First snapshot, {LARGE:,} files", first / 1000, "s"),
        (f"Memory for snapshots, {LARGE:,} files", memory / 1e6, "MB"),
        (f"Snapshot with one changed file, {LARGE:,} files", changed, "ms"),
        (f"Snapshot with one new file, {LARGE:,} files", added, "ms"),
        (f"`git status`, {LARGE:,} files", status, "ms"),
        ("Snapshot with one change against `git status`", changed / status, "×", "2×"),
        ("Longest stall of the event loop in snapshots", max(stalls), "ms"),
    ]


async def _watch(stalls):
    while True:
        stalls.append(await _ms(asyncio.sleep(0.01)) - 10)


async def _ms(work):
    started = time.perf_counter()
    await work
    return (time.perf_counter() - started) * 1000


def repository(folder, files):
    """Ten files to a folder, and fifty such folders to a package."""
    for number in range(files):
        file = folder / f"p{number // 500}/m{number // 10 % 50}/f{number % 10}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"value = {number}\n" * 50)
    (folder / ".gitignore").write_text("*.pyc\n/build/\n")
    time.sleep(SETTLE_SECONDS)
    _git(folder, "init")
    _git(folder, "add", ".")
    _git(folder, "-c", "gc.auto=0", "-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm.")
    return folder


def _git(folder, *arguments):
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(
        ["git", *arguments], cwd=folder, env=environment, check=True, capture_output=True
    )
