"""Decides, from the engine's journal, what notifies and what is settled."""

from dataclasses import dataclass

from farhand_proto.events_pb2 import Conversation, Event, Question, Setback
from farhand_proto.notifications_pb2 import Notification
from farhand_proto.work_pb2 import Task, TaskNews
from farhand_server.conversations.journal import Journals
from farhand_server.conversations.rows import Rows, governing
from farhand_server.notifications.kept import Kept
from farhand_server.store.store import Change

_STUCK = (Task.STATUS_FAILED, Task.STATUS_EXHAUSTED, Task.STATUS_INTERRUPTED, Task.STATUS_HELD)
_UP_FOR_APPROVAL = (Task.STATUS_REVIEW, Task.STATUS_HELD)
_IN_REVIEW = (Notification.KIND_REVIEW, Notification.KIND_VERIFIED)


@dataclass(frozen=True)
class Happenings:
    kept: Kept
    rows: Rows
    journals: Journals

    def hear(self, change: Change, event: Event) -> None:
        match event.WhichOneof("kind"):
            # A result comes as news too, which tells more of it.
            case "question_asked" if event.question_asked.kind != "result":
                self._question(change, event.question_asked)
            case "question_closed":
                self.kept.settle(change, lambda it: it.question == event.question_closed.id)
            case "task_news":
                self._news(change, event.task_news)
            case "task_changed":
                task = event.task_changed
                self.kept.settle(change, lambda it: it.task == task.key and _is_past(it, task))
            case "setback":
                self._setback(change, event.setback)
            case "link_news":
                news = event.link_news
                made = Notification(kind=Notification.KIND_LINK, title=news.link, text=news.text)
                made.project = news.project
                self.kept.add(change, made)
            case "conversation_deleted":
                self.kept.erase(change, lambda it: it.conversation == event.conversation_deleted)

    def is_watched(self, conversation: str) -> bool:
        return bool(conversation and self.journals.of(conversation).watchers)

    def _question(self, change: Change, question: Question) -> None:
        row = self.rows.get(question.conversation) or Conversation()
        made = Notification(
            kind=Notification.KIND_QUESTION,
            title=row.title,
            text=question.text,
            project=str(governing(row)) if row.id and not row.scratch else "",
            task=question.task,
            conversation=question.conversation,
            question=question.id,
        )
        self.kept.add(change, made)

    def _news(self, change: Change, news: TaskNews) -> None:
        task = news.task
        if not (kind := _kind_of(news)):
            return
        # Whoever watches the conversation that asked for it gets its report there.
        if kind == Notification.KIND_DONE and self.is_watched(task.conversation):
            return
        made = Notification(
            kind=kind,
            title=task.title,
            text=news.text or task.activity,
            project=task.project,
            task=task.key,
            automation=task.automation,
            question=task.question if task.status in _UP_FOR_APPROVAL else "",
        )
        self.kept.add(change, made)

    def _setback(self, change: Change, setback: Setback) -> None:
        made = Notification(
            kind=Notification.KIND_FAILURE,
            title=setback.title,
            text=setback.text,
            project=setback.project,
            conversation=setback.conversation,
            automation=setback.automation,
        )
        self.kept.add(change, made)


def _kind_of(news: TaskNews) -> Notification.Kind.ValueType | None:
    task = news.task
    if task.status in _STUCK:
        return Notification.KIND_FAILURE
    if task.automation and not (news.changes or news.findings):
        return None
    if task.status == Task.STATUS_REVIEW:
        verified = task.outcome == Task.OUTCOME_CHANGES_VERIFIED
        return Notification.KIND_VERIFIED if verified else Notification.KIND_REVIEW
    # Changes are delivered only at a person's word, so that is no news.
    if task.state == Task.STATE_DONE and not (news.changes or task.commit):
        return Notification.KIND_FINDINGS if news.findings else Notification.KIND_DONE
    return None


def _is_past(notification: Notification, task: Task) -> bool:
    if notification.kind in _IN_REVIEW:
        return task.status != Task.STATUS_REVIEW
    return notification.kind == Notification.KIND_FAILURE and task.status not in _STUCK
