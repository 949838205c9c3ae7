"""A project's board: loaded a page of a column at a time, and kept true by the journal."""

from collections.abc import Callable, Sequence
from functools import partial

from farhand_client.tasks.reading import tasks_of
from farhand_client.tasks.words import COLUMNS
from farhand_client.tui.places.live import Loaded, touches
from farhand_client.tui.places.tour import Scene
from farhand_proto.events_pb2 import Event
from farhand_proto.tasks_pb2 import Board, BoardRequest, ListTasksReply, ListTasksRequest
from farhand_proto.work_pb2 import Task

_FIRST_PAGE = 50
_PAGE = 1000
# The next page is asked for when the cursor is this near to the last row that came in a page.
_NEAR = 20


class Roster:
    def __init__(self, scene: Scene, changed: Callable[[], object]) -> None:
        self._stage, self._link, self._place = scene.stage, scene.here.link, scene.here.place
        self._changed = changed
        # The queue's switch, the milestones and the counts.
        self.board = Board()
        # If given, only this milestone's tasks are held, and all of them.
        self.milestone = ""
        self.first = Loaded(self._stage, self._load, self._loaded)
        self._head = Loaded(self._stage, partial(self._show, 0), self._counted)
        self._rows: dict[str, Task] = {}
        # What the journal has told of is newer than any page, even one that arrives later.
        self._told: dict[str, Task] = {}
        self._sorted: dict[int, list[Task]] = {}
        # For each column that has more: its next page, and the rank that it is whole up to.
        self._more: dict[int, tuple[str, float]] = {}
        self._fetching: set[str] = set()

    def column(self, state: int) -> list[Task]:
        if state not in self._sorted:
            rows = (task for task in self._rows.values() if task.state == state)
            self._sorted[state] = sorted(rows, key=lambda task: task.rank)
        return self._sorted[state]

    def count(self, state: int) -> int:
        held = len(self.column(state))
        if state not in self._more:
            return held
        return max(held, *(each.count for each in self.board.columns if each.state == state))

    def whole_to(self, state: int) -> float:
        return self._more[state][1] if state in self._more else float("inf")

    def only(self, milestone: str) -> None:
        self.milestone = milestone
        self.news(None)

    def news(self, events: Sequence[Event] | None) -> None:
        if events is None:
            self._told = {}
            self.first.refresh()
            return
        recount, touched = touches(events, "board", "settings"), False
        for task in (event.task_changed for event in events if event.HasField("task_changed")):
            if self.board.project not in ("", task.project):
                continue
            self._told[task.key], touched = task, True
            before = self._rows.get(task.key) or Task()
            if (before.state, before.milestone) != (task.state, task.milestone):
                # The rows that are held do not tell these sums.
                recount |= bool(self._more or task.milestone or before.milestone)
            self._put(task)
        if recount:
            self._head.refresh()
        if touched:
            self._changed()

    def read_on(self, state: int, rank: float) -> None:
        """The cursor is at `rank`: fetch the column's next page if that is near."""
        page, edge = self._more.get(state, ("", 0))
        ahead = sum(rank < task.rank <= edge for task in self.column(state)) if page else _NEAR
        if ahead >= _NEAR or page in self._fetching:
            return
        self._fetching.add(page)
        request = ListTasksRequest(place=self._place, limit=_PAGE, page=page)
        request.states.append(Task.State.ValueType(state))

        def arrived(reply: ListTasksReply) -> None:
            self._fetching.discard(page)
            if self._more.get(state) == (page, edge):
                self._add(state, reply.tasks, reply.next_page)
                self._changed()

        def failed(failure: Exception) -> None:
            self._fetching.discard(page)
            self._stage.complain(failure)

        self._stage.spawn(partial(self._list, request), arrived, failed)

    def _show(self, limit: int) -> Board:
        request = BoardRequest(place=self._place, limit=limit)
        return self._link.call(lambda api: api.boards.Show(request))

    def _list(self, request: ListTasksRequest) -> ListTasksReply:
        return self._link.call(lambda api: api.tasks.List(request))

    def _load(self) -> Board:
        if not (milestone := self.milestone):
            return self._show(_FIRST_PAGE)
        board = self._show(0)
        request = ListTasksRequest(place=self._place, milestone=milestone, limit=_PAGE)
        columns = {column.state: column for column in board.columns}
        for column in board.columns:
            column.next_page = ""
        for task in tasks_of(self._link, request):
            columns[task.state].tasks.append(task)
        return board

    def _loaded(self, board: Board) -> None:
        self.board, self._rows, self._sorted, self._more = board, {}, {}, {}
        for column in board.columns:
            self._add(column.state, column.tasks, column.next_page)
        for task in self._told.values():
            self._put(task)
        if self._told and self._more:
            self._head.refresh()
        self._changed()

    def _counted(self, board: Board) -> None:
        self.board = board
        names = [each.name for each in board.milestones]
        if self.milestone and self.milestone not in names:  # It was renamed or removed.
            self.only("")
        self._changed()

    def _add(self, state: int, tasks: Sequence[Task], next_page: str) -> None:
        for task in tasks:
            if task.key not in self._told:
                self._put(task)
        self._more.pop(state, None)
        if next_page and tasks:
            self._more[state] = next_page, tasks[-1].rank

    def _put(self, task: Task) -> None:
        if before := self._rows.pop(task.key, None):
            self._sorted.pop(before.state, None)
        wanted = self.milestone in ("", task.milestone) and task.state in COLUMNS
        if wanted and task.project == self.board.project:
            self._rows[task.key] = task
            self._sorted.pop(task.state, None)
