import os
import subprocess

import pytest

from farhand_proto.home import Home
from farhand_server.workspaces.snapshots import Snapshots


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    folder = tmp_path / "user"
    folder.mkdir()
    (folder / ".gitconfig").write_text("[user]\nname = a\nemail = a@example.com\n")
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return folder


@pytest.fixture
async def engine(tmp_path):
    """Each call stands for a new run of the engine on one home."""
    started = []

    def engine(home=tmp_path / "home", closed=()):
        started.append(Snapshots(Home(home), closed))
        return started[-1]

    yield engine
    for snapshots in started:
        await snapshots.close()


@pytest.fixture
async def store(engine, workspace):
    return engine().of(workspace)


@pytest.fixture
def sh(workspace):
    def sh(script):
        done = subprocess.run(["sh", "-ec", script], cwd=workspace, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace")

    return sh


@pytest.fixture
def record(store, sh):
    async def record(script, only=None, store=store):
        recording = await store.begin(only and store.workspace / only)
        sh(script)
        return await recording.end()

    return record


@pytest.fixture
def undo(store):
    async def undo(*steps, store=store):
        plan = await store.plan_undo(steps)
        assert not plan.conflicts
        return await store.apply(plan)

    return undo


@pytest.fixture
def files(workspace):
    """Everything under a folder but folders, with modes."""

    def files(folder=workspace):
        return {
            str(path.relative_to(folder)): (
                path.lstat().st_mode,
                os.readlink(path) if path.is_symlink() else path.read_bytes(),
            )
            for path in folder.rglob("*")
            if path.is_symlink() or path.is_file()
        }

    return files
