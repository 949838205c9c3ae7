"""A worktree's folder, and what the engine keeps about it out of a worker's reach.

The engine has an index of its own, so the worker's `git status` shows its work, and nothing that
the worker stages or hides counts.
"""

import contextlib
import glob
import hashlib
import json
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from farhand_server.errors import Refusal
from farhand_server.workspaces.repository import objects
from farhand_server.workspaces.repository.finding import is_top
from farhand_server.workspaces.repository.git import Git, copy_index, lock, opened, stamp
from farhand_server.workspaces.repository.included import copy_included
from farhand_server.workspaces.repository.names import joined, split
from farhand_server.workspaces.repository.scanning import differing, kinds_of, read_in, submodules


@dataclass
class Record:
    is_begun: bool = False
    # Until it is, the folder holds no work.
    is_whole: bool = False
    # When, until its index has been refreshed.
    made: float = 0
    top: str = ""
    # Its part of the repository's git folder.
    own: str = ""
    base: str = ""
    included: list[str] = field(default_factory=list)
    # What set-up left, by path.
    ready: dict[str, str] = field(default_factory=dict)
    # The commit of each submodule that is checked out in it.
    submodules: dict[str, str] = field(default_factory=dict)
    # The index's tree, and then the stamp that the index had.
    read: list[str | int] = field(default_factory=list)
    # The last move to a new origin, so that it can be asked for twice.
    update: list[str] = field(default_factory=list)


def read_record(notes: Path) -> Record:
    try:
        return Record(**json.loads((notes / "record").read_bytes()))
    except (FileNotFoundError, ValueError):
        return Record()


