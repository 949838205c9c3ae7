"""Where a task begins: in the checkout as it stands, unless that lacks a prerequisite's work."""

from collections.abc import Sequence

from farhand_proto.approaches_pb2 import Origin
from farhand_proto.work_pb2 import Task
from farhand_server.errors import Refusal
from farhand_server.store.store import Change
from farhand_server.tasks.opened import OpenTask, named
from farhand_server.tasks.shelf import Shelf
from farhand_server.workspaces.repository import Repository


async def find_footing(shelf: Shelf, opened: OpenTask, repository: Repository) -> None:
    origin, said = await repository.capture(opened.approach.source), ""
    earlier = (shelf.open(key).task for key in opened.task.after)
    needed = [each for each in earlier if each.commit and each.repo == opened.task.repo]
    if lacking := await _lacking(repository, origin, needed):
        keys = ", ".join(each.key for each in lacking)
        lacks = f"{named(origin.branch)} lacks the work of {keys}"
        for branch in dict.fromkeys(each.branch for each in lacking):
            other = await repository.tip_of(branch)
            if other and not await _lacking(repository, other, needed):
                origin, said = other, f"It begins on {branch}, as {lacks}."
                break
        else:
            places = ", ".join(f"{each.key} went to {named(each.branch)}" for each in needed)
            raise Refusal(
                f"No branch has the work of all its prerequisites: {places}. Merge them, check "
                "out the branch that has them, and resume."
            )
    opened.detail.origin.CopyFrom(origin)
    change = Change()
    if said:
        opened.changed(change, said)
    await opened.commit(change)


async def _lacking(repository: Repository, origin: Origin, needed: Sequence[Task]) -> list[Task]:
    """What became of work on its own branch, or on one that is gone, is the user's affair."""
    return [
        each
        for each in needed
        if each.branch not in ("", origin.branch)
        and await repository.tip_of(each.branch)
        and not await repository.holds(origin, each.commit)
    ]
