"""The tools that look through a directory: grep, find and ls."""

import asyncio
import heapq
import os
import stat
from abc import abstractmethod
from collections.abc import Sequence
from itertools import accumulate, islice
from pathlib import Path

from pydantic import Field

from farhand_server.permissions import globs
from farhand_server.permissions.access import Access, Read
from farhand_server.permissions.deny import Denials
from farhand_server.permissions.places import is_closed, spell
from farhand_server.tools import disk, listing, matching
from farhand_server.tools.tool import MOST_TEXT, Context, Failure, PathTool, Result, count

MOST_NAMES = 500
SECONDS = 30
_ONE_LINE = r"^[^\x00\n]*$"


class _SearchTool(PathTool):
    read_only = True

    path: str = Field(".", description="Default: the workspace")

    def access(self, workspace: Path) -> Access:
        return Read(self._target(workspace))

    async def _perform(self, context: Context) -> Result:
        try:
            async with asyncio.timeout(SECONDS):
                return await self._search(self._target(context.workspace), context)
        except TimeoutError:
            raise Failure(f"{self.name} took over {SECONDS} s. Give a narrower path.") from None
        except globs.BadGlob as error:
            raise Failure(str(error)) from None
        except OSError as error:
            raise Failure(f"Could not look in {spell(self.path)}: {error.strerror}.") from None

    @abstractmethod
    async def _search(self, root: Path, context: Context) -> Result: ...


class Grep(_SearchTool):
    """Search a file, or the files under a directory, for a regular expression. Returns
    path:line:text. Skips binary files and what git ignores."""

    name = "grep"

    pattern: str = Field(
        max_length=10_000, pattern=_ONE_LINE, description="ripgrep syntax; (?i) ignores case"
    )
    glob: str = Field("", max_length=1000, description="Only these files, such as *.py")

    @property
    def subject(self) -> str:
        return self.pattern

    async def _search(self, root: Path, context: Context) -> Result:
        chosen = root
        if root.is_dir():
            names, trouble = await _files_matching(self.glob or "*", root, context)
        else:
            disk.open_text(root).close()
            root, names, trouble = root.parent, [root.name], ""
        fit, large, secret = [], [], []
        # In slices, so that a cancellation or the time limit leaves no thread at work.
        for start in range(0, len(names), 2000):
            part = names[start : start + 2000]
            found = await asyncio.to_thread(matching.searchable, root, part, context, chosen)
            fit += found[0]
            large += found[1]
            secret += found[2]

        matches = matching.Matches(root, context)
        notes = []
        try:
            complaint = await matching.search(self.pattern, root, fit, context, matches)
        except matching.Enough:
            complaint = ""
            notes.append("There are more matches. Narrow the pattern, path or glob.")
        for why, skipped in (("too large; use bash", large), ("may hold secrets", secret)):
            if skipped:
                shown = ", ".join(context.name(root / name) for name in skipped[:5])
                notes.append(f"Not searched ({why}): {shown}{', …' * (len(skipped) > 5)}")
        if complaint and not matches.lines:
            raise Failure(f"The search failed: {complaint}")
        if trouble or complaint:
            notes.append(f"Some files were not searched: {trouble or complaint}")
        return _report(matches.lines, notes, "match", "matches")


class Find(_SearchTool):
    """List the files under a directory that match a glob. Skips what git ignores."""

    name = "find"

    pattern: str = Field(
        min_length=1, max_length=1000, description="Such as *.py (any depth) or src/**/*.{ts,tsx}"
    )

    @property
    def subject(self) -> str:
        return self.pattern

    async def _search(self, root: Path, context: Context) -> Result:
        names, trouble = await _files_matching(self.pattern, root, context)

        def first_files() -> list[str]:
            denials = Denials(context.denied, context.workspace)
            paths = (root / n for n in names if not denials.against(root / n, writing=False))
            # git lists symbolic links and rg does not.
            files = (p for p in paths if not is_closed(p, context.closed) and not os.path.islink(p))
            return [context.name(path) for path in islice(files, MOST_NAMES + 1)]

        found = await asyncio.to_thread(first_files)
        shown = _fitting(found)
        notes = ["There are more files. Narrow the pattern or path."] * (len(found) > len(shown))
        if trouble:
            notes.append(f"Some files were not listed: {trouble}")
        return _report(shown, notes, "file", "files")


class Ls(_SearchTool):
    """List one directory, without what git ignores. Directories end in / and links in @."""

    name = "ls"

    @property
    def subject(self) -> str:
        return self.path or "."

    async def _search(self, root: Path, context: Context) -> Result:
        if not stat.S_ISDIR(root.stat().st_mode):
            return _report([context.name(root)], [], "entry", "entries")
        entries = await asyncio.to_thread(_first_entries, root)
        ignored = await listing.ignored_in(root, list(entries), context) if entries else set()
        # A folder that is ignored as a whole was asked for by name, so its entries are wanted.
        kept = [name for name in entries if name not in ignored] or list(entries)
        shown = _fitting([spell(name) + entries[name] for name in kept])
        notes = []
        if len(entries) > MOST_NAMES or len(kept) > len(shown):
            notes.append("There are more entries. Use find with a pattern.")
        if len(kept) < len(entries):
            notes.append(f"{len(entries) - len(kept)} more that git ignores")
        return _report(shown, notes, "entry", "entries")


def _first_entries(folder: Path) -> dict[str, str]:
    with os.scandir(folder) as scan:
        entries = (entry for entry in islice(scan, listing.MOST_FILES) if entry.name != ".git")
        first = heapq.nsmallest(MOST_NAMES + 1, entries, key=lambda entry: entry.name)
        return {e.name: "@" if e.is_symlink() else "/" if e.is_dir() else "" for e in first}


async def _files_matching(glob: str, root: Path, context: Context) -> tuple[list[str], str]:
    matches = globs.matcher(glob.removeprefix(str(root)) if glob.startswith(f"{root}/") else glob)
    names, trouble = await listing.files_under(root, context)

    def select() -> list[str]:
        # One sort of a long list would keep the event loop's thread waiting throughout.
        runs = [sorted(filter(matches, names[n : n + 5000])) for n in range(0, len(names), 5000)]
        return list(heapq.merge(*runs))

    return await asyncio.to_thread(select), trouble


def _fitting(lines: Sequence[str]) -> list[str]:
    sizes = accumulate(map(len, lines[:MOST_NAMES]))
    return [line for line, size in zip(lines, sizes, strict=False) if size <= MOST_TEXT]


def _report(lines: Sequence[str], notes: Sequence[str], one: str, many: str) -> Result:
    text = "\n".join([*(lines or [f"No {many}."]), *(f"[{note}]" for note in notes)])
    return Result(text, summary=count(len(lines), one, many))
