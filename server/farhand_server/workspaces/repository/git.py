"""Runs git on a user's repository, so that no file in a worktree can make it run a program.

Hooks, the file monitor and merge drivers are off. Filters are the user's own, and run in the
user's checkout. Callers keep to plumbing that never starts git in a nested repository.
"""

import contextlib
import functools
import os
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable, Container, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from farhand_proto.passing import passing_folder
from farhand_server.errors import Refusal
from farhand_server.threads import to_completion
from farhand_server.workspaces.repository.names import split

T = TypeVar("T")

# The first with `merge-tree --write-tree`.
LEAST_VERSION = (2, 38)
_PATIENCE_SECONDS = 900
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.ignoreStat": "false",
    "core.safecrlf": "false",
    "core.splitIndex": "false",
    "core.useReplaceRefs": "false",
    "index.sparse": "false",
    "merge.renormalize": "false",
    "submodule.recurse": "false",
}
# These would point git at another repository, or change what its arguments mean.
_MISLEADING = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|PREFIX|DIFF_OPTS"
    r"|CONFIG|CONFIG_PARAMETERS|\w+_PATHSPECS|TRACE\w*)"
)
_IN_CHECKOUT = 'cd "$FARHAND_CHECKOUT" || exit; unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; '
# It looks at the file that it is told of, so it must run where that is. It runs nothing there.
_LFS = re.compile(r"git[- ]lfs (clean|smudge|filter-process)( --skip)?( --)?( %f)?")

# Threads of its own, so that many tasks never keep a chat waiting for one.
_THREADS = ThreadPoolExecutor(8, "git")
_LOCKS: dict[tuple[str, Path], threading.RLock] = {}


class Failed(Refusal):
    """Git ended with an error."""


def lock(purpose: str, place: Path) -> threading.RLock:
    return _LOCKS.setdefault((purpose, place), threading.RLock())


async def off_loop(work: Callable[[], T]) -> T:
    try:
        return await to_completion(work, _THREADS)
    except OSError as error:
        name = f": {error.filename!r}" if error.filename else ""
        cause = f"{error.strerror or error}{name}"
        raise Refusal(f"Work on the repository failed on {os.uname().nodename}. {cause}.") from None


@dataclass(frozen=True)
class Git:
    """Git in one working folder. It blocks."""

    folder: Path
    own: Path
    common: Path
    config: Mapping[str, str]
    # The user's, for what goes to a remote in their name.
    plain: Mapping[str, str] = field(repr=False)
    variables: Mapping[str, str] = field(repr=False)

    def at(self, folder: Path, own: Path) -> "Git":
        """In another folder, whose `.git` is never looked at."""
        return replace(self, folder=folder, own=own).using(GIT_DIR=own, GIT_WORK_TREE=folder)

    def using(self, **variables: str | Path) -> "Git":
        more = {name: str(value) for name, value in variables.items()}
        return replace(self, variables={**self.variables, **more})

    def is_on(self, setting: str) -> bool:
        return self.config.get(setting, "").lower() not in ("", "false", "no", "off", "0")

    def run(
        self, *arguments: str | Path, feed: bytes = b"", accept: Container[int] = (0,)
    ) -> bytes:
        return run(["git", *arguments], self.folder, self.variables, feed, accept)

    def line(self, *arguments: str | Path, feed: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, feed=feed)).removesuffix("\n")

    def find(self, name: str) -> str:
        """The object that `name` names, or ""."""
        found = self.run("rev-parse", "-q", "--verify", "--end-of-options", name, accept=(0, 1))
        return found.decode().strip()

    def branch(self) -> str:
        name = self.run("symbolic-ref", "-q", "HEAD", accept=(0, 1))
        return os.fsdecode(name).removesuffix("\n").removeprefix("refs/heads/")

    @contextlib.contextmanager
    def scratch_index(self, *, copied: bool = False) -> Iterator["Git"]:
        folder = passing_folder("index")
        try:
            if copied:
                # With its time, by which git knows the entries that it cannot trust.
                with contextlib.suppress(FileNotFoundError):
                    copy_index(self.own / "index", Path(folder, "index"))
            yield self.using(GIT_INDEX_FILE=f"{folder}/index")
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def copy_index(source: Path, target: Path) -> None:
    with open(source, "rb") as file:
        target.write_bytes(file.read())
        written = os.fstat(file.fileno()).st_mtime_ns
    os.utime(target, ns=(written, written))


