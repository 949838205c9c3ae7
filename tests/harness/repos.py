"""A real git repository, worked as its user would."""

import os
import subprocess

from farhand_proto.approaches_pb2 import SOURCE_TRACKED
from farhand_server.workspaces.repository import Landing, Repository, Worktree


def lines(**changed):
    """Thirty lines, of which l7="x" replaces the seventh."""
    return "".join(f"{changed.get(f'l{n}', f'line {n}')}\n" for n in range(30))


def write(top, files):
    """None removes a file."""
    for name, content in files.items():
        file = top / name
        if content is None:
            file.unlink()
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(os.fsencode(content))


def files_in(top):
    found = (each for each in top.rglob("*") if ".git" not in each.relative_to(top).parts)
    return {
        str(each.relative_to(top)): os.fsdecode(
            os.readlink(each) if each.is_symlink() else each.read_bytes()
        )
        for each in found
        if each.is_symlink() or each.is_file()
    }


class Repo:
    def __init__(self, top, files=None, *options):
        self.top = top
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(top.parent),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        (top.parent / ".gitconfig").write_text("[user]\nname = User\nemail = user@example.com\n")
        if not (top / ".git").exists():
            top.mkdir(exist_ok=True)
            self.git("init", "-qb", "main", "--template=", *options)
        if files:
            self.commit(files)
        self.repository = Repository(top, self.variables)
        self._made = 0

    def git(self, *arguments, cwd=None, check=True, feed=b""):
        done = subprocess.run(
            ["git", *arguments],
            cwd=cwd or self.top,
            env=self.variables,
            capture_output=True,
            input=feed,
        )
        assert not (check and done.returncode), done.stderr
        return os.fsdecode(done.stdout)

    def write(self, files):
        write(self.top, files)

    def commit(self, files):
        self.write(files)
        self.git("add", "-f", "--", *files)
        self.git("commit", "-qm", "Theirs", "--", *files)

    def status(self):
        return self.git("--no-optional-locks", "status", "--porcelain", "-uall").splitlines()

    def state(self):
        return files_in(self.top), self.git("ls-files", "-s"), self.git("show-ref", "--heads")

    def worktree(self):
        self._made += 1
        name = f"{self.top.name}-{self._made}"
        path = self.top.parent / "trees" / name
        return Worktree(self.repository, path, f"refs/farhand/{name}/work")

    async def begin(self, source=SOURCE_TRACKED, include=()):
        origin, worktree = await self.repository.capture(source), self.worktree()
        assert await worktree.make(origin.commit, include)
        return origin, worktree

    async def work(self, files, source=SOURCE_TRACKED):
        """A task's origin and its result."""
        origin, worktree = await self.begin(source)
        write(worktree.path, files)
        return origin, await worktree.save()

    async def deliver(self, origin, tree, branch=None):
        """None, or what stopped it."""
        branch = origin.branch if branch is None else branch
        plan = await self.repository.plan(origin, tree, branch, "The work")
        return await self.repository.land(plan) if isinstance(plan, Landing) else plan
