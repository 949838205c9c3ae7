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
from farhand_server.permissions.sandbox.bounds import Bounds, Mechanism, Mode
from farhand_server.permissions.sandbox.reserved import Reserved
from farhand_server.permissions.sandbox.survey import survey
from farhand_server.settings.files import PROJECT_FOLDER

_TMP = Path("/tmp")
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

    @contextlib.contextmanager
    def launch(
        self,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        denied: tuple[str, ...] = (),
        *,
        network: bool = False,
    ) -> Iterator[Launch]:
        """Start the command within the block, and call `reserved.restore` once it has ended."""
        self._furnish()
        bounds = self._bounds(environment, Denials(denied, self.workspace), network)
        variables = {
            **environment,
            **caches.variables(self.folder / "cache", environment, network=network),
            "TMPDIR": str(_TMP if bounds.tmp else self.folder / "tmp"),
        }
        late = [f"{n}={variables.pop(n)}" for n in list(variables) if n.startswith(_LOADERS)]
        reserved = Reserved(bounds.reserved, self.workspace)
        wrapper = self.mechanism.wrap(bounds)
        try:
            words = [*wrapper.arguments, *(["/usr/bin/env", *late] if late else []), *arguments]
            yield Launch(words, variables, wrapper.descriptors, reserved)
        finally:
            for descriptor in wrapper.descriptors:
                os.close(descriptor)

    def locate(self, path: str) -> str:
        """Where a path in /tmp leads for the file tools.

        To the conversation's own, unless only the machine's /tmp has something of that name.
        """
        if not self._has_own_tmp or not path.startswith("/tmp/") or "\0" in path:
            return path
        rest = path.removeprefix("/tmp/").lstrip("/")
        first = rest.partition("/")[0]
        own = self.folder / "tmp" / first
        # An empty folder may be a mount point, at which commands see the machine's.
        try:
            is_own = bool(os.listdir(own))
        except OSError:
            is_own = os.path.lexists(own)
        if first != ".." and (is_own or not os.path.lexists(_TMP / first)):
            self._furnish()
            return f"{self.folder}/tmp/{rest}"
        return path

    @property
    def _has_own_tmp(self) -> bool:
        is_shared = any(is_within(_TMP, root) for root in (self.workspace, *self.writable))
        return self.mechanism.namespaces and not is_shared

    def _furnish(self) -> None:
        if not self.folder.is_dir():
            self.home.make(self.folder)
            threading.Thread(target=_sweep, args=(self.folder.parent,), daemon=True).start()
        for name in ("tmp", "cache"):
            (self.folder / name).mkdir(exist_ok=True)
        os.utime(self.folder)

    def _bounds(self, environment: Mapping[str, str], denials: Denials, network: bool) -> Bounds:
        own = [self.folder / "tmp", self.folder / "cache"]
        shared = gitfiles.shared_folder(self.workspace)
        roots = [self.workspace, *own, *([shared] if shared else [])]
        roots += (path for path in self.writable if path != self.folder and path.exists())
        modes = dict.fromkeys(roots, Mode.WRITABLE)

        def restrict(path: Path, mode: Mode) -> None:
            modes[path] = max(mode, modes.get(path, mode))

        for path in self._private(environment):
            restrict(path, Mode.HIDDEN)
        for path in filter(os.path.exists, self.readable()):
            restrict(Path(os.path.realpath(path)), Mode.READ_ONLY)
        reserved = []
        for name, mode in self._protected(denials):
            real = os.path.realpath(name)
            if os.path.exists(real):
                if mode is Mode.FORBIDDEN or _mode_above(real, modes) is Mode.WRITABLE:
                    restrict(Path(real), mode)
                if not os.path.islink(name):
                    continue
            if _mode_above(str(name), modes) is Mode.WRITABLE:
                reserved.append(name)
        tmp = own[0] if self._has_own_tmp else None
        if tmp:
            for top in self._kept_in_tmp(roots, environment):
                if (tmp / top.name).is_symlink():
                    (tmp / top.name).unlink()
                modes.setdefault(top, Mode.READ_ONLY)
        modes = _needed(modes, own_tmp=bool(tmp))
        pinned = _pinned([*modes, *reserved], modes)
        return Bounds(self.workspace, modes, pinned, tuple(reserved), tmp, network)

    def _private(self, environment: Mapping[str, str]) -> Iterator[Path]:
        home = self.home
        places = list(map(str, (home.root, home.state, home.client, home.sockets)))
        places += (*_RUNTIME, environment.get("XDG_RUNTIME_DIR", ""))
        for user_home in {os.path.expanduser("~"), environment.get("HOME") or "/"}:
            yield from stores_of(user_home)
            places.append(f"{user_home}/.farhand")
        for place in filter(os.path.exists, places):
            if (path := Path(os.path.realpath(place))) not in (self.workspace, _TMP):
                yield path

    def _protected(self, denials: Denials) -> Iterator[tuple[Path, Mode]]:
        checkouts, denied = survey(self.workspace, denials)
        names = [self.workspace / PROJECT_FOLDER, *gitfiles.user_configs()]
        checkouts += (top for top in self.writable if os.path.lexists(top / ".git"))
        for top in dict.fromkeys(checkouts + gitfiles.submodules(self.workspace)):
            names += gitfiles.controls(top)
        yield from ((name, Mode.READ_ONLY) for name in dict.fromkeys(names))
        for path in filter(os.path.exists, (*denials.places, *denied)):
            yield path, Mode.FORBIDDEN if denials.against(path, writing=False) else Mode.READ_ONLY

    def _kept_in_tmp(self, roots: Sequence[Path], environment: Mapping[str, str]) -> set[Path]:
        """The folders of the machine's /tmp that the work depends on, which stay in view."""
        places = [*map(str, roots), environment.get("HOME", "")]
        places += environment.get("PATH", "").split(":")
        tops = {_TMP / place.split("/")[2] for place in places if place.startswith("/tmp/")}
        return {top for top in tops if top.name not in ("tmp", "..") and top.is_dir()} - {
            top for top in tops if top.is_symlink()
        }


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
        folder = Path(os.path.realpath(home.work / "temporary" / conversation))
        more = []
        for typed in writable:
            named = Path(os.path.normpath(workspace / os.path.expanduser(typed)))
            # What is in the workspace is writable already, and a command could make it a link.
            if not is_within(named, workspace):
                more.append(Path(os.path.realpath(named)))
        more = [path for path in more if not is_within(path, home.root) and path != path.parent]
        return Cell(self.mechanism, home, workspace, folder, (folder, *more), readable)


