"""The call itself: which files are candidates, and what the model is told."""

import asyncio
import os
import shlex
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from farhand_proto.words import count
from farhand_server.permissions.access import Access, Reach, Run
from farhand_server.permissions.credentials import is_credential
from farhand_server.tools.committing.exchange import Exchange
from farhand_server.tools.committing.share import Share, changes_by_path, share_of
from farhand_server.tools.tool import BadCall, Context, Failure, Result, Tool
from farhand_server.workspaces.snapshots import Timeline, Unavailable
from farhand_server.workspaces.snapshots.trees import show

_MOST_NAMED = 20


class Commit(Tool):
    """Commit the changes that you made in this conversation. Others' edits, even in the same file,
    and what the user has staged, stay uncommitted."""

    name = "commit"
    read_only = False

    message: str = Field(max_length=6000)
    reach: Reach = Field(
        "",
        alias="access",
        json_schema_extra={"enum": ["network", "full"]},
        description="As for bash, if hooks or signing need it",
    )
    reason: str = Field("", description="Why it needs access")

    @classmethod
    def is_offered(cls, context: Context) -> bool:
        return context.timeline is not None and _top(context.workspace) is not None

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0]

    def access(self, workspace: Path) -> Access:
        if not self.message.strip() or "\0" in self.message:
            raise BadCall("A commit needs a message, with no NUL in it.")
        return Run(f"git commit -m {shlex.quote(self.message)}", self.reach, self.reason)

    async def _perform(self, context: Context) -> Result:
        timeline, top = context.timeline, _top(context.workspace)
        if not (timeline and top):
            raise Failure("The workspace is not in a git repository.")
        # Not in /tmp, as the engine must be the only one to write there.
        cell = context.cell
        parent = cell.home.make(cell.home.work / "commits") if cell else None
        given = Path(tempfile.mkdtemp(prefix="farhand-commit-", dir=parent)).resolve()
        try:
            return await self._commit(timeline, Exchange(context, self.reach, top, given))
        except Unavailable as error:
            raise Failure(str(error)) from None
        finally:
            await asyncio.shield(asyncio.to_thread(shutil.rmtree, given, ignore_errors=True))

    async def _commit(self, timeline: Timeline, exchange: Exchange) -> Result:
        workspace, steps = exchange.context.workspace, [each[1:] for each in timeline.steps()]
        changes = await timeline.store.run(lambda archive: changes_by_path(archive, steps))
        left = await asyncio.to_thread(_out_of_reach, list(changes), workspace, exchange.top)
        if not (paths := [path for path in changes if path not in left]):
            raise Failure(f"This conversation has no changes to commit.{_left_out(left)}")
        repository = await exchange.read(paths)
        head, index = repository.head, repository.index
        changes = {path: changes[path] for path in paths}
        share = await timeline.store.run(
            lambda archive: share_of(archive, changes, head, index, repository.converted)
        )
        for path in [path for path in share.commit if path not in head and path not in index]:
            if path in repository.ignored:
                _leave(share, path, "git ignores it")
            elif is_credential(workspace / os.fsdecode(path)):
                _leave(share, path, "it may hold secrets")
        rest = _left_out(left | share.left)
        if not share.commit:
            raise Failure(f"This conversation has no changes that can be committed now.{rest}")
        said, account = await exchange.commit(
            repository.base, self.message, share.commit, share.staged
        )
        summary = f"{account.partition(' ')[0][:12]}, {count(len(share.commit), 'file')}"
        summary += f", {len(left | share.left):,} left out" if rest else ""
        return Result(f"Committed {account.strip()}{rest}\n{said}".strip(), summary=summary)


def _top(folder: Path) -> Path | None:
    for top in (folder, *folder.parents):
        if os.access(f"{top}/.git/HEAD", os.F_OK) or os.path.isfile(f"{top}/.git"):
            return top
    return None


def _out_of_reach(paths: list[bytes], workspace: Path, top: Path) -> dict[bytes, str]:
    """Those in a submodule or another nested repository, or behind what is now a link."""
    left: dict[bytes, str] = {}
    for folder, inside in _by_folder(paths).items():
        place = workspace / os.fsdecode(folder)
        if _top(place) != top:
            left |= dict.fromkeys(inside, "it is in another repository")
        elif os.path.realpath(place) != str(place):
            left |= dict.fromkeys(inside, "its folder has become a link")
    return left


def _by_folder(paths: list[bytes]) -> dict[bytes, list[bytes]]:
    folders = defaultdict(list)
    for path in paths:
        folders[os.path.dirname(path)].append(path)
    return folders


def _leave(share: Share, path: bytes, why: str) -> None:
    del share.commit[path], share.staged[path]
    share.left[path] = why


def _left_out(left: Mapping[bytes, str]) -> str:
    lines = [f"\nLeft out {show(path)}: {why}." for path, why in list(left.items())[:_MOST_NAMED]]
    more = len(left) - len(lines)
    return "".join(lines) + (f"\nAnd {more:,} more." if more else "")
