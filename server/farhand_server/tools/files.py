"""The tools that read, write and edit one file."""

import asyncio
import codecs
import threading
import time
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pydantic import Field

from farhand_proto.words import count
from farhand_server.permissions.access import Access, Read, Write
from farhand_server.threads import to_completion
from farhand_server.tools import diffs, disk, splice
from farhand_server.tools.documents import point_elsewhere
from farhand_server.tools.tool import MOST_TEXT, BadCall, Context, Failure, PathTool, Result

MOST_LINES = 2000
LONGEST_LINE = 10_000
_SCAN_SECONDS = 30
_CHUNK = 1 << 18
# Two conversations may edit one file, and each change must start from the other's result.
_CHANGING = threading.Lock()


class _FileTool(PathTool):
    path: str = Field(min_length=1, description="Relative to the workspace, or absolute")

    @property
    def subject(self) -> str:
        return self.path


class ReadFile(_FileTool):
    """Read a text file, up to 2000 lines a call. Each line comes after its number and a tab."""

    name = "read"
    read_only = True

    offset: int = Field(1, ge=0, description="First line, from 1")
    limit: int = Field(MOST_LINES, ge=0, description="Number of lines")

    def access(self, workspace: Path) -> Access:
        return Read(self._target(workspace))

    async def _perform(self, context: Context) -> Result:
        deadline = time.monotonic() + _SCAN_SECONDS
        try:
            return await asyncio.to_thread(self._read, context, lambda: time.monotonic() > deadline)
        finally:
            # After a cancellation, this stops a thread that is still scanning.
            deadline = 0

    def _read(self, context: Context, is_late: Callable[[], bool]) -> Result:
        path = self._target(context.workspace)
        point_elsewhere(path, context)
        first = max(self.offset, 1)
        limit = min(self.limit or MOST_LINES, MOST_LINES)
        lines: list[str] = []
        size = 0
        with disk.open_text(path) as file:
            version = disk.stamp(file)
            if file.read(3) != codecs.BOM_UTF8:
                file.seek(0)
            _skip_lines(file, first - 1, is_late)
            while len(lines) < limit and size < MOST_TEXT and (raw := file.readline(LONGEST_LINE)):
                text = raw.decode(errors="replace").removesuffix("\n").removesuffix("\r")
                if not raw.endswith(b"\n") and file.read(1) not in (b"", b"\n"):
                    text += "… [the line is cut here; use bash for the rest]"
                    _skip_lines(file, 1, is_late)
                lines.append(f"{first + len(lines)}\t{text}")
                size += len(lines[-1])
            more = bool(file.read(1))
        if not lines and first > 1:
            raise Failure(f"{context.name(path)} ends before line {first}.")
        context.seen[path] = version
        summary = count(len(lines), "line")
        if more:
            lines.append(f"[There is more. Go on with offset={first + len(lines)}.]")
        return Result("\n".join(lines) or "[The file is empty.]", summary=summary)


def _skip_lines(file: BinaryIO, lines: int, is_late: Callable[[], bool]) -> None:
    while lines and (chunk := file.read(_CHUNK)):
        if is_late():
            raise Failure(f"That line was not reached in {_SCAN_SECONDS} s. Use bash for it.")
        found = chunk.count(b"\n") if b"\n" in chunk else 0
        if found >= lines:
            file.seek(-len(chunk.split(b"\n", lines)[-1]), 1)
            return
        lines -= found


@dataclass(frozen=True)
class _Plan:
    before: bytes | None
    after: bytes
    report: str
    # The model knows the whole of the result, so it may overwrite that without reading again.
    known: bool


class _ChangingTool(_FileTool):
    read_only = False

    def access(self, workspace: Path) -> Access:
        return Write(self._target(workspace))

    async def preview(self, context: Context) -> str:
        def diff() -> str:
            plan = self._plan(self._target(context.workspace), context)
            return diffs.unified(plan.before or b"", plan.after)[0]

        try:
            return await asyncio.to_thread(diff)
        except (BadCall, Failure, OSError):
            return ""

    async def _perform(self, context: Context) -> Result:
        return await to_completion(lambda: self._change(context))

    def _change(self, context: Context) -> Result:
        path = self._target(context.workspace)
        with _CHANGING:
            plan = self._plan(path, context)
            if plan.after == plan.before:
                return Result(f"{context.name(path)} already has this text.", summary="no change")
            version = disk.save(path, plan.after)
        if plan.known:
            context.seen[path] = version
        diff, summary = diffs.unified(plan.before or b"", plan.after)
        return Result(plan.report, summary=summary, diff=diff, changed=context.name(path))

    @abstractmethod
    def _plan(self, path: Path, context: Context) -> _Plan: ...


class WriteFile(_ChangingTool):
    """Create a file and its folders, or replace all of a file that you have read.
    Prefer edit for a file that exists."""

    name = "write"

    content: str

    def _plan(self, path: Path, context: Context) -> _Plan:
        name = context.name(path)
        content = self.content.encode()
        disk.check_size(len(content))
        if self.path.endswith("/"):
            raise Failure(f"{name}/ names a directory. Give the path of a file.")
        try:
            before, version = disk.load(path)
        except FileNotFoundError:
            return _Plan(None, content, f"Created {name}.", known=True)
        if path not in context.seen:
            raise Failure(f"{name} exists and you have not read it. Read it first, or use edit.")
        if context.seen[path] != version:
            raise Failure(f"{name} has changed since you read it. Read it again first.")
        return _Plan(before, splice.restyle(content, before), f"Wrote {name}.", known=True)


class EditFile(_ChangingTool):
    """Replace exact text in a file. old_string must be there once, unless replace_all is set.
    Write line ends as \\n: the file keeps its own."""

    name = "edit"

    old_string: str = Field(min_length=1, description="With its indentation, no line numbers")
    new_string: str
    replace_all: bool = False

    def _plan(self, path: Path, context: Context) -> _Plan:
        if self.old_string == self.new_string:
            raise Failure("old_string and new_string are the same, so there is nothing to change.")
        before, version = disk.load(path)
        old, new = self.old_string.encode(), self.new_string.encode()
        after, places = splice.replace(before, old, new, self.replace_all)
        report = f"Edited {context.name(path)} in {count(places, 'place')}."
        return _Plan(before, after, report, known=context.seen.get(path) == version)
