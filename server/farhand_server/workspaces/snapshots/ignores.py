"""Asks git which files a repository ignores, without letting it read that repository's config."""

import os
from collections.abc import Collection, Iterable

from farhand_server.workspaces.snapshots.git import Git
from farhand_server.workspaces.snapshots.trees import parents

# Any rule of the user's outranks these, and so does being tracked.
_OBVIOUS = b"""\
node_modules/
.venv/
venv/
__pycache__/
.mypy_cache/
.pytest_cache/
.ruff_cache/
.tox/
.gradle/
.next/
.terraform/
.hg/
.jj/
.svn/
.DS_Store
"""


class Rules:
    """The rules from `base` down, in the repository or plain folder at `top`.

    Both are absolute and end in a slash, and paths are relative to `base`.
    """

    def __init__(self, git: Git, personal: bytes, top: bytes, base: bytes) -> None:
        self.base = base
        self._git = git
        self._personal = personal
        self._top = top
        self._data = _git_folder(top)
        self._lists = [personal]
        if self._data:
            shared = os.path.join(self._data, contents(self._data + b"/commondir").strip())
            self._lists.append(os.path.join(shared, b"info/exclude"))
        levels = [top, *(top + above + b"/" for above in parents(base[len(top) : -1]))]
        self._above = [level + b".gitignore" for level in levels if level != base]
        self._texts: list[bytes] = []
        self._index: tuple[int, ...] | None = None
        # Files that are tracked although a rule matches them, with their folders.
        self.tracked: set[bytes] = set()

    @classmethod
    def around(cls, git: Git, workspace: bytes) -> "Rules":
        """The rules of the repository that holds `workspace`, unless it ignores all of it."""
        personal = _personal_list(git)
        for top in (workspace, *(above + b"/" for above in parents(workspace[:-1]))):
            if _git_folder(top):
                rules = cls(git, personal, top, workspace)
                if top == workspace or not rules.ignored([b""]):
                    return rules
                break
        return cls(git, personal, workspace, workspace)

    def nested(self, top: bytes) -> "Rules":
        return Rules(self._git, self._personal, top, top)

    def refresh(self) -> bool:
        """Whether a verdict may have changed, other than by a .gitignore from `base` down."""
        texts = [contents(path) for path in (*self._lists, *self._above)]
        changed, self._texts = texts != self._texts, texts
        index = None
        if self._data and os.access(self._data + b"/index", os.R_OK):
            found = os.stat(self._data + b"/index")
            index = (found.st_ino, found.st_ctime_ns, found.st_size)
        if changed or index != self._index:
            self._index = index
            changed |= self.find_tracked()
        return changed

    def find_tracked(self) -> bool:
        """Bring `tracked` up to date, and say whether it changed."""
        tracked: set[bytes] = set()
        if self._data and self._index:
            # The index is the repository's. Config, hooks and objects are those of the store.
            split = {"GIT_DIR": os.fsdecode(self._data), "GIT_COMMON_DIR": str(self._git.folder)}
            listing = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
            # An index that git cannot read this way is no reason to record nothing.
            for path in self._ask(listing, b"", split, range(-64, 256)):
                tracked.update((path, *parents(path)))
        changed, self.tracked = tracked != self.tracked, tracked
        return changed

    def ignored(self, paths: Collection[bytes]) -> set[bytes]:
        # With "./" in front, a name that begins with a colon is only a name.
        feed = b"".join(b"./%b\0" % path for path in paths)
        found = self._ask(("check-ignore", "--no-index", "--stdin", "-z"), feed, {}, (0, 1))
        return {path[2:] for path in found}

    def _ask(
        self, command: Iterable[str], feed: bytes, where: dict[str, str], accept: Collection[int]
    ) -> list[bytes]:
        excludes = self._git.scratch / "excludes"
        lists = (contents(path).removeprefix(b"\xef\xbb\xbf") for path in self._lists)
        excludes.write_bytes(b"\n".join([_OBVIOUS, *lists]))
        done = self._git.run(
            *("-c", f"core.excludesFile={excludes}", *command),
            feed=feed,
            cwd=self.base,
            environment={"GIT_WORK_TREE": os.fsdecode(self._top), **where},
            accept=accept,
        )
        return done.stdout.split(b"\0")[:-1]


def contents(path: bytes) -> bytes:
    """A small file's bytes, or none if it cannot be read."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.read(descriptor, min(os.fstat(descriptor).st_size, 2**20))
        finally:
            os.close(descriptor)
    except (OSError, ValueError):
        return b""


def _git_folder(top: bytes) -> bytes | None:
    """In a submodule or a linked worktree, `.git` is a file that names the folder."""
    named = contents(top + b".git").removeprefix(b"gitdir:").strip()
    folder = os.path.join(top, named or b".git")
    return folder if os.path.isdir(folder) else None


def _personal_list(git: Git) -> bytes:
    """The user's own ignore file, as gitignore(5) finds it."""
    home = os.path.expanduser("~")
    settings = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    for config in (f"{home}/.gitconfig", f"{settings}/git/config"):
        if os.path.isfile(config):
            query = ("config", "--file", config, "--includes", "--path", "core.excludesFile")
            if named := git.run(*query, environment={"HOME": home}, accept=range(256)).stdout:
                return named.rstrip(b"\n")
    return os.fsencode(f"{settings}/git/ignore")