def start(
    command: list[str | Path], folder: Path, variables: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    """In a session of its own, it can ask no terminal, and ends its step if the engine dies."""
    pipe = subprocess.PIPE
    return subprocess.Popen(
        command,
        executable=program(str(command[0]), variables["PATH"]),
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        cwd=folder,
        env=variables,
        start_new_session=True,
    )


def run(
    command: list[str | Path],
    folder: Path,
    variables: Mapping[str, str],
    feed: bytes = b"",
    accept: Container[int] = (0,),
) -> bytes:
    with start(command, folder, variables) as process:
        # A timeout given to `communicate` would poll for the end, which doubles a short call.
        timer = threading.Timer(_PATIENCE_SECONDS, os.killpg, (process.pid, signal.SIGTERM))
        timer.daemon = True
        timer.start()
        try:
            output, said = process.communicate(feed)
        finally:
            timer.cancel()
    if process.returncode not in accept:
        verb = next(word for word in map(str, command[1:]) if word[0] != "-" and "=" not in word)
        cause = said.decode(errors="replace").strip()[-600:] or "it was stopped"
        raise Failed(f"{command[0]} {verb} failed in {folder} on {os.uname().nodename}: {cause}")
    return output


@functools.lru_cache(32)
def program(name: str, path: str) -> str:
    if found := shutil.which(name, path=path):
        return found
    raise Refusal(f"There is no {name} on {os.uname().nodename}. Install it there.")


def opened(top: Path, variables: Mapping[str, str]) -> Git:
    """Git in the checkout at `top`. Its config is read again only once a file of it changes."""
    key = top, frozenset(variables.items())
    if known := _OPENED.get(key):
        git, stamps = known
        if all(stamp(file) == was for file, was in stamps.items()):
            return git
    if len(_OPENED) > 64:
        _OPENED.clear()
    _OPENED[key] = known = _open(top, variables)
    return known[0]


def stamp(path: Path | str) -> list[int] | None:
    """What changes when a file does. A folder has none."""
    try:
        found = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    is_folder = found.st_mode & 0o170000 == 0o040000
    return [] if is_folder else [found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns]


_Known = tuple[Git, dict[Path, list[int] | None]]
_OPENED: dict[object, _Known] = {}


def _open(top: Path, given: Mapping[str, str]) -> _Known:
    if not os.path.lexists(top / ".git"):
        raise Refusal(f"{top} on {os.uname().nodename} is no longer a git repository.")
    plain = {name: value for name, value in given.items() if not _MISLEADING.fullmatch(name)}
    folders = filter(os.path.isabs, given.get("PATH", os.defpath).split(os.pathsep))
    plain |= {"PATH": os.pathsep.join(folders), "GIT_TERMINAL_PROMPT": "0"}
    _check_version(plain["PATH"])
    finding = {**plain, "GIT_CEILING_DIRECTORIES": str(top.parent)}
    places = run(["git", "rev-parse", "--git-dir", "--git-common-dir"], top, finding)
    own, common = ((top / line).resolve() for line in os.fsdecode(places).split("\n")[:2])
    home = Path(plain.get("HOME", "/"))
    files = {top / ".git", own / "HEAD", own / "config.worktree", common / "config"}
    files |= {
        home / ".gitconfig",
        Path(plain.get("XDG_CONFIG_HOME", home / ".config"), "git/config"),
    }
    stamps = {file: stamp(file) for file in files}
    records = split(run(["git", "config", "-z", "--list", "--show-origin"], top, plain))
    config = {}
    for origin, record in zip(records[::2], records[1::2], strict=True):
        name, has_value, value = record.partition("\n")
        config[name] = value if has_value else "true"
        files.add(top / origin.removeprefix("file:"))
    stamps = {file: stamp(file) for file in map(Path.resolve, files)} | stamps
    safe = configured(plain, _SETTINGS | _tamed(config))
    safe |= {"FARHAND_CHECKOUT": str(top), "GIT_LITERAL_PATHSPECS": "1"}
    return Git(top, own, common, config, plain, safe).at(top, own), stamps


def configured(variables: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
    """`variables`, with settings that every git under them takes over those of its files."""
    given = variables.get("GIT_CONFIG_COUNT", "")
    first = int(given) if given.isdecimal() else 0
    more = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (name, value) in enumerate(settings.items(), first):
        more |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return {**variables, **more}


def _tamed(config: Mapping[str, str]) -> dict[str, str]:
    tamed = {}
    for name, command in config.items():
        if re.fullmatch(r"filter\..+\.(clean|smudge|process)", name):
            if command and not _LFS.fullmatch(command):
                tamed[name] = _IN_CHECKOUT + command
        elif re.fullmatch(r"merge\..+\.driver", name):
            # A driver may also drop one side, as the usual "ours" does.
            tamed[name] = "git merge-file %A %O %B || exit 1"
    return tamed


@functools.lru_cache(8)
def _check_version(path: str) -> None:
    said = run(["git", "version"], Path("/"), {"PATH": path}).decode().strip()
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < LEAST_VERSION:
        least = ".".join(map(str, LEAST_VERSION))
        raise Refusal(
            f"Worktrees need git {least}, and {os.uname().nodename} has {said}. Update it."
        )
