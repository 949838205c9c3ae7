"""One conversation's place in the sandbox, from which each command's bounds are worked out."""

import contextlib
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from farhand_proto.home import Home
from farhand_server.permissions import gitfiles
from farhand_server.permissions.credentials import stores_of
from farhand_server.permissions.deny import Denials
from farhand_server.permissions.places import is_within
from farhand_server.permissions.sandbox import caches
from farhand_server.permissions.sandbox.bounds import Mechanism, Mode
from farhand_server.permissions.sandbox.layout import TMP, Layout
from farhand_server.permissions.sandbox.placeholder import placeholder
from farhand_server.permissions.sandbox.reserved import Reserved
from farhand_server.permissions.sandbox.survey import survey
from farhand_server.settings.files import PROJECT_FOLDER

_TEMPORARY = "temporary"
_KEPT_SECONDS = 14 * 24 * 3600
_RUNTIME = ("/run/user", "/run/secrets", "/run/credentials", "/run/initctl")
# These would load code, perhaps the workspace's, into the programs that set the sandbox up.
_LOADERS = ("LD_", "DYLD_", "PERL", "GCONV_PATH")


@dataclass(frozen=True)
class Launch:
    """A command inside its sandbox, ready to be started."""

    arguments: Sequence[str]
    environment: Mapping[str, str]
    descriptors: tuple[int, ...]
    reserved: Reserved


@dataclass(frozen=True)
class Cell:
    mechanism: Mechanism
    home: Home
    workspace: Path
    # Holds `tmp` and `cache`.
    folder: Path
    # That folder, and those of `sandbox.writable`.
    writable: tuple[Path, ...]
    readable: Callable[[], Iterable[Path]]
    # The project of which the workspace is a worktree.
    checkout: Path | None = None
    # No command can move a branch, or change anything else of git's.
    fixed_history: bool = False
    read_only: bool = False

    @contextlib.contextmanager
    def launch(
        self,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        denied: tuple[str, ...] = (),
        *,
        network: bool = False,
        as_job: bool = False,
    ) -> Iterator[Launch]:
        """Start the command within the block, and call `reserved.restore` once it has ended."""
        needed = as_job and self.mechanism.namespaces
        with placeholder(self.workspace / PROJECT_FOLDER, needed=needed):
            launch = self._launch(arguments, environment, denied, network)
            try:
                yield launch
            finally:
                for descriptor in launch.descriptors:
                    os.close(descriptor)

    def _launch(
        self,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        denied: tuple[str, ...],
        network: bool,
    ) -> Launch:
        self._furnish()
        layout, gits = self._plan(environment, denied)
        bounds = layout.bounds(self.workspace, network=network)
        variables = {
            **environment,
            **caches.variables(self.folder / "cache", environment, network=network),
            "TMPDIR": str(TMP if bounds.tmp else self.folder / "tmp"),
        }
        late = [f"{n}={variables.pop(n)}" for n in list(variables) if n.startswith(_LOADERS)]
        reserved = Reserved(bounds.reserved, self.workspace, gits)
        wrapper = self.mechanism.wrap(bounds)
        words = [*wrapper.arguments, *(["/usr/bin/env", *late] if late else []), *arguments]
        return Launch(words, variables, wrapper.descriptors, reserved)

    def locate(self, path: str) -> str:
        """Where a path in /tmp leads for the file tools.

        To the conversation's own, unless only the machine's /tmp has something of that name.
        """
        if not self._has_own_tmp or not f"{path}/".startswith("/tmp/") or "\0" in path:
            return path
        rest = path.removeprefix("/tmp").lstrip("/")
        first = rest.partition("/")[0]
        own = self.folder / "tmp" / first
        # An empty folder may be a mount point, at which commands see the machine's.
        try:
            is_own = bool(os.listdir(own))
        except OSError:
            is_own = os.path.lexists(own)
        if first != ".." and (is_own or not first or not os.path.lexists(TMP / first)):
            self._furnish()
            return f"{self.folder}/tmp/{rest}"
        return path

    @property
    def _has_own_tmp(self) -> bool:
        is_shared = any(is_within(TMP, root) for root in (self.workspace, *self.writable))
        return self.mechanism.namespaces and not is_shared

    def _furnish(self) -> None:
        if not self.folder.is_dir():
            self.home.make(self.folder)
            threading.Thread(target=_sweep, args=(self.folder.parent,), daemon=True).start()
        for name in ("tmp", "cache"):
            (self.folder / name).mkdir(exist_ok=True)
        os.utime(self.folder)

    def _plan(
        self, environment: Mapping[str, str], rules: tuple[str, ...]
    ) -> tuple[Layout, set[Path]]:
        """The layout for one command, and the names in it that are git's."""
        denials, shared = Denials(rules, self.workspace), gitfiles.shared_folder(self.workspace)
        roots = [
            self.workspace,
            self.folder / "tmp",
            self.folder / "cache",
            *filter(None, [shared]),
        ]
        roots += (path for path in self.writable if path != self.folder and path.exists())
        layout = Layout(roots)
        for path in self._only_read(shared):
            layout.restrict(path, Mode.READ_ONLY)
        for path in self._private(environment):
            layout.restrict(path, Mode.HIDDEN)
        for path in filter(os.path.exists, self.readable()):
            layout.restrict(Path(os.path.realpath(path)), Mode.READ_ONLY)

        checkouts, denied = survey(self.workspace, denials)
        checkouts += (top for top in self.writable if os.path.lexists(top / ".git"))
        gits = set(gitfiles.user_configs())
        for top in {*checkouts, *gitfiles.submodules(self.workspace)}:
            gits.update(gitfiles.controls(top))
        for name in (*gits, self.workspace / PROJECT_FOLDER):
            layout.protect(name, Mode.READ_ONLY)
        _deny(layout, denials, [*denied, *roots])
        if self.checkout and rules:
            there = Denials(rules, self.checkout)
            _deny(layout, there, survey(self.checkout, there)[1])

        if self._has_own_tmp:
            places = [*map(str, roots), environment.get("HOME", "")]
            layout.replace_tmp(self.folder / "tmp", places + environment.get("PATH", "").split(":"))
        return layout, gits

    def _only_read(self, shared: Path | None) -> list[Path]:
        places = [self.checkout]
        if self.fixed_history or self.read_only:
            places.append(shared)
        if self.read_only:
            places += (self.workspace, *self.writable[1:])
        return [place for place in places if place and place.exists()]

    def _private(self, environment: Mapping[str, str]) -> Iterator[Path]:
        homes = filter(None, (self.home, self.home.lender))
        places = [str(place) for h in homes for place in (h.root, h.state, h.client, h.sockets)]
        places += (*_RUNTIME, environment.get("XDG_RUNTIME_DIR", ""))
        for user_home in {os.path.expanduser("~"), environment.get("HOME") or "/"}:
            yield from stores_of(user_home)
            places.append(f"{user_home}/.farhand")
        for place in filter(os.path.exists, places):
            if (path := Path(os.path.realpath(place))) not in (self.workspace, TMP):
                yield path


