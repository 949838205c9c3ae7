"""Opens people's files within bounds, and notes what was looked at and what was amiss."""

import contextlib
import os
import stat
import time
from dataclasses import dataclass, field
from pathlib import Path

from farhand_proto.wire import as_text
from farhand_server.permissions.credentials import is_credential
from farhand_server.permissions.deny import Denials
from farhand_server.permissions.places import is_closed, is_git_data, is_within, spell
from farhand_server.settings.files import stamp

LARGEST_FILE = 64 * 1024
_MOST_PROBLEMS = 100
_MOST_LINKS = 64
_MOST_LOOKS = 5000
_MOST_SECONDS = 5
# A file's time moves in ticks, so one that was written just now may change and keep its stamp.
_SETTLED_NANOSECONDS = 20_000_000

Stamp = tuple[int, int, int] | None


class TooMuch(Exception):
    """The files are too many or too slow to read. The message names the last one."""


@dataclass(frozen=True)
class Fence:
    """What no file may bring in."""

    # The project. None outside any.
    root: Path | None
    closed: tuple[Path, ...]
    denied: tuple[str, ...]


@dataclass(frozen=True)
class Text:
    # As it was found, and where that leads.
    path: Path
    real: Path
    text: str


@dataclass
class Reader:
    """For one pass, in one thread. A file that is `foreign` came with the repository."""

    fence: Fence
    problems: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._denials = Denials(self.fence.denied, self.fence.root or Path.home())
        self._late = time.thread_time() + _MOST_SECONDS
        self._stamps: dict[Path, Stamp] = {}
        self._listed: dict[Path, dict[str, str]] = {}
        # The names that were sought in each folder, and the folders of which every name mattered.
        self._sought: dict[Path, set[str]] = {}
        self._whole: set[Path] = set()

    def is_untouched(self) -> bool:
        """Whether all that was looked at has the same stamp."""
        return all(stamp(path) == was for path, was in self._stamps.items())

    def still_holds(self) -> bool:
        """The same, but for folders in which only other names have come and gone. This blocks."""
        for path, was in self._stamps.items():
            if stamp(path) == was:
                continue
            found = _settled_stamp(path)
            if not (found and was and found[0] == was[0]):
                return False
            if path in self._whole or path not in self._sought:
                return False
            try:
                listed = _listing(path)
            except OSError:
                return False
            if any(listed.get(name) != self._listed[path].get(name) for name in self._sought[path]):
                return False
            self._stamps[path] = found
        return True

    def is_inside(self, path: Path) -> bool:
        return bool(self.fence.root and is_within(path, self.fence.root))

    def name(self, path: Path) -> str:
        if self.fence.root and self.is_inside(path):
            return spell(path.relative_to(self.fence.root))
        home = Path.home()
        return spell(Path("~", path.relative_to(home)) if is_within(path, home) else path)

    def complain(self, path: Path, line: int, what: str) -> None:
        problem = as_text(f"{self.name(path)}{f', line {line}' if line else ''}: {what}")
        if problem not in self.problems and len(self.problems) < _MOST_PROBLEMS:
            self.problems.append(problem)

    def is_file(self, path: Path) -> bool:
        self._look(path)
        return os.path.isfile(path)

    def entries(self, folder: Path, *, foreign: bool) -> dict[str, Path]:
        """By name in lower case."""
        self._whole.add(folder)
        return {name: folder / own for name, own in self._list(folder, foreign).items()}

    def find(self, folder: Path, name: str, *, foreign: bool) -> Path | None:
        """`name` is in lower case, and may have slashes."""
        for part in name.split("/"):
            found = self._list(folder, foreign).get(part)
            self._sought.setdefault(folder, set()).add(part)
            if not found:
                return None
            folder /= found
        return folder

    def bar(self, path: Path, *, foreign: bool) -> str:
        """Why it may not be read, as the end of a sentence, or ""."""
        real = Path(os.path.realpath(path))
        if not self.is_inside(real) and (foreign or self._follows_foreign_link(path)):
            return "leads outside the project"
        if is_credential(real) or is_git_data(real) or is_closed(real, self.fence.closed):
            return "may hold secrets"
        for each in (real, os.path.normpath(path)):
            if rule := self._denials.against(each, writing=False):
                return f'is denied by the rule "{rule}"'
        return ""

    def read(self, path: Path, *, foreign: bool) -> Text | None:
        self._look(path)
        real = Path(os.path.realpath(path))
        # What is judged is what is opened, even if the link changes meanwhile.
        if why := self.bar(path, foreign=foreign) or self.bar(real, foreign=foreign):
            self.complain(path, 0, f"it is left out, as it {why}.")
            return None
        try:
            with open(real, "rb", opener=_without_waiting) as file:
                if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                    self.complain(path, 0, "it is not an ordinary file.")
                    return None
                data = file.read(LARGEST_FILE + 1)
        except OSError as error:
            self.complain(path, 0, f"it cannot be read: {error.strerror}.")
            return None
        if len(data) > LARGEST_FILE:
            data = data[: data.rfind(b"\n", 0, LARGEST_FILE) + 1]
            limit = f"a file may have {LARGEST_FILE // 1024} KB"
            self.complain(path, data.count(b"\n") + 1, f"{limit}, so it is left out from here on.")
        try:
            text = data.decode("utf-8-sig")
            fault = data.find(b"\0")
        except UnicodeDecodeError as error:
            data, fault = error.object, error.start
        if fault >= 0:
            what = "this is not UTF-8 text, so the file is left out. Save it as UTF-8."
            self.complain(path, data.count(b"\n", 0, fault) + 1, what)
            return None
        return Text(path, real, text.replace("\r\n", "\n").replace("\r", "\n"))

    def markdown_below(self, folder: Path, *, foreign: bool, depth: int = 3) -> list[Path]:
        found = []
        for name, path in sorted(self.entries(folder, foreign=foreign).items()):
            if name.startswith("."):
                continue
            if os.path.isdir(path):
                found += (
                    self.markdown_below(path, foreign=foreign, depth=depth - 1) if depth else []
                )
            elif name.endswith(".md"):
                found.append(path)
        return found

    def _list(self, folder: Path, foreign: bool) -> dict[str, str]:
        if folder not in self._listed:
            self._look(folder)
            self._listed[folder] = {}
            if os.path.isdir(folder):
                if why := self.bar(folder, foreign=foreign):
                    self.complain(folder, 0, f"it is left out, as it {why}.")
                else:
                    try:
                        self._listed[folder] = _listing(folder)
                    except OSError as error:
                        self.complain(folder, 0, f"it cannot be listed: {error.strerror}.")
        return self._listed[folder]

    def _follows_foreign_link(self, path: Path) -> bool:
        """The user's link may lead into the repository, and one of the repository's out again."""
        reached, ahead, links = Path(), list(path.parts), 0
        while ahead and links < _MOST_LINKS:
            step = Path(os.path.normpath(reached / ahead.pop(0)))
            if not os.path.islink(step):
                reached = step
            elif self.is_inside(reached):
                return True
            else:
                links += 1
                with contextlib.suppress(OSError):
                    ahead[:0] = step.readlink().parts
        return False

    def _look(self, path: Path) -> None:
        if len(self._stamps) >= _MOST_LOOKS or time.thread_time() > self._late:
            raise TooMuch(
                f"{self.name(path)}: it and all after it are left out, as at most {_MOST_LOOKS:,} "
                f"files and folders are looked at, for at most {_MOST_SECONDS} s."
            )
        self._stamps.setdefault(path, _settled_stamp(path))


def _settled_stamp(path: Path) -> Stamp:
    """That of a file which is too new to be trusted matches no later one."""
    settled, found = time.time_ns() - _SETTLED_NANOSECONDS, stamp(path)
    return (*found[:2], -1) if found and found[2] > settled else found


def _listing(folder: Path) -> dict[str, str]:
    """Each name by its lower case. Of two that differ only in case, the one in capitals counts."""
    return {name.lower(): name for name in sorted(os.listdir(folder), reverse=True)}


def _without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW)
