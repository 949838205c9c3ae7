"""One task, folded from its journal: its row, its feed, its seats' work and its open questions."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from farhand_client.link.follow import watch
from farhand_client.link.link import Closed
from farhand_client.questions import open_questions
from farhand_client.tasks.reading import detail_of
from farhand_client.tui.places.live import Loaded
from farhand_client.tui.places.tasks.work import Work
from farhand_client.tui.places.tour import Scene
from farhand_proto.events_pb2 import Event, Position, Question, Update
from farhand_proto.tasks_pb2 import TaskDetail
from farhand_proto.work_pb2 import FeedEntry, Task

_ENDINGS = (FeedEntry.KIND_REPORT, FeedEntry.KIND_PLAN, FeedEntry.KIND_VERDICT)
_AT_WORK = (Task.STATUS_RUNNING, Task.STATUS_ASKING)


class Story:
    def __init__(self, scene: Scene, key: str, asked: Callable[[list[Question]], object]) -> None:
        self._scene, self._link = scene, scene.here.link
        self.task, self.detail = Task(key=key), TaskDetail()
        self.loaded = Loaded(scene.stage, partial(detail_of, self._link, key), self._shown)
        self.feed: list[Event] = []
        # The feed has been read to its end.
        self.is_whole = False
        # By the number of the entry that began each.
        self.works: dict[int, Work] = {}
        # By the number of each guidance: the entries that say it was delivered.
        self.deliveries: dict[int, list[Event]] = {}
        self.epoch = ""
        self._asked = Loaded(scene.stage, partial(open_questions, self._link), asked)
        # The newest assignment of each conversation, until it ends.
        self._open: dict[str, Work] = {}
        # The event of the task's journal that `task` is from.
        self._row_at = 0
        self._closed: Future[None] = Future()

    @property
    def questions(self) -> list[Question]:
        return [each for each in self._asked.value or () if each.task == self.task.key]

    def at_work(self) -> list[Work]:
        return list(self._open.values()) if self.task.status in _AT_WORK else []

    def news(self, events: Sequence[Event] | None) -> None:
        if events is None:
            self.loaded.refresh()
        known = {each.id for each in self.questions}
        if events is None or any(
            event.question_asked.task == self.task.key
            or (event.HasField("question_closed") and self._asked.loading)
            or event.question_closed.id in known
            for event in events
        ):
            self._asked.refresh()

    def close(self) -> None:
        self._closed.set_result(None)
        for work in self.works.values():
            work.close()

    def _shown(self, detail: TaskDetail) -> None:
        self.detail = detail
        self._take_row(detail.task, detail.position.number)
        if not self.epoch:
            self.epoch = detail.position.epoch
            self._scene.stage.spawn(self._follow, bool, self._scene.stage.complain)

    def _follow(self) -> None:
        start, key = Position(epoch=self.epoch), self.task.key
        with suppress(Closed):
            for update in watch(self._link, key, start, until=self._closed, of_task=True):
                self._scene.stage.post(partial(self._take, update))

    def _take(self, update: Update) -> None:
        if self._closed.done():
            return
        self.epoch, status = update.epoch, self.task.status
        if update.fresh:  # The engine's store is not the one that it was.
            for work in self.works.values():
                work.close()
            self.feed, self.works, self.deliveries, self._open, self._row_at = [], {}, {}, {}, 0
        for event in update.events:
            if event.HasField("task_changed"):
                self._take_row(event.task_changed, event.number)
            elif event.HasField("feed"):
                self._add(event)
        self.is_whole |= update.caught_up
        told = any(event.HasField("feed") for event in update.events) or status != self.task.status
        if update.fresh or (told and update.number > self.detail.position.number):
            self.loaded.refresh()
        for work in self.at_work() if update.caught_up else ():
            work.follow(self.epoch)

    def _take_row(self, task: Task, number: int) -> None:
        if number >= self._row_at:
            self.task, self._row_at = task, number

    def _add(self, event: Event) -> None:
        entry = event.feed
        if entry.kind == FeedEntry.KIND_GUIDANCE_DELIVERED:
            self.deliveries.setdefault(entry.about, []).append(event)
        self.feed.append(event)
        if entry.kind == FeedEntry.KIND_ASSIGNED:
            if cut_short := self._open.get(entry.conversation):
                cut_short.end_at(entry.first)
            work = Work(self._scene, entry.conversation, entry.first)
            self.works[event.number] = self._open[entry.conversation] = work
        elif entry.kind in _ENDINGS and entry.conversation in self._open:
            self._open.pop(entry.conversation).end_at(entry.last)
