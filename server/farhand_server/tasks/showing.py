"""The changes that a reviewer is shown."""

from farhand_proto.approaches_pb2 import Approach
from farhand_server.agents.prompt import prompt
from farhand_server.tasks.opened import OpenTask
from farhand_server.workspaces.repository import Repository

_MOST_TEXT = 60_000
_MOST_NAMED = 200


def judged_base(opened: OpenTask) -> str:
    """A review with no changes of its own judges the checkout's."""
    origin = opened.detail.origin
    is_the_checkouts = (
        opened.approach.scope == Approach.SCOPE_REVIEW and not opened.record.seed.tree
    )
    return origin.head if is_the_checkouts else origin.commit


async def diff_for_a_model(repository: Repository, base: str, tree: str) -> str:
    diff, room = await repository.diff(base, tree), _MOST_TEXT
    shown, named = [], []
    for file in diff.files:
        if len(file.patch) <= room and not file.cut:
            shown.append(file.patch)
            room -= len(file.patch)
        else:
            named.append(file.path)
    if not diff.changed:
        return prompt("task_no_diff")
    text = prompt("task_diff", base=base or "nothing", patches="".join(shown))
    if more := diff.changed - len(shown):
        text += "\n\n" + prompt("task_diff_more", more=more, paths="\n".join(named[:_MOST_NAMED]))
    return text
