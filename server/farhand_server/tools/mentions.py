"""Finds a workspace's paths by some of their letters, as a person types them after an @."""

import asyncio
import heapq
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from farhand_proto.wire import as_text
from farhand_server.errors import Refusal
from farhand_server.permissions.places import is_within
from farhand_server.tools.listing import files_under
from farhand_server.tools.tool import Context, Failure

_MOST = 20
_LONGEST_TYPED = 200
# One listing serves the keystrokes of one mention.
_KEPT_SECONDS = 5


class Mentions:
    def __init__(self, closed: tuple[Path, ...]) -> None:
        self._closed = closed
        self._listings: dict[Path, asyncio.Task[list[str]]] = {}

    async def find(self, workspace: Path, typed: str, environment: Mapping[str, str]) -> list[str]:
        if workspace not in self._listings:
            loop = asyncio.get_running_loop()
            task = self._listings[workspace] = loop.create_task(self._list(workspace, environment))
            task.add_done_callback(
                lambda _: loop.call_later(_KEPT_SECONDS, self._listings.pop, workspace)
            )
        paths = await asyncio.shield(self._listings[workspace])
        return await asyncio.to_thread(best, paths, typed[:_LONGEST_TYPED])

    async def _list(self, workspace: Path, environment: Mapping[str, str]) -> list[str]:
        context = Context(workspace, environment, self._closed, {}, lambda _: None)
        try:
            files, _ = await files_under(workspace, context)
        except Failure as failure:
            raise Refusal(str(failure)) from None
        inside = (path for path in self._closed if is_within(path, workspace))
        hidden = tuple(f"{path.relative_to(workspace)}/" for path in inside)
        return await asyncio.to_thread(_with_folders, files, hidden)


def _with_folders(files: list[str], hidden: tuple[str, ...]) -> list[str]:
    files = [name for name in files if not name.startswith(hidden) and as_text(name) == name]
    folders: set[str] = set()
    for name in files:
        while (name := name.rpartition("/")[0]) and name not in folders:
            folders.add(name)
    return files + [f"{name}/" for name in folders]


def best(paths: list[str], typed: str) -> list[str]:
    """A folder's own entries, names that begin so, names that hold it, then scattered letters."""
    typed = typed.casefold().removeprefix("./")
    # Each letter's first chance is its best, so this never backtracks.
    scattered = re.compile("".join(f"[^{c}]*+{c}" for c in map(re.escape, typed))).match
    in_folder = typed[-1:] in ("", "/")

    def ranked() -> Iterator[tuple[int, int, str]]:
        for path in paths:
            if not scattered(low := path.casefold()) or (in_folder and low == typed):
                continue
            start = low.rfind("/", 0, -1) + 1
            if in_folder and low[:start] == typed:
                yield 0, path[start] == ".", path
            elif not in_folder and (low.startswith(typed, start) or low == typed):
                yield 1, len(path), path
            elif typed in low:
                yield 2 if low.find(typed, start) >= 0 else 3, len(path), path
            else:
                yield 4 if scattered(low, start) else 5, len(path), path

    return [path for *_, path in heapq.nsmallest(_MOST, ranked())]
