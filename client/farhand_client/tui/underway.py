"""The tasks that run, wait for a person or are about to begin, kept true by the journal."""

from farhand_client.errors import Refused
from farhand_client.link.link import Link
from farhand_proto.conversations_pb2 import Place
from farhand_proto.work_pb2 import Task

_BEGUN = (Task.STATE_IN_PROGRESS, Task.STATE_IN_REVIEW)
_MOST = 500


def fetch(link: Link, place: Place | None = None, conversation: str = "") -> list[Task]:
    """A project's or the machine's, and those that `conversation` has queued. This blocks."""
    from farhand_proto.tasks_pb2 import ListTasksRequest

    def listed(request: ListTasksRequest) -> list[Task]:
        return list(link.call(lambda api: api.tasks.List(request)).tasks)

    try:
        tasks = listed(ListTasksRequest(place=place, states=_BEGUN, limit=_MOST))
        if conversation:
            states = [Task.STATE_UP_NEXT]
            tasks += listed(ListTasksRequest(conversation=conversation, states=states, limit=_MOST))
    except Refused:  # The folder is no project, or its engine is older.
        return []
    return tasks


class Underway:
    def __init__(self) -> None:
        self.tasks: dict[str, Task] = {}
        # What the journal has told since a list was asked for. That is newer than the list.
        self._told: dict[str, Task] = {}

    def expect(self) -> None:
        self._told = {}

    def take(self, listed: list[Task]) -> None:
        rows = {task.key: task for task in listed} | self._told
        self.tasks = {key: task for key, task in rows.items() if _is_underway(task)}

    def tell(self, task: Task) -> None:
        self._told[task.key] = task
        if _is_underway(task):
            self.tasks[task.key] = task
        else:
            self.tasks.pop(task.key, None)


def _is_underway(task: Task) -> bool:
    return task.state in _BEGUN or (task.state == Task.STATE_UP_NEXT and bool(task.starts_at))
