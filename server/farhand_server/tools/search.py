"""The tools that look through a directory: grep, find and ls."""

import asyncio
import heapq
import os
import stat
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import accumulate, islice
from pathlib import Path

from pydantic import Field

from farhand_proto.words import count
from farhand_server.permissions import globs
from farhand_server.permissions.access import Access, Read
from farhand_server.permissions.deny import Denials
from farhand_server.permissions.places import is_closed, spell
from farhand_server.tools import disk, listing, matching
from farhand_server.tools.tool import MOST_TEXT, Context, Failure, PathTool, Result

MOST_NAMES = 500
SECONDS = 30
_SLICE = 500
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
        chosen, glob = root, _Glob(self.glob or "*", root)
        if root.is_dir():
            names, trouble = await listing.files_under(root, context, glob.like)
        else:
            disk.open_text(root).close()
            root, names, trouble, glob = root.parent, [root.name], "", _Glob("*", root)

        async def checked(names: list[str]) -> AsyncIterator[tuple[list[str], ...]]:
            # In slices, so that a cancellation or the time limit leaves no thread at work.
            wanted = await asyncio.to_thread(glob.among, names)
            while part := await asyncio.to_thread(list, islice(wanted, _SLICE)):
                yield await asyncio.to_thread(matching.searchable, root, part, context, chosen)

        suspects = names
        if len(names) > _SLICE:
            suspects, names = await asyncio.gather(
                asyncio.to_thread(matching.suspects, names),
                matching.sift(self.pattern, root, names, glob.like, context),
            )
        secret = [name async for _, _, some in checked(suspects) for name in some]
        matches = matching.Matches(root, context)
        large, notes, complaint = [], [], ""
        try:
            async for fit, too_large, _ in checked(names):
                large += too_large
                complaint = (
                    await matching.search(self.pattern, root, fit, context, matches) or complaint
                )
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
        glob = _Glob(self.pattern, root)
        listed, trouble = await listing.files_under(root, context, glob.like)

        def first_files() -> list[str]:
            denials = Denials(context.denied, context.workspace)
            names = glob.among(listed)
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


class _Glob:
    def __init__(self, typed: str, root: Path) -> None:
        glob = typed.removeprefix(str(root)) if typed.startswith(f"{root}/") else typed
        self._matches = globs.matcher(glob)
        self.like = [] if glob == "*" else globs.file_names(glob)

    def among(self, names: list[str]) -> Iterator[str]:
        """Those that match, in order. It blocks, and so does going through them."""
        # One sort of a long list would keep the event loop's thread waiting throughout.
        runs = [sorted(names[n : n + 5000]) for n in range(0, len(names), 5000)]
        return filter(self._matches, heapq.merge(*runs))


def _fitting(lines: Sequence[str]) -> list[str]:
    sizes = accumulate(map(len, lines[:MOST_NAMES]))
    return [line for line, size in zip(lines, sizes, strict=False) if size <= MOST_TEXT]


def _report(lines: Sequence[str], notes: Sequence[str], one: str, many: str) -> Result:
    text = "\n".join([*(lines or [f"No {many}."]), *(f"[{note}]" for note in notes)])
    return Result(text, summary=count(len(lines), one, many))
