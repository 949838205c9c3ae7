"""Finds the matching lines in a list of files, with rg or else with git grep."""

import asyncio
import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from farhand_server.permissions.credentials import has_secret_name, is_credential
from farhand_server.permissions.deny import Denials
from farhand_server.permissions.places import is_closed, is_within
from farhand_server.permissions.sandbox import Cell
from farhand_server.tools import disk, listing
from farhand_server.tools.tool import MOST_TEXT, Context, Failure

MOST_MATCHES = 200
LONGEST_MATCH = 500
# git holds a whole file in memory, and rg a whole line.
LARGEST_HELD = 32 << 20
# A smaller file is quicker to search than to check for being binary, until it has a match.
_LARGEST_UNSNIFFED = 1 << 16
_BATCH_CHARACTERS = 30_000
_AS_TEXT = ("--no-mmap", "--text", "--crlf")
_LINE_START = re.compile(r"\A(?:\(\?\w+\))?\^")


class Enough(Exception):
    """There are more matches than can be shown."""


class Matches:
    """Parses `path NUL number separator text` records, keeping those that may be shown."""

    def __init__(self, root: Path, context: Context) -> None:
        self.lines: list[str] = []
        self._root = root
        self._context = context
        self._rest = b""
        self._size = 0
        self._file = (b"", "")

    def add(self, chunk: bytes) -> None:
        data = self._rest + chunk
        at = 0
        while (middle := data.find(b"\0", at)) >= 0 and (end := data.find(b"\n", middle)) >= 0:
            self._record(data[at:middle], data[middle + 1 : end])
            at = end + 1
        # Enough for the longest path, and as much of the line as is shown.
        self._rest = data[at : at + 8192]

    def _record(self, name: bytes, rest: bytes) -> None:
        if name != self._file[0]:
            self._file = name, self._label(self._root / os.fsdecode(name))
        if not self._file[1]:
            return
        if len(self.lines) == MOST_MATCHES or self._size > MOST_TEXT:
            raise Enough
        number, _, line = rest[: 5 * LONGEST_MATCH].replace(b"\0", b":", 1).partition(b":")
        text = line.decode("utf-8-sig", "replace").removesuffix("\r")
        if len(text) > LONGEST_MATCH:
            text = text[:LONGEST_MATCH] + "…"
        self.lines.append(f"{self._file[1]}:{int(number)}:{text}")
        self._size += len(self.lines[-1])

    def _label(self, path: Path) -> str:
        try:
            disk.open_text(path).close()
        except (Failure, OSError):
            return ""
        return self._context.name(path)


async def sift(
    pattern: str, root: Path, names: list[str], like: Sequence[str], context: Context
) -> list[str]:
    """Without the small files that have no match, which rg finds in one pass on every core.

    That pass reads files that may not be searched. Nothing may be told of which of those are left.
    """
    if not (rg := listing.find_program("rg", context)):
        return names
    command = [rg, *_AS_TEXT, f"--regexp={pattern}", *listing.walking(root, like)]
    command += ["--files-without-match", f"--max-filesize={_LARGEST_UNSNIFFED}"]
    without, cell = listing.Names(), _confinement(root, context)
    # With no path, and an input that is no pipe, it goes through its directory.
    complaint = await listing.consult(command, root, context, without.add, None, cell)
    if complaint and not without.files:  # A wrong pattern, or only a folder that cannot be read?
        complaint = await listing.consult([*command, os.devnull], root, context, lambda _: None)
        if complaint:
            raise Failure(f"The search failed: {complaint}")
    return await asyncio.to_thread(_less, names, without.files)


def _less(names: list[str], others: list[str]) -> list[str]:
    # Not by set operations, which would keep the event loop's thread waiting throughout.
    gone = {name for name in others}  # noqa: C416
    return [name for name in names if name not in gone]


def suspects(names: list[str]) -> list[str]:
    """Those that look as if they held secrets. Far quicker than asking of each where it lies."""
    return [
        name
        for name in names
        if name[0] == "." or "/." in name or has_secret_name(name[name.rfind("/") + 1 :])
    ]


def searchable(
    root: Path, names: Sequence[str], context: Context, chosen: Path
) -> tuple[list[str], list[str], list[str]]:
    """The names to search, those too large to, and those that may hold secrets."""
    streams = listing.find_program("rg", context) is not None
    denials = Denials(context.denied, context.workspace)
    fit: list[str] = []
    large: list[str] = []
    secret: list[str] = []
    for name in names:
        path = root / name
        try:
            status = path.lstat()
            if not stat.S_ISREG(status.st_mode) or is_closed(path, context.closed):
                continue
            if denials.against(path, writing=False):
                continue
            # The judge has ruled on the path that the model named, but on none below it.
            if path != chosen and is_credential(path):
                secret.append(name)
                continue
            if status.st_size > _LARGEST_UNSNIFFED:
                disk.open_text(path).close()
            held = status.st_size <= LARGEST_HELD or (streams and _has_short_lines(path))
            (fit if held else large).append(name)
        except (Failure, OSError):
            continue
    return fit, large, secret


def _has_short_lines(path: Path) -> bool:
    with path.open("rb", buffering=0) as file:
        starts = range(0, os.fstat(file.fileno()).st_size - LARGEST_HELD, LARGEST_HELD // 2)
        samples = (os.pread(file.fileno(), 1 << 18, start) for start in starts)
        return all(b"\n" in sample and b"\0" not in sample for sample in samples)


async def search(
    pattern: str, root: Path, names: Sequence[str], context: Context, matches: Matches
) -> str:
    """Feed `matches` in the order of `names`. The result is the program's complaint, if any."""
    settings = {}
    if rg := listing.find_program("rg", context):
        command = [rg, "--no-config", "--threads=1", *_AS_TEXT, "--null"]
        command += ["--with-filename", "--line-number", f"--max-count={MOST_MATCHES + 1}"]
        command += [f"--regexp={pattern}"]
    else:
        # Unlike rg, git takes a BOM for part of the first line.
        pattern = _LINE_START.sub("\\g<0>(?:\ufeff)?", pattern)
        command = [listing.need_git(context), "--literal-pathspecs", "grep", "--no-index"]
        command += ["-I", "-P", "-n", "-z", "-e", f"(*ANYCRLF){pattern}"]
        settings = dict.fromkeys(("GIT_DIR", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"), os.devnull)
    confined = _confinement(root, context)
    complaint = ""
    for batch in _batches(names):
        arguments = [*command, "--", *batch]
        said = await listing.consult(arguments, root, context, matches.add, settings, confined)
        complaint = said or complaint
    return complaint.replace("(*ANYCRLF)", "").replace("(?:\ufeff)?", "")


def _confinement(root: Path, context: Context) -> Cell | None:
    """A running job could turn a file that has been checked into a link to one it cannot read."""
    cell = context.cell if context.jobs and context.jobs.running else None
    is_open = cell and any(is_within(root, top) for top in (cell.workspace, *cell.writable))
    return cell if is_open else None


def _batches(names: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for name in names:
        # To rg, a bare `-` is its input even after `--`.
        batch.append(f"./{name}")
        size += len(name) + 10
        if size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