@dataclass(frozen=True)
class Sandbox:
    """A sandbox that has passed the self-test."""

    mechanism: Mechanism

    @property
    def name(self) -> str:
        return self.mechanism.name

    def cell(
        self,
        home: Home,
        conversation: str,
        workspace: Path,
        writable: Iterable[str | Path] = (),
        readable: Callable[[], Iterable[Path]] = tuple,
    ) -> Cell:
        """`writable` is as typed: absolute, from `~`, or relative to the workspace."""
        folder = Path(os.path.realpath(home.work / _TEMPORARY / conversation))
        more = []
        for typed in writable:
            named = Path(os.path.normpath(workspace / os.path.expanduser(typed)))
            # What is in the workspace is writable already, and a command could make it a link.
            if not is_within(named, workspace):
                more.append(Path(os.path.realpath(named)))
        more = [path for path in more if not is_within(path, home.root) and path != path.parent]
        return Cell(self.mechanism, home, workspace, folder, (folder, *more), readable)


def _deny(layout: Layout, denials: Denials, found: Iterable[Path]) -> None:
    for path in (*denials.places, *found):
        if denials.against(path, writing=True):
            is_secret = denials.against(path, writing=False)
            layout.protect(path, Mode.FORBIDDEN if is_secret else Mode.READ_ONLY)


def _sweep(folders: Path) -> None:
    """Delete the temporary files of conversations that have long run no command."""
    with contextlib.suppress(OSError):
        for folder in folders.iterdir():
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                _remove(folder)


def remove_temporary_files(home: Home, conversation: str) -> None:
    _remove(home.work / _TEMPORARY / conversation)


def _remove(folder: Path) -> None:
    # Go leaves its downloads in read-only folders.
    for parent, _, _ in os.walk(folder):
        with contextlib.suppress(OSError):
            os.chmod(parent, 0o700)
    shutil.rmtree(folder, ignore_errors=True)
