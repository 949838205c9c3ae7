"""A task in memory, and the one way in which it is written: its row, its feed and its question."""

from collections.abc import Callable, Iterator, Sequence

from sqlalchemy import insert

from farhand_proto.events_pb2 import Event, Question, QuestionClosed
from farhand_proto.task_records_pb2 import Assignment, TaskRecord
from farhand_proto.tasks_pb2 import SeatReceipt
from farhand_proto.wire import as_text, new_id, now
from farhand_proto.work_pb2 import FeedEntry, Task, TaskNews, Verdict
from farhand_server.conversations.recorder import Records
from farhand_server.store.schema import tasks
from farhand_server.store.store import Change, WriteFailed

_NEWS = 2000
_ACTIVITY = 1000
_COLUMNS = ("key", "project", "state", "rank", "status", "milestone", "conversation", "automation")
_SAVE = insert(tasks).prefix_with("OR REPLACE")

NOT_BEGUN = (Task.STATE_BACKLOG, Task.STATE_UP_NEXT)
ENDED = (Task.STATE_DONE, Task.STATE_CANCELLED)
# A task's life. Staying in a column is no move.
_MOVES = {
    Task.STATE_UNSPECIFIED: NOT_BEGUN,
    Task.STATE_BACKLOG: (Task.STATE_UP_NEXT, Task.STATE_IN_PROGRESS, Task.STATE_CANCELLED),
    Task.STATE_UP_NEXT: (Task.STATE_BACKLOG, Task.STATE_IN_PROGRESS, Task.STATE_CANCELLED),
    Task.STATE_IN_PROGRESS: (Task.STATE_IN_REVIEW, *ENDED),
    Task.STATE_IN_REVIEW: (Task.STATE_IN_PROGRESS, *ENDED),
    Task.STATE_DONE: (),
    Task.STATE_CANCELLED: (*NOT_BEGUN, Task.STATE_IN_PROGRESS),
}


class OpenTask:
    """Memory runs ahead of the disk, as for a conversation. After a failed write this object is
    void, and the task is read again."""

    def __init__(
        self, records: Records, record: TaskRecord, next_rank: Callable[[], float]
    ) -> None:
        self._records = records
        self._next_rank = next_rank
        self.store = records.store
        self.record, self.detail = record, record.detail
        self.task, self.approach = self.detail.task, self.detail.approach
        self.key = self.task.key
        self.journal = records.journals.of(f"@task:{self.key}")
        self.broken = False
        self.when_void: Callable[[], object] = lambda: None
        self._published = self.task.SerializeToString()

    def note(self, change: Change, entry: FeedEntry) -> int:
        entry.result = entry.result or self.task.result
        return self.journal.append(change, Event(feed=entry)).number

    def changed(self, change: Change, text: str, device: str = "") -> None:
        self.note(change, FeedEntry(kind=FeedEntry.KIND_CHANGE, text=text, device=device))

    def move(self, state: Task.State.ValueType) -> None:
        """To the end of a column that is ordered, and to the top of any other."""
        assert state == self.task.state or state in _MOVES[self.task.state]
        self.task.state, self.task.starts_at = state, 0
        self.task.rank = self._next_rank() * (1 if state in NOT_BEGUN else -1)

    def stand(self, status: Task.Status.ValueType, activity: str = "") -> None:
        self.task.status, self.task.activity = status, as_text(activity)[:_ACTIVITY]

    def direct(self, fingerprint: str) -> None:
        if fingerprint and fingerprint not in self.record.fingerprints:
            self.record.fingerprints.append(fingerprint)

    def save(self, change: Change) -> None:
        task = self.task
        if task.SerializeToString() != self._published:
            task.updated = now()
            self._published = task.SerializeToString()
            self.journal.append(change, Event(task_changed=task))
            self._records.journals.engine.append(change, Event(task_changed=task))
        row = {name: getattr(task, name) for name in _COLUMNS}
        row |= {"blocked": bool(task.blocked_by), "directed": bool(self.record.fingerprints)}
        change.add(_SAVE, row | {"row": self._published, "record": self.record.SerializeToString()})
        # This also keeps the object in memory until the store has what it holds.
        change.when_failed.append(self._void)

    async def commit(self, change: Change | None = None) -> None:
        self.save(change := change or Change())
        await self.store.commit(change)

    def commit_soon(self, change: Change) -> None:
        self.save(change)
        self.store.commit_soon(change)

    def announce(self, change: Change, text: str) -> None:
        self.save(change)
        result = self.detail.result
        doubted = any(each.decision != Verdict.DECISION_APPROVE for each in result.verdicts)
        failed = not all(check.passed for check in result.checks)
        news = TaskNews(task=self.task, text=as_text(text)[:_NEWS], changes=bool(result.changed))
        news.findings = self.record.found or doubted or failed
        self._records.journals.engine.append(change, Event(task_news=news))

    def ask(self, change: Change, question: Question, subject: str = "") -> None:
        self.close_question(change)
        question.id, question.task, question.asked = new_id(10), self.key, now()
        self.record.question.CopyFrom(question)
        self.task.question, self.record.subject = question.id, subject
        self.journal.append(change, Event(question_asked=question))
        self._records.questions.add(change, question)

    def close_question(self, change: Change, closed: QuestionClosed | None = None) -> None:
        """With no answer, it is withdrawn."""
        if self.record.HasField("question"):
            closed = closed or QuestionClosed()
            closed.id, self.task.question = self.record.question.id, ""
            self.journal.append(change, Event(question_closed=closed))
            self._records.questions.close(change, closed, "")
            if closed.choice:
                self._records.questions.log_answer(change, self.record.question, closed)
            self.record.ClearField("question")

    def receipt(self, seat: str) -> SeatReceipt:
        return next(each for each in self.detail.seats if each.seat == seat)

    def assignments(self, among: Sequence[Assignment] | None = None) -> Iterator[Assignment]:
        for assignment in self.record.round if among is None else among:
            yield assignment
            yield from self.assignments(assignment.parts)

    def _void(self, why: WriteFailed) -> None:
        self.broken = True
        self.journal.fail(why)
        self.when_void()


def state_word(state: Task.State.ValueType) -> str:
    return Task.State.Name(state).removeprefix("STATE_").lower().replace("_", "-")


def named(branch: str) -> str:
    return branch or "the detached HEAD"