class Folder:
    """It blocks. Hold its lock."""

    def __init__(self, git: Git, path: Path, ref: str, notes: Path) -> None:
        self.checkout, self.path, self._ref, self._notes = git, path, ref, notes
        self.record = read_record(notes)

    @property
    def git(self) -> Git:
        own = Path(self.record.own) if self._is_known else self.checkout.own
        return self.checkout.at(self.path, own).using(GIT_INDEX_FILE=self._notes / "index")

    @property
    def is_there(self) -> bool:
        return self.record.is_whole and not self.path.is_symlink() and _has_files(self.path)

    @property
    def _is_known(self) -> bool:
        """Git has not pruned it, nor given its name to another."""
        own = Path(self.record.own)
        with contextlib.suppress(OSError):
            named = own / os.fsdecode((own / "gitdir").read_bytes()).strip()
            return bool(self.record.own) and named.parent.resolve() == self.path.resolve()
        return False

    def write_record(self) -> None:
        self._notes.mkdir(parents=True, exist_ok=True)
        with open(self._notes / "draft", "w") as file:
            json.dump(asdict(self.record), file)
        os.replace(file.name, self._notes / "record")

    def make(self, commit: str, include: Sequence[str]) -> bool:
        if self.is_there and self._is_known:
            if not os.path.lexists(self.path / ".git"):
                (self.path / ".git").write_bytes(os.fsencode(f"gitdir: {self.record.own}\n"))
            return False
        self.remove()
        self.record.is_begun = True
        self.write_record()
        with lock("worktrees", self.checkout.common):
            # Forced, as git may still know of one that was here.
            options = "--quiet", "--force", "--force", "--detach", "--no-checkout"
            self.checkout.run("worktree", "add", *options, self.path, commit)
        pointer = os.fsdecode((self.path / ".git").read_bytes()).removeprefix("gitdir: ")
        own = (self.path / pointer.removesuffix("\n")).resolve()
        self.record = Record(
            is_begun=True, top=str(self.checkout.folder), own=str(own), base=commit
        )
        self.checkout.at(self.path, own).run("read-tree", "--reset", "-u", commit)
        copy_index(own / "index", self._notes / "index")
        if saved := self.checkout.find(self._ref):
            self.git.run("read-tree", "--reset", "-u", commit, saved)
        self.record.included = copy_included(self.checkout.folder, self.path, include)
        self._fill_submodules()
        self.record.is_whole, self.record.made = True, time.time()
        self.write_record()
        return True

    def mark_ready(self) -> None:
        self._check_there()
        paths = differing(self.git, new=True) - {*self.record.included}
        self.record.ready = {path: _fingerprint(self.path / path) for path in paths}
        self.write_record()

    def tree(self) -> str:
        if not self.is_there and (saved := self.checkout.find(f"{self._ref}^{{tree}}")):
            return saved
        self._check_there()
        git, ready = self.git, self.record.ready
        # Only the engine takes this lock, and it holds the folder's.
        (self._notes / "index.lock").unlink(missing_ok=True)
        if 0 < self.record.made < time.time() - 1:
            # Git reads again and again the files that were written in the same second as its index.
            git.run("update-index", "-q", "--ignore-submodules", "--refresh", accept=(0, 1))
            self.record.made = 0
            self.write_record()
        paths = differing(git, new=True) - {*self.record.included}
        paths -= {p for p in paths & ready.keys() if _is_still(self.path / p, ready[p])}
        if paths & ready.keys():
            self.record.ready = {path: was for path, was in ready.items() if path not in paths}
            self.write_record()
        if not paths and self.record.read[1:] == stamp(self._notes / "index"):
            return str(self.record.read[0])
        read_in(git, paths)
        if any(os.path.basename(path) == ".gitignore" for path in paths):
            self._drop_ignored()
        tree = git.line("write-tree")
        self.record.read = [tree, *(stamp(self._notes / "index") or ())]
        self.write_record()
        return tree

    def save(self) -> str:
        tree = self.tree()
        if self.is_there:
            objects.keep(self.checkout, self._ref, tree, self.record.base)
            for inner in self._submodules():
                if inner.is_there and inner.tree() != objects.tree_of(inner.git, inner.record.base):
                    inner.save()
        return tree

    def changed_submodules(self) -> list[str]:
        """Those with changes to files that they track. A build leaves only new ones."""
        found = []
        for inner in (each for each in self._submodules() if each.is_there):
            changes = objects.changes(inner.git, inner.record.base, inner.tree())
            if any(old for old, _ in changes.values()) or inner.changed_submodules():
                found.append(os.path.relpath(inner.path, self.path.resolve()))
        return found

    def switch(self, current: str, tree: str) -> None:
        """Change the files that differ between the two trees, and no other."""
        self._check_there()
        if current != tree:
            self.git.run("read-tree", "--reset", "-u", current, tree)
            self._fill_submodules()

    def drop_bytecode(self) -> None:
        git, tree = self.git, self.tree()
        for path in objects.changes(git, self.record.base, tree):
            cache = os.path.join(os.path.dirname(path), "__pycache__")
            if path.endswith(".py") and kinds_of(git, [cache])[cache] == stat.S_IFDIR:
                found = (self.path / cache).glob(f"{glob.escape(Path(path).stem)}.*.pyc")
                for file in list(found):
                    if not git.run("ls-files", "--", f"{cache}/{file.name}"):
                        file.unlink()

    def attach(self, ref: str) -> None:
        """Put it on a branch, which is made at its base if need be."""
        if not self.checkout.find(ref):
            self.git.run("update-ref", ref, self.record.base)
        self.git.run("symbolic-ref", "HEAD", ref)

    def rebase(self, commit: str) -> None:
        """Have the worker's git compare the files with `commit`."""
        theirs = self.checkout.at(self.path, Path(self.record.own))
        theirs.run("update-ref", "--no-deref", "HEAD", commit)
        theirs.run("read-tree", "--reset", "-i", commit)
        self.record.base = commit
        self.write_record()

    def remove(self) -> None:
        if self.is_there:
            self.save()
        elif _has_files(self.path) and not self.record.is_begun:
            # Nothing says what these files are, so they are kept.
            aside = tempfile.mkdtemp(prefix=f"{self.path.name}-found-", dir=self.path.parent)
            self.path.rename(aside)
        if self.record.is_whole:
            self.record.is_whole = False
            self.write_record()
        for inner in self._submodules():
            inner.remove()
        _delete(self.path)
        if self._is_known:
            with lock("worktrees", self.checkout.common):
                _delete(Path(self.record.own))
        _delete(self._notes)
        self.record = Record()

    def _check_there(self) -> None:
        if not self.is_there:
            raise Refusal(f"The worktree {self.path} on {os.uname().nodename} is gone.")

    def _drop_ignored(self) -> None:
        """A new file that was seen before it was ignored is no part of the work."""
        git = self.git
        if ignored := split(git.run("ls-files", "-z", "--cached", "-i", "--exclude-standard")):
            old = split(git.run("ls-tree", "-z", "-r", "--name-only", self.record.base))
            feed = joined({*ignored} - {*old})
            git.run("update-index", "--force-remove", "-z", "--stdin", feed=feed)

    def _submodules(self) -> Iterator["Folder"]:
        for path, commit in self.record.submodules.items():
            if inner := self._submodule(path, commit):
                yield inner

    def _submodule(self, path: str, commit: str) -> "Folder | None":
        source, target = self.checkout.folder / path, self.path.resolve() / path
        if not is_top(source) or target.resolve() != target:
            return None
        notes = self._notes / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
        return Folder(
            opened(source, self.checkout.plain), target, f"{self._ref}-{commit[:12]}", notes
        )

    def _fill_submodules(self) -> None:
        """Each that the user has checked out becomes a worktree of theirs, with no network."""
        had = self.record.submodules
        wanted = submodules(self.git) if (self.path / ".gitmodules").exists() else {}
        if wanted == had:
            return
        for path, commit in had.items() - wanted.items():
            if inner := self._submodule(path, commit):
                inner.remove()
                if path in wanted:
                    inner.path.mkdir(parents=True)
        for path, commit in wanted.items() - had.items():
            inner = self._submodule(path, commit)
            if inner and inner.checkout.find(f"{commit}^{{commit}}"):
                inner.make(commit, ())
        self.record.submodules = wanted
        self.write_record()


def _has_files(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return any(entries)
    except (FileNotFoundError, NotADirectoryError):
        return False


def _fingerprint(file: Path) -> str:
    """Its time of change, then its mode and a digest of its content."""
    try:
        found = file.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    content = os.readlink(file) if stat.S_ISLNK(found.st_mode) else ""
    if stat.S_ISREG(found.st_mode):
        with open(file, "rb") as opened_file:
            content = hashlib.file_digest(opened_file, "sha256").hexdigest()
    return f"{found.st_ctime_ns} {found.st_mode} {content}"


def _is_still(file: Path, was: str) -> bool:
    changed, _, rest = was.partition(" ")
    with contextlib.suppress(OSError):
        if str(file.lstat().st_ctime_ns) == changed:
            return True
    return _fingerprint(file).partition(" ")[2] == rest


def _delete(folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        # Some tools, such as Go, make their folders read-only.
        folder.chmod(0o700)
        for parent, inner, _ in os.walk(folder):
            for each in (Path(parent, name) for name in inner):
                if not each.is_symlink():
                    each.chmod(0o700)
        shutil.rmtree(folder)
