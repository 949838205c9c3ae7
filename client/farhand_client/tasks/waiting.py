"""Waits on a task's journal: until it needs a person or has ended, or for its delivery."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, TypeVar

from farhand_client.errors import Failure
from farhand_client.link.api import Api
from farhand_client.link.follow import watch
from farhand_client.link.link import Closed, Link
from farhand_client.tasks.reading import detail_of, feed_of
from farhand_client.tasks.words import activity, has_ended, needs_person
from farhand_proto.environment_pb2 import Environment
from farhand_proto.events_pb2 import Event, Position
from farhand_proto.tasks_pb2 import ApproveRequest
from farhand_proto.work_pb2 import FeedEntry, Task

if TYPE_CHECKING:
    from concurrent.futures import Future


class _Carrier(Protocol):
    @property
    def environment(self) -> Environment: ...


R = TypeVar("R", bound=_Carrier)


def with_environment(request: R, api: Api) -> R:
    request.environment.CopyFrom(api.environment)
    return request


def is_settled(task: Task) -> bool:
    return has_ended(task) or needs_person(task)


def wait(
    link: Link,
    key: str,
    *,
    on_event: Callable[[Event], None] = lambda event: None,
    from_the_start: bool = False,
    enough: Callable[[Task], bool] = is_settled,
    until: "Future[None] | None" = None,
) -> Task:
    """Its row, once that is `enough`. Raises Closed if `until` is done first."""
    detail = detail_of(link, key)
    task = detail.task
    if enough(task) and not from_the_start:
        return task
    start = Position(epoch=detail.position.epoch) if from_the_start else detail.position
    for update in watch(link, task.key, start, until=until, of_task=True):
        for event in update.events:
            on_event(event)
            if event.HasField("task_changed"):
                task = event.task_changed
        if update.caught_up and enough(task):
            break
    return task


def wait_at_most(
    link: Link,
    key: str,
    seconds: float | None,
    *,
    on_event: Callable[[Event], None] = lambda event: None,
) -> Task:
    """Its row, once it is settled or the time is up."""
    if not seconds:
        return wait(link, key, on_event=on_event)
    import threading
    from concurrent.futures import Future

    time_is_up: Future[None] = Future()
    timer = threading.Timer(seconds, time_is_up.set_result, [None])
    timer.daemon = True
    timer.start()
    try:
        return wait(link, key, on_event=on_event, until=time_is_up)
    except Closed:
        return detail_of(link, key).task
    finally:
        timer.cancel()


def approve(
    link: Link,
    request: ApproveRequest,
    *,
    on_event: Callable[[Event], None] = lambda event: None,
    until: "Future[None] | None" = None,
) -> Task:
    """Its row, once the result is delivered. Otherwise a Failure says why it is not."""
    task = link.call(lambda api: api.tasks.Approve(with_environment(request, api)))
    return delivered(link, task.key, request.result, on_event=on_event, until=until)


def delivered(
    link: Link,
    key: str,
    result: int,
    *,
    on_event: Callable[[Event], None] = lambda event: None,
    until: "Future[None] | None" = None,
) -> Task:
    """The same, for a result that has just been approved."""

    def is_over(task: Task) -> bool:
        return is_settled(task) or task.state != Task.STATE_IN_REVIEW

    task = wait(link, key, on_event=on_event, enough=is_over, until=until)
    if task.state == Task.STATE_DONE:
        return task
    head = f"Result {result} of {task.key} is not delivered"
    if task.state == Task.STATE_IN_PROGRESS or task.result != result:
        changes = (e.feed for e in reversed(feed_of(link, key)))
        why = next((e.text for e in changes if e.kind == FeedEntry.KIND_CHANGE), "")
        raise Failure(f"{head}: it went back to work, and needs a new approval. {why}".strip())
    if task.status == Task.STATUS_ASKING:
        raise Failure(f'{head} yet, and goes on once you answer: "farhand inbox". {task.activity}')
    raise Failure(f"{head}. {task.activity or activity(task)}")
