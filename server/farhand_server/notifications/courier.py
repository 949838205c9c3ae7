"""Takes notifications to their targets: each target's in order, and none waits for another's.

What is still to be sent is stored with its notification, so a restart loses none. A target with
nothing to send has no task and no timer.
"""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Mapping

from sqlalchemy import bindparam, delete, insert, select

from farhand_proto.notifications_pb2 import Notification, TargetsReply
from farhand_proto.wire import now
from farhand_server.errors import NotFound
from farhand_server.notifications.kept import Kept
from farhand_server.notifications.sending import Undelivered, send
from farhand_server.notifications.targets import Target, Targets
from farhand_server.store.schema import unsent
from farhand_server.store.store import Change, Store, WriteFailed

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 2.0
LONGEST_PAUSE_SECONDS = 900
STALE_SECONDS = 24 * 3600
# How long a question stays in, while somebody has its conversation open and may answer it there.
GRACE_SECONDS = 30
_LOOK_AGAIN_SECONDS = 1.0
_OF_TARGET = unsent.c.target == bindparam("name")
_WAITING = select(unsent.c.notification).where(_OF_TARGET).order_by(unsent.c.notification)
_SENT = delete(unsent).where(_OF_TARGET, unsent.c.notification == bindparam("id"))


class Courier:
    def __init__(
        self,
        store: Store,
        kept: Kept,
        targets: Targets,
        is_watched: Callable[[str], bool],
        proxies: Callable[[], Awaitable[Mapping[str, str]]],
    ) -> None:
        self._store = store
        self._kept = kept
        self._targets = targets
        self._is_watched = is_watched
        self._proxies = proxies
        # By the target's name.
        self._rounds: dict[str, tuple[asyncio.Task[None], asyncio.Event]] = {}
        self._closed = False

    def take(self, change: Change, made: Notification) -> None:
        for name, target in self._targets.by_name.items():
            if not target.row.only or made.kind in target.row.only:
                change.add(insert(unsent), {"target": name, "notification": made.id})
        change.when_stored.append(self.wake)

    def wake(self) -> None:
        for name in () if self._closed else self._targets.by_name:
            if name not in self._rounds:
                alarm = asyncio.Event()
                self._rounds[name] = asyncio.create_task(self._round(name, alarm)), alarm
            self._rounds[name][1].set()

    async def test(self, typed: str) -> TargetsReply:
        chosen = [self._targets.named(typed)] if typed else [*self._targets.by_name.values()]
        if not chosen:
            raise NotFound('There is no target. "farhand notifications connect" adds one.')
        trial = Notification(
            time=now(),
            kind=Notification.KIND_TEST,
            headline="This is a test",
            text="Titles and the beginning of each question or report are sent here too.",
        )
        await asyncio.gather(*(self._try(target, trial) for target in chosen))
        self.wake()
        return TargetsReply(targets=sorted((it.row for it in chosen), key=lambda row: row.name))

    async def close(self) -> None:
        self._closed = True
        tasks = [task for task, _ in self._rounds.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _round(self, name: str, alarm: asyncio.Event) -> None:
        try:
            while (target := self._targets.by_name.get(name)) and (
                waiting := self._store.rows(_WAITING, {"name": name})
            ):
                alarm.clear()
                if pause := await self._step(target, [row.notification for row in waiting]):
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(alarm.wait(), pause)
        except WriteFailed:
            return  # It is logged. To go on would send the same again and again.
        finally:
            del self._rounds[name]

    async def _step(self, target: Target, waiting: list[int]) -> float:
        """Sends or drops one, or returns the seconds to wait."""
        pause = (target.row.retry_at - now()) / 1000
        if 0 < pause <= LONGEST_PAUSE_SECONDS:  # Beyond that, the clock was set back.
            return pause
        for number in waiting:
            found = self._kept.by_id.get(number)
            age = (now() - found.time) / 1000 if found else 0
            if not found or found.dismissed or age > STALE_SECONDS:
                change = Change()
                change.add(_SENT, {"name": target.row.name, "id": number})
                await self._store.commit(change)
                return 0
            if found.task or not (
                0 <= age < GRACE_SECONDS and self._is_watched(found.conversation)
            ):
                await self._try(target, found)
                return 0
        return _LOOK_AGAIN_SECONDS

    async def _try(self, target: Target, notification: Notification) -> None:
        row, change, over = target.row, Change(), True
        proxies = await self._proxies() if target.route.url else {}
        if not self._targets.is_current(target):
            return
        try:
            await send(row, target.route, notification, proxies)
            row.delivered, row.problem, row.failures, row.retry_at = now(), "", 0, 0
        except Undelivered as failure:
            if row.problem != str(failure):
                log.warning("The notification target %s failed. %s", row.name, failure)
            pause = max(FIRST_PAUSE_SECONDS * 2 ** min(row.failures, 20), failure.wait)
            row.retry_at = now() + round(min(pause, LONGEST_PAUSE_SECONDS) * 1000)
            row.problem, row.failures, over = str(failure), row.failures + 1, failure.hopeless
        if self._targets.is_current(target):
            if over:
                change.add(_SENT, {"name": row.name, "id": notification.id})
            self._targets.save(change, target)
            await self._store.commit(change)