def _mode_above(path: str, modes: Mapping[Path, Mode]) -> Mode | None:
    """The mode that `path` has from the nearest folder above it that has one."""
    above = [folder for folder in modes if path.startswith(f"{folder}/")]
    return modes[max(above, key=lambda folder: len(str(folder)))] if above else None


def _needed(modes: Mapping[Path, Mode], *, own_tmp: bool) -> dict[Path, Mode]:
    """Those that make a difference, parents first."""
    kept: dict[Path, Mode] = {}
    chain: list[Path] = []
    for path in sorted(modes):
        while chain and not is_within(path, chain[-1]):
            chain.pop()
        above = kept[chain[-1]] if chain else None
        is_unseen = own_tmp and above is None and is_within(path, _TMP)
        if above in (modes[path], Mode.FORBIDDEN) or (
            is_unseen and modes[path] >= Mode.HIDDEN and path.parent != _TMP
        ):
            continue
        kept[path] = modes[path]
        chain.append(path)
    return kept


def _pinned(protected: Iterable[Path], modes: Mapping[Path, Mode]) -> frozenset[Path]:
    pinned: set[Path] = set()
    for path in protected:
        between: list[Path] = []
        for parent in path.parents:
            if parent in pinned or parent in modes:
                if modes.get(parent, Mode.WRITABLE) is Mode.WRITABLE:
                    pinned.update(
                        p for p in between if os.path.realpath(p) == str(p) and p.is_dir()
                    )
                break
            between.append(parent)
    return frozenset(pinned)


def _sweep(folders: Path) -> None:
    """Delete the temporary files of conversations that have long run no command."""
    with contextlib.suppress(OSError):
        for folder in folders.iterdir():
            if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
                # Go leaves its downloads in read-only folders.
                for parent, _, _ in os.walk(folder):
                    os.chmod(parent, 0o700)
                shutil.rmtree(folder, ignore_errors=True)
